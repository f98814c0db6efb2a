// Package delivery tests the ways in which the plugin and its configuration reach Traefik.
package delivery

import (
	"bytes"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/ratelimiter/ratelimiter/e2e/harness"
	"github.com/ratelimiter/ratelimiter/internal/testbed"
)

const (
	exampleBurst    = 5 // of the limit per X-User-Id with which each way of installing ends
	examplePassword = "change-me"
)

// replicas are the addresses of Traefik processes that were started as a user would start them,
// with none of the harness's flags to make up for a mistake in an example.
type replicas []string

// start adds a replica. The function gets the address that the entry point "web" must listen on.
func (r *replicas) start(t *testing.T, dir string, env []string, args func(addr string) []string) {
	addr := testbed.FreeAddr(t)
	traefik := testbed.Tool(t, "traefik", os.Getenv("TRAEFIK_VERSION"))
	testbed.Start(t, dir, env, append([]string{traefik}, args(addr)...)...)
	*r = append(*r, addr)
}

// onLoopback completes an example's flags; of a repeated flag, the last counts.
func onLoopback(flags ...string) func(addr string) []string {
	return func(addr string) []string {
		return append(flags, "--entrypoints.web.address="+addr, "--global.checknewversion=false", "--global.sendanonymoususage=false")
	}
}

// fromFile does the same for a static configuration from the docs.
func fromFile(t *testing.T, static string) func(addr string) []string {
	return func(addr string) []string {
		content := strings.Replace(static, ":8081", addr, 1) + "global: {checkNewVersion: false, sendAnonymousUsage: false}\n"
		return []string{"--configFile=" + writeFile(t, t.TempDir(), "traefik.yml", content)}
	}
}

func (r replicas) request(i int, user string, headers ...string) *http.Request {
	request := harness.NewRequest(http.MethodGet, "http://"+r[i%len(r)], headers...)
	request.Header.Set("X-User-Id", user)
	return request
}

// await polls each replica until its answer is the wanted one.
func (r replicas) await(t *testing.T, what string, wanted func(harness.Response) bool, headers ...string) {
	t.Helper()
	for i := range r {
		testbed.Eventually(t, what, func() bool {
			response, err := harness.Try(r.request(i, "probe", headers...))
			return err == nil && wanted(response)
		})
	}
}

func hasBurst(burst int) func(harness.Response) bool {
	return func(response harness.Response) bool {
		return response.Header.Get("X-RateLimit-Burst-Capacity") == strconv.Itoa(burst)
	}
}

// wantSharedBucket asks the replicas in turn: they must drain one full bucket between them, and then all refuse.
func (r replicas) wantSharedBucket(t *testing.T, user string, burst int, headers ...string) {
	t.Helper()
	r.await(t, "the limit to be served", hasBurst(burst), headers...)
	for i := range burst + len(r) {
		status, remaining := http.StatusOK, burst-1-i
		if i >= burst {
			status, remaining = http.StatusTooManyRequests, 0
		}
		if got := harness.Do(t, r.request(i, user, headers...)); got.Status != status || got.Remaining() != strconv.Itoa(remaining) {
			t.Fatalf("request %d: status %d with %q left, want %d with %d", i+1, got.Status, got.Remaining(), status, remaining)
		}
	}
}

// patient is what replaces host:port in a Redis URL, so that a busy machine does not cause a fallback.
func patient(redis *testbed.Redis) string { return redis.Addr + "?timeout=20s" }

// run returns the output of a command that must succeed.
func run(t *testing.T, dir string, env []string, command ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, append(os.Environ(), env...), &stderr
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", strings.Join(command, " "), err, &stderr)
	}
	return string(output)
}

func readFile(t *testing.T, path ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	testbed.Must(t, err)
	return string(content)
}

func writeFile(t *testing.T, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	testbed.Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	testbed.Must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// docBlock returns the YAML block of a page in docs/ that opens with the given comment.
func docBlock(t *testing.T, page, comment string) string {
	t.Helper()
	_, rest, found := strings.Cut(readFile(t, testbed.Root(), "docs", page), "```yaml\n# "+comment+"\n")
	if !found {
		t.Fatalf("docs/%s has no block that opens with %q", page, comment)
	}
	block, _, _ := strings.Cut(rest, "```")
	return block
}
