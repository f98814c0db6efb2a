package policies

import (
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ratelimiter/ratelimiter/e2e/harness"
	"github.com/ratelimiter/ratelimiter/internal/testbed"
)

const requestsTotal = "ratelimiter_requests_total"

// A route is a test's client for the middleware and the path of one name. It uses the gateways in turn.
type route struct {
	*testing.T
	name     string
	gateways []*harness.Gateway
	backend  *recorder
	sent     atomic.Int64
}

func (r *route) nextGateway() *harness.Gateway {
	return r.gateways[int(r.sent.Add(1))%len(r.gateways)]
}

func (r *route) request(method string, headers ...string) *http.Request {
	return harness.NewRequest(method, "http://"+r.nextGateway().Addr+"/"+r.name, headers...)
}

func (r *route) get(headers ...string) harness.Response {
	r.Helper()
	return harness.Do(r, r.request(http.MethodGet, headers...))
}

// passed sends n requests one after another and counts those that pass. The others must be refused.
func (r *route) passed(n int, headers ...string) int {
	r.Helper()
	passed := 0
	for range n {
		if status := r.get(headers...).Status; status == ok {
			passed++
		} else if status != tooMany {
			r.Fatalf("status %d", status)
		}
	}
	return passed
}

func (r *route) wantPassed(want, n int, headers ...string) {
	r.Helper()
	if got := r.passed(n, headers...); got != want {
		r.Errorf("%d of %d requests with %q passed, want %d", got, n, headers, want)
	}
}

// sendAtOnce delivers each request's status as it comes, and 0 for a request that got none.
func sendAtOnce(n int, request func() *http.Request) <-chan int {
	statuses := make(chan int, n)
	for range n {
		go func() {
			response, _ := harness.Try(request())
			statuses <- response.Status
		}()
	}
	return statuses
}

// tally counts the next n statuses.
func tally(statuses <-chan int, n int) map[int]int {
	counts := map[int]int{}
	for range n {
		counts[<-statuses]++
	}
	return counts
}

func (r *route) passedAtOnce(n int, headers ...string) int {
	return tally(sendAtOnce(n, func() *http.Request { return r.request(http.MethodGet, headers...) }), n)[ok]
}

// want checks a status, and headers given as names and values. An empty value stands for no such header.
func (r *route) want(response harness.Response, status int, headers ...string) {
	r.Helper()
	if response.Status != status {
		r.Errorf("status %d, want %d; headers: %v", response.Status, status, response.Header)
	}
	for header := range slices.Chunk(headers, 2) {
		if got := response.Header.Get(header[0]); got != header[1] {
			r.Errorf("%s is %q, want %q", header[0], got, header[1])
		}
	}
}

func (r *route) number(response harness.Response, header string) int64 {
	r.Helper()
	n, err := strconv.ParseInt(response.Header.Get(header), 10, 64)
	if err != nil {
		r.Fatalf("%s: %v; status %d, headers %v", header, err, response.Status, response.Header)
	}
	return n
}

// wantCountdown checks a number of seconds that stood at full at some moment after start.
func (r *route) wantCountdown(what string, got int64, full time.Duration, start time.Time) {
	r.Helper()
	if d := time.Duration(got) * time.Second; d > full || d < full-time.Since(start) {
		r.Errorf("%s is %d s, want %v less at most %v", what, got, full, time.Since(start))
	}
}

// onTime repeats an attempt, each time as a new user, until the machine is quick enough for its timing.
func (r *route) onTime(attempt func(user string) (punctual bool)) {
	r.Helper()
	attempts := 0
	testbed.Eventually(r, "an attempt that keeps its timing", func() bool {
		attempts++
		return attempt(user(attempts))
	})
}

// counted adds up the middleware's requests over the gateways.
func (r *route) counted() harness.Metrics {
	total := harness.Metrics{}
	for _, g := range r.gateways {
		for series, n := range g.Metrics().Find(requestsTotal, "middleware="+r.name+"@file") {
			total[series] += n
		}
	}
	return total
}

type outcomes struct{ allowed, refused, wouldRefuse, exempt int }

func (r *route) outcomes(limit string) outcomes {
	counted := r.counted()
	count := func(outcome string) int { return int(counted.Sum(requestsTotal, "limit="+limit, "outcome="+outcome)) }
	return outcomes{count("allowed"), count("refused"), count("would_refuse"), count("exempt")}
}

func (r *route) wantOutcomes(limit string, want outcomes) {
	r.Helper()
	if got := r.outcomes(limit); got != want {
		r.Errorf("limit %s counted %+v, want %+v", limit, got, want)
	}
}

func (r *route) wantEveryRequestCountedOnce() {
	r.Helper()
	byLimit := map[string]int64{}
	for series, n := range r.counted() {
		byLimit[limitLabel.FindString(series)] += int64(n)
	}
	if len(byLimit) == 0 {
		r.Error("the metrics lack this middleware")
	}
	for limit, n := range byLimit {
		if n != r.sent.Load() {
			r.Errorf("%s counted %d of %d requests", limit, n, r.sent.Load())
		}
	}
}

var limitLabel = regexp.MustCompile(`\blimit="[^"]*"`)

// A recorder is a backend that notes when each user's requests arrive.
type recorder struct {
	url      string
	mu       sync.Mutex
	arrivals map[string][]time.Time
}

func startRecorder(t *testing.T) *recorder {
	b := &recorder{arrivals: map[string][]time.Time{}}
	b.url = harness.StartBackend(t, func(_ http.ResponseWriter, request *http.Request) {
		b.mu.Lock()
		defer b.mu.Unlock()
		key := request.URL.Path + user(request.Header.Get("X-User"))
		b.arrivals[key] = append(b.arrivals[key], time.Now())
	})
	return b
}

func (r *route) arrivals(user string) []time.Time {
	r.backend.mu.Lock()
	defer r.backend.mu.Unlock()
	return slices.Clone(r.backend.arrivals["/"+r.name+user])
}
