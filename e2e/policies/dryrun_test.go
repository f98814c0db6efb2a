package policies

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/ratelimiter/ratelimiter/e2e/harness"
	"github.com/ratelimiter/ratelimiter/internal/testbed"
)

var dryRunScenarios = []scenario{
	{"dry", "dryRun: true, " + hourly + ", burst: 2, limits: {inheriting: {algorithm: slidingWindow, rate: 2, period: 1h}}", func(r *route) {
		for range 5 {
			r.wantUntouched(r.get())
		}
		r.wantOutcomes("default", outcomes{allowed: 2, wouldRefuse: 3})
		r.wantOutcomes("inheriting", outcomes{allowed: 2, wouldRefuse: 3})
	}},

	{"dry-beside-enforced", hourly + ", burst: 3, headers: {format: ietf-draft-10}, limits: {trial: {dryRun: true, rate: 1, period: 1d}}", func(r *route) {
		start := time.Now()
		for _, left := range []string{"2", "1", "0"} {
			response := r.get()
			r.want(response, ok, "RateLimit-Policy", `"default";q=3;w=10800`)
			r.wantItems(response, "RateLimit", "r", "default="+left)
		}
		r.wantCountdown("Retry-After", r.number(r.get(), "Retry-After"), time.Hour, start)
		r.wantOutcomes("default", outcomes{allowed: 3, refused: 1})
		r.wantOutcomes("trial", outcomes{allowed: 1, wouldRefuse: 3})
	}},

	{"dry-spared-by-refusal", hourly + ", " + perUser + ", limits: {trial: {dryRun: true, " + hourly + ", burst: 2, " + overall + "}}", func(r *route) {
		r.wantPassed(1, 4, user("ann"))
		r.wantPassed(1, 1, user("bob"))
		r.wantPassed(1, 1, user("cy"))
		r.wantOutcomes("trial", outcomes{allowed: 5, wouldRefuse: 1})
	}},

	{"dry-holds-nothing", "dryRun: true, algorithm: leakyBucket, rate: 1, period: 1m, burst: 2", func(r *route) {
		start := time.Now()
		r.wantPassed(3, 3)
		if waited := time.Since(start); waited >= time.Minute {
			r.Errorf("a request was held for %v", waited)
		}
		r.wantOutcomes("default", outcomes{allowed: 2, wouldRefuse: 1})
	}},

	{"dry-bad-key", "dryRun: true, onMissingKey: deny, " + hourly + ", " + perUser, func(r *route) {
		r.wantUntouched(r.get())
		r.wantUntouched(r.get(user("ann"), user("bob")))
		r.wantOutcomes("default", outcomes{wouldRefuse: 2})
	}},

	{"enforced-bad-key", "onMissingKey: deny, " + hourly + ", " + perUser, func(r *route) {
		r.want(r.get(), http.StatusForbidden)
		r.want(r.get(user("ann"), user("bob")), http.StatusBadRequest)
		r.wantOutcomes("default", outcomes{refused: 2})
	}},
}

func TestAddingDryRunKeepsBucketsOnCluster(t *testing.T) {
	t.Parallel()
	const users = 20
	backend := harness.StartBackend(t, nil)
	enforced := hourly + ", " + perUser + ", " + harness.PatientRedis(harness.StartCluster(t, testbed.RedisOptions{}).Addrs()...)
	g := harness.StartGateway(t, harness.GatewayOptions{Dynamic: harness.Routes(backend, map[string]string{"api": enforced})})
	g.ServeMetrics()
	r := &route{T: t, name: "api", gateways: []*harness.Gateway{g}}
	for u := range users {
		r.wantPassed(1, 1, user(u))
	}

	g.Reload(harness.Routes(backend, map[string]string{"api": enforced + ", limits: {trial: {dryRun: true, burst: 5, " + oneForAll + "}}"}))
	for u := range users {
		r.wantPassed(0, 1, user(u))
		r.wantPassed(1, 1, user(users+u))
	}
	r.wantOutcomes("trial", outcomes{allowed: users + 5, wouldRefuse: users - 5})
}

// wantUntouched checks that a request passed with no sign of a limit.
func (r *route) wantUntouched(response harness.Response) {
	r.Helper()
	r.want(response, ok, "Retry-After", "")
	for name := range response.Header {
		if strings.Contains(name, "Ratelimit") {
			r.Errorf("got the header %s", name)
		}
	}
}
