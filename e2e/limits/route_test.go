package limits

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ratelimiter/ratelimiter/e2e/harness"
	"github.com/ratelimiter/ratelimiter/internal/testbed"
)

const (
	ok      = http.StatusOK
	tooMany = http.StatusTooManyRequests

	remaining       = "X-RateLimit-Remaining"
	burstCapacity   = "X-RateLimit-Burst-Capacity"
	replenishRate   = "X-RateLimit-Replenish-Rate"
	requestedTokens = "X-RateLimit-Requested-Tokens"
	retryAfter      = "Retry-After"

	// hourly refills too slowly for a test to notice.
	hourly = "rate: 1, period: 1h, "
)

// A route is a test's client for one path. It uses the gateways in turn, and sends requests as they are written.
type route struct {
	*testing.T
	path      string
	gateways  []*harness.Gateway
	backend   *backend
	untrusted bool   // use the entry point that trusts no forwarding header
	from      string // the client's address, if not 127.0.0.1
	turn      int
}

// A connection carries one request after another.
type connection struct {
	net.Conn
	reader *bufio.Reader
	route  *route
}

func (r *route) dial() *connection {
	r.Helper()
	r.turn++
	gateway := r.gateways[r.turn%len(r.gateways)]
	addr := gateway.Addr
	if r.untrusted {
		addr = gateway.AdminAddr
	}
	conn, err := (&net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(r.from)}}).Dial("tcp", addr)
	testbed.Must(r, err)
	r.Cleanup(func() { _ = conn.Close() })
	testbed.Must(r, conn.SetDeadline(time.Now().Add(2*time.Minute)))
	return &connection{Conn: conn, reader: bufio.NewReader(conn), route: r}
}

// ask sends headers. A method and a target may come first, with ~ for the route's path: "POST ~/orders?page=2".
func (c *connection) ask(lines ...string) {
	first := "GET ~"
	if len(lines) > 0 && strings.Contains(lines[0], "~") {
		first, lines = lines[0], lines[1:]
	}
	text := strings.Replace(first, "~", c.route.path, 1) + " HTTP/1.1\r\n"
	if !slices.ContainsFunc(lines, func(line string) bool { return strings.HasPrefix(line, "Host:") }) {
		text += "Host: api.example\r\n"
	}
	for _, line := range lines {
		text += line + "\r\n"
	}
	c.write(text + "\r\n")
}

func (c *connection) write(text string) {
	_, err := io.WriteString(c, text)
	testbed.Must(c.route, err)
}

// head reads an answer up to its body.
func (c *connection) head() (harness.Response, io.Reader) {
	response, err := http.ReadResponse(c.reader, nil) //nolint:bodyclose // closed with the connection
	testbed.Must(c.route, err)
	return harness.Response{Status: response.StatusCode, Header: response.Header}, response.Body
}

func (c *connection) answer() harness.Response {
	response, body := c.head()
	content, err := io.ReadAll(body)
	testbed.Must(c.route, err)
	response.Body = string(content)
	return response
}

// send takes what ask takes.
func (r *route) send(lines ...string) harness.Response {
	r.Helper()
	c := r.dial()
	defer func() { _ = c.Close() }()
	c.ask(lines...)
	return c.answer()
}

// passedAtOnce counts the requests that pass. The others must be refused.
func (r *route) passedAtOnce(n int, headers ...string) int {
	r.Helper()
	statuses := harness.Statuses(harness.AtOnce(r, r.gateways, n, r.path, headers...))
	if statuses[ok]+statuses[tooMany] != n {
		r.Fatalf("statuses: %v", statuses)
	}
	return statuses[ok]
}

// drain returns the first refusal.
func (r *route) drain(lines ...string) (refusal harness.Response) {
	r.Helper()
	testbed.Eventually(r, "a refusal", func() bool {
		for range 20 {
			if refusal = r.send(lines...); refusal.Status != ok {
				return true
			}
		}
		return false
	})
	return refusal
}

// want checks a status, and headers given as names and values. An empty value stands for no such header.
func (r *route) want(response harness.Response, status int, headers ...string) {
	r.Helper()
	got, want := fmt.Sprint(response.Status), fmt.Sprint(status)
	for header := range slices.Chunk(headers, 2) {
		got += fmt.Sprintf(", %s: %s", header[0], strings.Join(response.Header.Values(header[0]), " and "))
		want += fmt.Sprintf(", %s: %s", header[0], header[1])
	}
	if got != want {
		r.Errorf("\n got %s\nwant %s", got, want)
	}
}

func (r *route) wantBody(response harness.Response, want string) {
	r.Helper()
	if response.Body != want {
		r.Errorf("the body is %q, want %q", response.Body, want)
	}
}

func (r *route) wantNoLimitHeaders(response harness.Response, status int) {
	r.Helper()
	r.want(response, status, retryAfter, "")
	for name := range response.Header {
		if strings.Contains(strings.ToLower(name), "ratelimit") {
			r.Errorf("%s is sent with status %d", name, status)
		}
	}
}

func (r *route) wantBetween(what string, got, least, most float64) {
	r.Helper()
	if got < least || got > most {
		r.Errorf("%s: %v, want %v to %v", what, got, least, most)
	}
}

func (r *route) number(response harness.Response, header string) float64 {
	r.Helper()
	n, err := strconv.ParseFloat(response.Header.Get(header), 64)
	if err != nil {
		r.Fatalf("%s: %v; status %d, headers %v", header, err, response.Status, response.Header)
	}
	return n
}

func secondsSince(start time.Time) float64 { return time.Since(start).Seconds() }
