// Command soak keeps two gateways under load while their Redis servers fail in turn and Traefik reloads.
// It fails on a 5xx, a long wait, a slow recovery, a breach of the accuracy bounds, or growth.
package main

import (
	"flag"
	"math/rand"
	"os"
	"time"

	"github.com/ratelimiter/ratelimiter/internal/testbed"
)

var (
	seed      = flag.Int64("seed", 1, "chooses the order, targets and lengths of the faults, and the keys")
	faults    = flag.Int("faults", 50, "inject at least this many faults")
	requests  = flag.Int64("requests", 1_000_000, "send at least this many requests")
	timeLimit = flag.Duration("limit", 20*time.Minute, "fail if that takes longer")
	timeout   = flag.Duration("timeout", time.Second, "the plugin's redis.timeout")
)

func main() {
	flag.Parse()
	r := &report{}
	testbed.Main(func(t testbed.T) {
		s := startSite(t)
		l := startLoad(s)
		t.Logf("Warming up")
		s.serve(5 * time.Second)
		before := l.usageAtRest(s)

		random, start := rand.New(rand.NewSource(*seed)), time.Now()
		var injected []outcome
		var due []fault
		for (len(injected) < *faults || l.sent.Load() < *requests) && time.Since(start) < *timeLimit {
			if len(due) == 0 { // every kind has its turn before any is repeated
				due = s.faults(random)
				random.Shuffle(len(due), func(i, j int) { due[i], due[j] = due[j], due[i] })
			}
			result := s.inject(due[0])
			due, injected = due[1:], append(injected, result)
			t.Logf("%5.0f s  fault %2d  %-32s %8d requests", time.Since(start).Seconds(), len(injected), result.name, l.sent.Load())
			s.serve(time.Second + time.Duration(random.Int63n(int64(time.Second))))
		}
		after := l.usageAtRest(s)
		l.stop()

		r.traffic(s, l, injected, time.Since(start))
		r.bounds(s, injected)
		r.growth(before, after)
		r.logs(s)
	})
	if r.failures > 0 {
		os.Exit(1)
	}
}
