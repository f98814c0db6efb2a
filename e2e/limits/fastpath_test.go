package limits

import (
	"encoding/binary"
	"fmt"
	"math"
	"net/http"
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"

	"github.com/ratelimiter/ratelimiter/e2e/harness"
	"github.com/ratelimiter/ratelimiter/internal/testbed"
)

// scriptRuns counts how often Redis runs the script, which reads the clock once, while something is done.
func (s site) scriptRuns(do func()) int {
	before := harness.Calls("time", s.redis)
	do()
	return harness.Calls("time", s.redis) - before
}

// A ledger follows a stored bucket that stays far from full, so that all its refill can be accounted for.
type ledger struct {
	route               *route
	redis               *testbed.Redis
	key                 string
	rate, tokens, stamp float64
}

func (s site) openLedger(r *route, rate, tokens float64) ledger {
	clock, err := redis.Float64s(s.redis.Try("TIME"))
	testbed.Must(r, err)
	l := ledger{r, s.redis, keyName(r.path[1:]+"@file", "ip", "127.0.0.1"), rate, tokens, clock[0]*1e6 + clock[1]}
	value, err := binary.Append(nil, binary.LittleEndian, []float64{l.tokens, l.stamp})
	testbed.Must(r, err)
	s.redis.Do("SET", l.key, value)
	return l
}

// debited returns the tokens that have been taken and not handed back.
func (l ledger) debited() int {
	var stored struct{ Tokens, Stamp float64 }
	_, err := binary.Decode([]byte(l.redis.Text("GET", l.key)), binary.LittleEndian, &stored)
	testbed.Must(l.route, err)
	return int(math.Round(l.tokens + l.rate*(stored.Stamp-l.stamp)/1e6 - stored.Tokens))
}

func TestFastPath(t *testing.T) {
	t.Parallel()
	const byUser = ", keySource: ['header:X-User-Id']"
	s := startSite(t, map[string]string{
		"batching":            hourly + "burst: 1000000" + byUser,
		"remembered-refusals": hourly + "burst: 1",
		"slow-limits-exact":   "rate: 19, burst: 1000000",
		"leases":              "rate: 100000, burst: 200000",
		"hand-back":           "rate: 1000, burst: 1000000000",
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

	s.run(t, "hand-back", func(r *route) {
		testbed.Eventually(r, "a lease whose rest comes back in full", func() bool {
			ledger, passed := s.openLedger(r, 1000, 900_000_000), 0
			for ledger.debited() == passed && passed < hotRequests {
				passed += r.gateways[0].Passed(1, r.path)
			}
			leased := ledger.debited() - passed
			time.Sleep(300 * time.Millisecond)
			r.wantBetween("tokens leased", float64(leased), 0, 1000*0.1)
			r.wantBetween("tokens debited in the end", float64(ledger.debited()), float64(passed), float64(passed)+1000*0.1)
			// A hand-back that a busy machine has delayed is rightly cut.
			return r.Failed() || leased > 0 && ledger.debited() == passed
		})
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
