package harness

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/ratelimiter/ratelimiter/internal/testbed"
)

// The addresses that the files in examples/ use.
const (
	ExampleRedis   = "redis:6379"
	ExampleBackend = "http://backend:8080"
)

// Example returns a file from examples/. The arguments after its name are pairs of a text in the file
// and what replaces it, such as ExampleRedis and a real address. A text that the file lacks is an error.
func Example(t testbed.T, name string, replacements ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(testbed.Root(), "examples", name))
	testbed.Must(t, err)
	for i := 0; i < len(replacements); i += 2 {
		if !strings.Contains(string(content), replacements[i]) {
			t.Fatalf("examples/%s does not hold %q", name, replacements[i])
		}
	}
	return strings.NewReplacer(replacements...).Replace(string(content))
}
