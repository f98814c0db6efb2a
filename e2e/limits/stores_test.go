// Package limits tests the token bucket, its keys and its responses in real Traefik, in memory and in Redis.
package limits

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/ratelimiter/ratelimiter/e2e/harness"
	"github.com/ratelimiter/ratelimiter/internal/testbed"
)

// A scenario is a route and what its clients must see, whichever store holds its buckets.
type scenario struct {
	name    string
	chain   []string // the route's middlewares, in YAML
	service string   // "backend" unless set
	check   func(r *route)
}

// limiter returns a chain that is this plugin alone.
func limiter(options string) []string {
	return []string{"plugin: {ratelimiter: {" + options + ", $STORE}}"}
}

// TestBothStores runs each scenario in one gateway's memory, and on two gateways that share a Redis.
func TestBothStores(t *testing.T) {
	t.Parallel()
	scenarios := slices.Concat(countingScenarios, keyScenarios(), responseScenarios, streamScenarios, aliasScenarios)
	stores := map[string]string{
		"memory": "store: memory",
		"redis":  harness.PatientRedis(testbed.StartRedis(t, testbed.RedisOptions{}).Addr),
	}
	backend := startBackend(t)
	// The entry point "web" trusts this test's forwarding headers, and "traefik" does not.
	gateways := startPair(t, configure(t, scenarios, stores, backend.url), "--entrypoints.web.forwardedheaders.trustedips=127.0.0.1/32")

	// Scenarios mostly wait, so more of them run at once than t.Parallel would allow.
	var running sync.WaitGroup
	for store := range stores {
		for _, s := range scenarios {
			running.Go(func() {
				t.Run(store+"/"+s.name, func(t *testing.T) {
					r := &route{T: t, path: "/" + s.name + "-" + store, gateways: gateways, backend: backend}
					if store == "memory" {
						r.gateways = gateways[:1]
					}
					s.check(r)
				})
			})
		}
	}
	running.Wait()
	wantQuiet(t, gateways...)
}

func configure(t *testing.T, scenarios []scenario, stores map[string]string, backendURL string) string {
	var routers, middlewares, services strings.Builder
	for store, option := range stores {
		for _, s := range scenarios {
			name := s.name + "-" + store
			var chain []string
			for i, middleware := range s.chain {
				chain = append(chain, fmt.Sprintf("%s-%d", name, i))
				fmt.Fprintf(&middlewares, "    %s: {%s}\n", chain[i], strings.Replace(middleware, "$STORE", option, 1))
			}
			fmt.Fprintf(&routers, "    %[1]s: {entryPoints: [web, traefik], rule: 'PathPrefix(`/%[1]s`)', middlewares: [%s], service: %s-%s}\n",
				name, strings.Join(chain, ", "), cmp.Or(s.service, "backend"), store)
		}
		fmt.Fprintf(&services, "    backend-%s: {loadBalancer: {servers: [{url: %q}]}}\n", store, backendURL)
		fmt.Fprintf(&services, "    flaky-%s: {loadBalancer: {servers: [{url: 'http://%s'}, {url: 'http://%s'}, {url: %q}]}}\n",
			store, testbed.FreeAddr(t), testbed.FreeAddr(t), backendURL)
	}
	return fmt.Sprintf("http:\n  routers:\n%s  middlewares:\n%s  services:\n%s", &routers, &middlewares, &services)
}

func startPair(t *testing.T, dynamic string, args ...string) []*harness.Gateway {
	options := harness.GatewayOptions{Dynamic: dynamic, Args: args}
	return []*harness.Gateway{harness.StartGateway(t, options), harness.StartGateway(t, options)}
}

// wantQuiet checks that the plugin logged nothing above DEBUG, and so never fell back to memory.
func wantQuiet(t *testing.T, gateways ...*harness.Gateway) {
	t.Helper()
	for _, g := range gateways {
		for _, line := range g.LogLines() {
			if line.Plugin || line.Level == "error" || line.Level == "" {
				t.Errorf("logged at level %q: %s", line.Level, line.Message)
			}
		}
	}
}
