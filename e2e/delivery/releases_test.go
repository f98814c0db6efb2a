//go:build all

package delivery

import (
	"net/http"
	"testing"

	"github.com/ratelimiter/ratelimiter/e2e/harness"
	"github.com/ratelimiter/ratelimiter/internal/testbed"
)

// During a rolling upgrade, several releases of Traefik serve the same clients.
func TestMixedReleasesShareBuckets(t *testing.T) {
	t.Parallel()
	redis := testbed.StartRedis(t, testbed.RedisOptions{})
	limits := map[string]string{
		"address": "rate: 10, period: 1d",
		"header":  "rate: 10, period: 1d, keySource: ['header:X-User-Id', path]",
		"fixed":   "rate: 10, period: 366d, algorithm: fixedWindow",
		"sliding": "rate: 10, period: 1d, algorithm: slidingWindow",
		"stacked": "rate: 100, period: 1d, limits: {overall: {rate: 10, period: 1d, keySource: [constant]}}",
	}
	setup := harness.GatewayOptions{
		Dynamic: harness.Routes(harness.StartBackend(t, nil), limits),
		Env:     []string{"RATELIMITER_REDIS_URL=redis://" + patient(redis)},
	}
	var gateways []*harness.Gateway
	for _, setup.Version = range []string{"2.11.2", "3.0.0", "3.6.12", "3.7.1"} {
		gateways = append(gateways, harness.StartGateway(t, setup))
	}
	for name := range limits {
		statuses := harness.Statuses(harness.AtOnce(t, gateways, 60, "/"+name, "X-User-Id: alice"))
		if statuses[http.StatusOK] != 10 || statuses[http.StatusTooManyRequests] != 50 {
			t.Errorf("%s: answers by status are %v, want 10 passed and 50 refused", name, statuses)
		}
	}
}
