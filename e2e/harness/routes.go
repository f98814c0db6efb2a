package harness

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"

	"github.com/ratelimiter/ratelimiter/internal/testbed"
)

// StartBackend serves handler on loopback and returns its URL. A nil handler answers 200 to everything.
func StartBackend(t testbed.T, handler http.HandlerFunc) string {
	if handler == nil {
		handler = func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintln(w, "ok") }
	}
	backend := httptest.NewServer(handler)
	t.Cleanup(backend.Close)
	return backend.URL
}

// Routes returns a dynamic configuration with one middleware and one router for each entry of limiters.
// An entry maps a name to the plugin's options in YAML's flow style without the outer braces, such as
// "rate: 1, redis: {endpoints: ['127.0.0.1:6379']}". Its router takes /name and all below it to the backend.
func Routes(backendURL string, limiters map[string]string) string {
	var routers, middlewares strings.Builder
	for _, name := range slices.Sorted(maps.Keys(limiters)) {
		fmt.Fprintf(&routers, "    %[1]s: {entryPoints: [web], rule: 'Path(`/%[1]s`) || PathPrefix(`/%[1]s/`)', middlewares: [%[1]s], service: backend}\n", name)
		fmt.Fprintf(&middlewares, "    %s: {plugin: {ratelimiter: { %s }}}\n", name, limiters[name])
	}
	return fmt.Sprintf("http:\n  services:\n    backend: {loadBalancer: {servers: [{url: %q}]}}\n  routers:\n%s  middlewares:\n%s",
		backendURL, &routers, &middlewares)
}

// PingRoutes is Routes with Traefik's own ping service for a backend, which takes no connections.
func PingRoutes(limiters map[string]string) string {
	return strings.ReplaceAll(Routes("http://127.0.0.1:1", limiters), "service: backend", "service: ping@internal")
}

// PatientRedis returns the redis option for Routes, with a timeout that a busy machine does not reach.
func PatientRedis(endpoints ...string) string {
	return fmt.Sprintf("redis: {endpoints: ['%s'], timeout: 20s}", strings.Join(endpoints, "', '"))
}
