package limits

import (
	"net/http"
	"regexp"
	"testing"
	"time"

	"github.com/ratelimiter/ratelimiter/e2e/harness"
	"github.com/ratelimiter/ratelimiter/internal/testbed"
)

// examples run on two gateways, with the static options that their comments ask for.
var examples = []struct {
	file, path string
	check      func(r *route)
}{
	{"entrypoint-default.yml", "/site", func(r *route) {
		r.wantLimit("10", 20)
		for _, g := range r.gateways {
			g.WriteConfig("later.yml", `http: {routers: {later: {entryPoints: [web], rule: 'Path("/later")', service: site}}}`)
			g.Await("the new route", func() bool { return g.Get("/later").Status != http.StatusNotFound })
		}
		r.path = "/later"
		r.want(r.drain(), tooMany, burstCapacity, "20")
	}},
	{"normal-api.yml", "/api", func(r *route) {
		r.want(r.send(), ok, remaining, "1999", burstCapacity, "2000", replenishRate, "1000")
		r.wantBetween("passed", float64(r.passedAtOnce(200)), 200, 200)
	}},
	{"sensitive-api.yml", "/payments", func(r *route) {
		r.wantLimit("10", 20, "X-Api-Key: a")
		r.want(r.send("X-Api-Key: b"), ok, remaining, "19")
		r.want(r.send(), http.StatusForbidden)
	}},
	{"login.yml", "/login", func(r *route) {
		r.wantLimit("5", 10)
		r.from = "127.0.0.2"
		r.want(r.send(), ok, remaining, "9")
	}},
	{"per-user-and-path.yml", "/reports", func(r *route) {
		r.wantLimit("1", 10, "X-User-Id: alice")
		r.want(r.send("X-User-Id: bob"), ok, remaining, "9")
		r.want(r.send("GET ~/yearly", "X-User-Id: alice"), ok, remaining, "9")
	}},
	{"json-refusal.yml", "/api", func(r *route) {
		refusal := r.drain()
		r.want(refusal, tooMany, "Content-Type", "application/json", "Cache-Control", "no-store")
		r.wantBody(refusal, `{"code":429,"message":"Too many requests. Try again later."}`)
	}},
	{"hidden-headers.yml", "/api", func(r *route) {
		r.wantNoLimitHeaders(r.send(), ok)
		r.wantNoLimitHeaders(r.drain(), tooMany)
	}},
	{"retry-and-circuit-breaker.yml", "/api", func(r *route) {
		for range 5 {
			r.want(r.send(), ok, burstCapacity, "5")
		}
		r.want(r.drain(), tooMany)
	}},
}

func TestExamples(t *testing.T) {
	t.Parallel()
	for _, example := range examples {
		t.Run(example.file, func(t *testing.T) {
			t.Parallel()
			server, backends := testbed.StartRedis(t, testbed.RedisOptions{}), harness.StartBackend(t, nil)
			if example.file == "retry-and-circuit-breaker.yml" {
				backends += "\n          - url: http://" + testbed.FreeAddr(t) // is down
			}
			dynamic := harness.Example(t, example.file,
				harness.ExampleBackend, backends, harness.ExampleRedis+`"]`, server.Addr+"\"]\n            timeout: 20s")
			gateways := startPair(t, dynamic, regexp.MustCompile(`--entrypoints\S+`).FindAllString(dynamic, -1)...)
			example.check(&route{T: t, path: example.path, gateways: gateways})
			if harness.Calls("set", server) == 0 {
				t.Error("no bucket reached Redis")
			}
			wantQuiet(t, gateways...)
		})
	}
}

// wantLimit sends twice the burst at a full bucket.
func (r *route) wantLimit(rate string, burst float64, headers ...string) {
	r.Helper()
	start := time.Now()
	first := r.send(headers...)
	r.want(first, ok, replenishRate, rate)
	r.wantBetween(burstCapacity, r.number(first, burstCapacity), burst, burst)
	passed := float64(1 + r.passedAtOnce(2*int(burst), headers...))
	r.wantBetween("passed", passed, burst, burst+r.number(first, replenishRate)*secondsSince(start))
}
