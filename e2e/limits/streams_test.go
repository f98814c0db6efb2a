package limits

import (
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/ratelimiter/ratelimiter/internal/testbed"
)

// Each stream stays open until its start has been seen at the other end, which buffering would prevent.
var streamScenarios = []scenario{
	{name: "server-sent-events", chain: limiter(hourly + "burst: 5"), check: func(r *route) {
		c := r.dial()
		c.ask("GET ~/events")
		response, events := c.head()
		r.want(response, ok, remaining, "4")
		r.wantNext(events, "data: first\n\n")
		r.want(r.send(), ok, remaining, "3")
	}},
	{name: "websocket", chain: limiter(hourly + "burst: 5"), check: func(r *route) {
		c := r.dial()
		c.ask("GET ~/socket", "Connection: Upgrade", "Upgrade: websocket")
		response, _ := c.head()
		r.want(response, http.StatusSwitchingProtocols, remaining, "4")
		for i := range 10 {
			c.write(fmt.Sprint("message ", i))
			r.wantNext(c.reader, fmt.Sprint("message ", i))
		}
		r.want(r.send(), ok, remaining, "3")
	}},
	{name: "large-upload", chain: limiter(hourly + "burst: 5"), check: func(r *route) {
		const size = 16 * uploadStart
		c := r.dial()
		c.ask("PUT ~/upload", fmt.Sprint("Content-Length: ", size))
		c.write(strings.Repeat("x", size/2))
		testbed.Eventually(r, "the upload's start to reach the backend", func() bool { return r.backend.saw(r.path + "/upload") })
		c.write(strings.Repeat("x", size/2))
		response := c.answer()
		r.want(response, ok, remaining, "4")
		r.wantBody(response, megabytes(size))
		r.want(r.send(), ok, remaining, "3")
	}},
}

func (r *route) wantNext(stream io.Reader, want string) {
	r.Helper()
	got := make([]byte, len(want))
	if _, err := io.ReadFull(stream, got); err != nil || string(got) != want {
		r.Fatalf("read %q, %v; want %q", got, err, want)
	}
}

func megabytes(bytes int64) string { return fmt.Sprint(float64(bytes)/(1<<20), " MB") }
