// Package faults tests every Redis topology, and what clients see when Redis fails or Traefik reloads.
package faults

import (
	"crypto/sha256"
	"encoding/base64"
	"flag"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ratelimiter/ratelimiter/e2e/harness"
	"github.com/ratelimiter/ratelimiter/internal/testbed"
)

const (
	burst = 5
	// limit earns no token within a test. Its redis option follows it.
	limit = "rate: 1, period: 1h, burst: 5, keySource: ['header:X-User-Id'], "

	password = "change-me"
)

// neverLogged matches every password and client of these tests, a bucket's digest, a private key, and a crash.
var neverLogged = regexp.MustCompile(`change-me|client-|:1:\S+:[0-9A-Za-z+/]{12}|PRIVATE KEY|panic`)

func TestMain(m *testing.M) {
	// These tests mostly wait, so more of them can run at once than there are cores.
	_ = flag.Set("test.parallel", "8")
	os.Exit(m.Run())
}

// startGateway starts Traefik with metrics, and searches its log for secrets when the test ends.
func startGateway(t *testing.T, options harness.GatewayOptions) *harness.Gateway {
	g := harness.StartGateway(t, options)
	g.ServeMetrics()
	t.Cleanup(func() {
		for _, line := range g.LogLines() {
			if neverLogged.MatchString(line.Message) {
				t.Errorf("logged: %s", line.Message)
			}
		}
	})
	return g
}

// pair is two gateways with one configuration.
type pair []*harness.Gateway

func startPair(t *testing.T, limiters map[string]string) pair {
	options := harness.GatewayOptions{Dynamic: harness.PingRoutes(limiters)}
	return pair{startGateway(t, options), startGateway(t, options)}
}

// route is one middleware of a pair, as one test sees it.
type route struct {
	t        *testing.T
	gateways pair
	name     string
}

func (p pair) route(t *testing.T, name string) route { return route{t, p, name} }

// startRoute starts a pair with a single middleware.
func startRoute(t *testing.T, options string) route {
	return startPair(t, map[string]string{"api": options}).route(t, "api")
}

var clientsMade atomic.Int64

func newClient() string { return fmt.Sprintf("client-%d", clientsMade.Add(1)) }

func newClients(n int) []string {
	clients := make([]string, n)
	for i := range clients {
		clients[i] = newClient()
	}
	return clients
}

// request goes to the gateway whose turn it is.
func (r route) request(turn int, client string) *http.Request {
	return harness.NewRequest(http.MethodGet, "http://"+r.gateways[turn%len(r.gateways)].Addr+"/"+r.name, "X-User-Id: "+client)
}

func (r route) get(turn int, client string) harness.Response {
	r.t.Helper()
	return harness.Do(r.t, r.request(turn, client))
}

// expect sends a request that must pass and leave the given tokens.
func (r route) expect(turn int, client string, remaining int) {
	r.t.Helper()
	if got := r.get(turn, client); got.Status != http.StatusOK || got.Remaining() != strconv.Itoa(remaining) {
		r.t.Fatalf("status %d with %q left, want 200 with %d", got.Status, got.Remaining(), remaining)
	}
}

// expectAll is expect for many clients at once, which makes batches.
func (r route) expectAll(turn int, clients []string, remaining int) {
	r.t.Helper()
	responses := harness.Concurrently(r.t, len(clients), 64, func(i int) *http.Request { return r.request(turn, clients[i]) })
	for i, got := range responses {
		if got.Status != http.StatusOK || got.Remaining() != strconv.Itoa(remaining) {
			r.t.Fatalf("%s: status %d with %q left, want 200 with %d", clients[i], got.Status, got.Remaining(), remaining)
		}
	}
}

// passed sends the gateways in turn more than both could admit, and counts what passes. The rest must get 429.
func (r route) passed(client string) int {
	r.t.Helper()
	passed := 0
	for turn := range 2*burst + 2 {
		switch status := r.get(turn, client).Status; status {
		case http.StatusOK:
			passed++
		case http.StatusTooManyRequests:
		default:
			r.t.Fatalf("status %d", status)
		}
	}
	return passed
}

func (r route) expectPassed(client string, want int) {
	r.t.Helper()
	if got := r.passed(client); got != want {
		r.t.Fatalf("%d requests of %s passed, want %d", got, client, want)
	}
}

// expectShared shows that the two gateways drain one bucket, which the fallback cannot do.
func (r route) expectShared() {
	r.t.Helper()
	r.expectPassed(newClient(), burst)
}

// expectLocal shows that each gateway enforces the limit by itself.
func (r route) expectLocal() {
	r.t.Helper()
	r.expectPassed(newClient(), len(r.gateways)*burst)
}

// isShared reports whether the second gateway sees what the first one took from a new bucket.
func (r route) isShared() bool {
	client := newClient()
	r.get(0, client)
	return r.get(1, client).Remaining() == strconv.Itoa(burst-2)
}

// within2s polls for 2 s. It counts its pauses instead of reading the clock,
// so that time in which a busy machine runs nothing is not held against the gateways.
func (r route) within2s(what string, done func() bool) {
	r.t.Helper()
	for pauses := 0; !done(); pauses++ {
		if pauses == 40 {
			r.t.Fatalf("not %s within 2 s", what)
		}
		time.Sleep(50 * time.Millisecond)
	}
}

func (r route) expectRecovery() {
	r.t.Helper()
	r.within2s("sharing again", func() bool { return r.isShared() && r.allUp() })
	r.expectShared()
}

// allUp reports whether many new clients in a row, and so every node of a Cluster, do without the fallback.
func (r route) allUp() bool {
	before := r.fallbacks()
	for turn := range 60 {
		r.get(turn, newClient())
	}
	return r.fallbacks() == before
}

// fallbacks counts the decisions that the gateways made for want of Redis.
func (r route) fallbacks() int {
	sum := 0.0
	for _, g := range r.gateways {
		sum += harness.Scrape(r.t, g.MetricsURL()).Sum("ratelimiter_fallback_decisions_total", "middleware="+r.name+"@file")
	}
	return int(sum)
}

func (r route) expectNoFallback() {
	r.t.Helper()
	if n := r.fallbacks(); n != 0 {
		r.t.Errorf("%d decisions were made in memory", n)
	}
}

// expectOutageLog checks that each gateway has reported the server's outage once, with its cause.
func (r route) expectOutageLog(addr, cause string) {
	r.t.Helper()
	for _, g := range r.gateways {
		var lines []string
		testbed.Eventually(r.t, "the outage to be logged", func() bool {
			lines = g.Logged("error", "Redis "+addr+" is unavailable")
			return len(lines) > 0
		})
		if len(lines) != 1 || !regexp.MustCompile(cause).MatchString(lines[0]) {
			r.t.Errorf("want one line with %q, got %q", cause, lines)
		}
	}
}

// expectQuiet checks that the gateways have neither fallen back nor logged an error.
func (r route) expectQuiet() {
	r.t.Helper()
	r.expectNoFallback()
	for _, g := range r.gateways {
		if lines := g.LogLines("error"); len(lines) > 0 {
			r.t.Errorf("logged %v", lines)
		}
	}
}

// keep repeats a check for long enough that Redis is probed several times and remembered refusals lapse.
func keep(check func()) {
	for range 6 {
		check()
		time.Sleep(250 * time.Millisecond)
	}
}

// expectSharedByMany shows sharing for enough clients to reach every node of a Cluster, and returns them.
// Each has used two tokens.
func (r route) expectSharedByMany() []string {
	r.t.Helper()
	clients := newClients(150)
	r.expectAll(0, clients, burst-1)
	r.expectAll(1, clients, burst-2)
	return clients
}

// key returns the name of a client's bucket, without the hash tag that follows it on Cluster.
func (r route) key(client string) string {
	digest := sha256.Sum256([]byte(r.name + "@file\ndefault\ntokenBucket\nheader:x-user-id\n=" + client))
	return fmt.Sprintf("ratelimiter:1:%s:%s", r.name, base64.StdEncoding.EncodeToString(digest[:9]))
}
