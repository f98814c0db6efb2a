// Package policies tests algorithms, stacked limits, tiers, exemptions, dry runs, header formats and metrics in real Traefik.
package policies

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/ratelimiter/ratelimiter/e2e/harness"
	"github.com/ratelimiter/ratelimiter/internal/testbed"
)

// A scenario is a middleware and what its clients must see, whichever store holds its buckets.
type scenario struct {
	name    string
	options string
	check   func(r *route)
}

// TestEveryStore runs each scenario in one gateway's memory, and on two gateways that share a Redis or a Cluster.
func TestEveryStore(t *testing.T) {
	t.Parallel()
	scenarios := slices.Concat(algorithmScenarios, stackedScenarios, tierScenarios, exemptScenarios, dryRunScenarios, headerScenarios)
	stores := map[string]string{
		"memory":  "store: memory",
		"redis":   harness.PatientRedis(testbed.StartRedis(t, testbed.RedisOptions{}).Addr),
		"cluster": harness.PatientRedis(harness.StartCluster(t, testbed.RedisOptions{}).Addrs()...),
	}
	limiters := map[string]string{}
	for _, s := range scenarios {
		for store, option := range stores {
			limiters[s.name+"-"+store] = strings.Join(strings.Fields(s.options), " ") + ", " + option
		}
	}
	backend := startRecorder(t)
	// The entry point "web" trusts this test's forwarding headers, and "traefik" does not.
	gateways := startPair(t, harness.GatewayOptions{
		Dynamic: strings.ReplaceAll(harness.Routes(backend.url, limiters), "[web]", "[web, traefik]"),
		Args:    []string{"--entrypoints.web.forwardedheaders.trustedips=127.0.0.1/32"},
	})

	// Scenarios mostly wait, so more of them run at once than t.Parallel would allow.
	for _, store := range slices.Sorted(maps.Keys(stores)) {
		var running sync.WaitGroup
		for _, s := range scenarios {
			running.Go(func() {
				t.Run(store+"/"+s.name, func(t *testing.T) {
					r := &route{T: t, name: s.name + "-" + store, gateways: gateways, backend: backend}
					if store == "memory" {
						r.gateways = gateways[:1]
					}
					s.check(r)
					r.wantEveryRequestCountedOnce()
				})
			})
		}
		running.Wait()
	}
	for _, g := range gateways {
		if n := g.Metrics().Sum("ratelimiter_fallback_decisions_total"); n != 0 {
			t.Errorf("the fallback made %v decisions in place of Redis", n)
		}
	}
}

// startPair starts two equal gateways that serve metrics.
func startPair(t *testing.T, options harness.GatewayOptions) []*harness.Gateway {
	pair := []*harness.Gateway{harness.StartGateway(t, options), harness.StartGateway(t, options)}
	for _, g := range pair {
		g.ServeMetrics()
	}
	return pair
}

// user returns the header by which most scenarios pick a bucket.
func user(name any) string { return fmt.Sprint("X-User: ", name) }

const (
	ok      = http.StatusOK
	tooMany = http.StatusTooManyRequests
)
