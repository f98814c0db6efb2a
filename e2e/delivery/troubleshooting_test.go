package delivery

import (
	"strings"
	"testing"

	"github.com/ratelimiter/ratelimiter/e2e/harness"
	"github.com/ratelimiter/ratelimiter/internal/testbed"
)

// The test stands for the load balancer. It takes both of the page's settings to tell two clients apart.
func TestClientsBehindLoadBalancer(t *testing.T) {
	t.Parallel()
	const page = "troubleshooting.md"
	dir := unpackArchive(t)
	writeFile(t, dir, "dynamic.yml", harness.Routes(harness.StartBackend(t, nil), map[string]string{
		"peer":      hourly,
		"forwarded": hourly + ", " + strings.TrimSpace(docBlock(t, page, "Middleware options")),
	}))
	_, afterEntryPoints, _ := strings.Cut(docBlock(t, "install.md", "traefik.yml"), "providers:")
	untrusting := docBlock(t, page, "Static configuration") + "providers:" + afterEntryPoints

	var gateways replicas
	for _, static := range []string{untrusting, strings.Replace(untrusting, "10.0.0.0/8", "127.0.0.1", 1)} {
		gateways.start(t, dir, []string{"RATELIMITER_REDIS_URL="}, fromFile(t, static))
	}
	for url, secondClientHasLeft := range map[string]string{
		gateways[0] + "/forwarded": "0",
		gateways[1] + "/peer":      "0",
		gateways[1] + "/forwarded": "1",
	} {
		testbed.Eventually(t, "the first client's answer", func() bool {
			first, err := harness.Try(harness.NewRequest("GET", "http://"+url, "X-Forwarded-For: 203.0.113.1"))
			return err == nil && first.Status == 200
		})
		wantAnswer(t, harness.Do(t, harness.NewRequest("GET", "http://"+url, "X-Forwarded-For: 203.0.113.2")), 200, leftIs+secondClientHasLeft)
	}
}
