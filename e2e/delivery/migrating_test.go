package delivery

import (
	"strings"
	"testing"

	"github.com/ratelimiter/ratelimiter/e2e/harness"
	"github.com/ratelimiter/ratelimiter/internal/testbed"
)

// serveFromPage serves the middleware "api-limit" of a block in docs/migrating.md under /api.
func serveFromPage(t *testing.T, comment string, replacements ...string) *harness.Gateway {
	yaml := formats[0]
	config := strings.NewReplacer(append(replacements, "api-limit:", "api:")...).Replace(docBlock(t, "migrating.md", comment))
	return yaml.serve(t, config+yaml.middleware("metrics", options{"metrics": "true"}), "api")
}

func TestMigratingFromTraefik(t *testing.T) {
	t.Parallel()
	for _, block := range []string{"Before: Traefik", "After: Traefik"} {
		gateway := serveFromPage(t, block)
		for _, user := range []string{"alice", "bob"} {
			if passed := gateway.Passed(8, "/api", "X-User-Id: "+user); passed != 5 {
				t.Errorf("%s: %d requests of %s passed, want 5", block, passed, user)
			}
		}
	}
}

func TestMigratingFromSpring(t *testing.T) {
	t.Parallel()
	redis := testbed.StartRedis(t, testbed.RedisOptions{})
	gateway := serveFromPage(t, "After: Spring", harness.ExampleRedis, patient(redis))
	wantAnswer(t, gateway.Get("/api?user=alice"), 200, leftIs+"19", burstIs+"20", rateIs+"10", "X-RateLimit-Requested-Tokens: 1")
	wantAnswer(t, gateway.Get("/api?user=bob"), 200, leftIs+"19")
	wantAnswer(t, gateway.Get("/api"), 403)
	redis.Kill()
	wantAnswer(t, gateway.Get("/api?user=carol"), 200, leftIs+"-1")
}
