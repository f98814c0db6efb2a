package limits

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/ratelimiter/ratelimiter/e2e/harness"
	"github.com/ratelimiter/ratelimiter/internal/testbed"
)

// scriptRuns counts how often Redis runs the script, which reads the clock once, while something is done.
func (s site) scriptRuns(do func()) int {
	before := harness.Calls("time", s.redis)
	do()
	return harness.Calls("time", s.redis) - before
}

func TestFastPath(t *testing.T) {
	t.Parallel()
	const byUser = ", keySource: ['header:X-User-Id']"
	s := startSite(t, map[string]string{
		"batching":            hourly + "burst: 1000000" + byUser,
		"remembered-refusals": hourly + "burst: 1",
		"slow-limits-exact":   "rate: 19, burst: 1000000",
		"leases":              "rate: 100000, burst: 200000",
		"never-too-many":      "rate: 200, burst: 400",
		"never-too-few":       "rate: 400, burst: 100",
	})

	s.run(t, "batching", func(r *route) {
		r.gateways = r.gateways[:1]
		clients := make([]*connection, 64)
		for i := range clients {
			clients[i] = r.dial()
		}
		left := 1_000_000
		testbed.Eventually(r, "four requests or more in a script", func() bool {
			left--
			return len(clients) >= 4*s.scriptRuns(func() {
				// A gateway that wakes up finds all the requests waiting, however slowly they were sent.
				r.gateways[0].Freeze()
				for i, c := range clients {
					c.ask(fmt.Sprint("X-User-Id: ", i))
				}
				r.gateways[0].Thaw()
				for _, c := range clients {
					r.want(c.answer(), ok, remaining, fmt.Sprint(left))
				}
			})
		})
	})

	s.run(t, "remembered-refusals", func(r *route) {
		r.want(r.send(), ok)
		start, writes := time.Now(), harness.Calls("set", s.redis)
		runs := s.scriptRuns(func() {
			for range 200 {
				r.want(r.send(), tooMany, remaining, "0")
			}
		})
		r.wantBetween("scripts for 200 refusals", float64(runs), 1, float64(len(r.gateways))*(1+secondsSince(start)))
		r.wantBetween("writes for 200 refusals", float64(harness.Calls("set", s.redis)-writes), 0, 0)
	})

	// One request after another leaves nothing to batch, so only a lease can spare a script.
	const hotRequests = 200
	inSequence := func(r *route) int {
		return s.scriptRuns(func() {
			r.wantBetween("passed", float64(r.gateways[0].Passed(hotRequests, r.path)), hotRequests, hotRequests)
		})
	}
	s.run(t, "slow-limits-exact", func(r *route) { r.wantBetween("scripts", float64(inSequence(r)), hotRequests, hotRequests) })
	s.run(t, "leases", func(r *route) {
		testbed.Eventually(r, "four requests or more for a script", func() bool { return 4*inSequence(r) <= hotRequests })
	})

	s.run(t, "never-too-many", func(r *route) {
		const rate, burst, sent = 200, 400, 2000
		start := time.Now()
		statuses := harness.Statuses(harness.Concurrently(r, sent, 16, func(i int) *http.Request {
			return harness.NewRequest(http.MethodGet, "http://"+r.gateways[i%2].Addr+r.path)
		}))
		r.wantBetween("passed", float64(statuses[ok]), burst-2*rate*0.1, burst+rate*(secondsSince(start)+0.1))
		r.wantBetween("passed or refused", float64(statuses[ok]+statuses[tooMany]), sent, sent)
	})

	s.run(t, "never-too-few", func(r *route) {
		// Just under the rate, on a bucket so small that the leases of two gateways could hold most of it.
		for i := range 600 {
			if r.gateways[i/50%2].Get(r.path).Status != ok {
				r.Fatalf("request %d is refused", i)
			}
			time.Sleep(time.Second / 400)
		}
	})

	if evals, shas := harness.Calls("eval", s.redis), harness.Calls("evalsha", s.redis); evals*10 > shas {
		t.Errorf("the script was sent %d times, and called by its digest %d times", evals, shas)
	}
}
