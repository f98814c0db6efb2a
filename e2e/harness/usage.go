package harness

import (
	"regexp"
	"strconv"

	"github.com/ratelimiter/ratelimiter/internal/testbed"
)

// Goroutines returns how many the gateway runs.
func (g *Gateway) Goroutines() int {
	return Number(g.t, g.Admin("/debug/pprof/goroutine?debug=1").Body, `goroutine profile: total (\d+)`)
}

// Heap returns the bytes that the gateway holds after a garbage collection.
func (g *Gateway) Heap() int {
	g.Admin("/debug/pprof/heap?gc=1") // what sits in a sync.Pool takes two collections to go
	return Number(g.t, g.Admin("/debug/pprof/heap?gc=1&debug=1").Body, `# HeapAlloc = (\d+)`)
}

// Number returns the integer that the first group of a pattern matches in a text.
func Number(t testbed.T, text, pattern string) int {
	t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(text)
	if match == nil {
		t.Fatalf("no %s in %.500s", pattern, text)
	}
	number, err := strconv.Atoi(match[1])
	testbed.Must(t, err)
	return number
}
