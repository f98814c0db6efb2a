package redis

import (
	"errors"
	"time"

	"github.com/ratelimiter/ratelimiter/internal/clock"
	"github.com/ratelimiter/ratelimiter/internal/guard"
)

const (
	// ValuesPerKey is how many numbers the script returns for each key.
	ValuesPerKey = 4

	// NoTag is for a caller that knows of no Cluster.
	NoTag = TagCount

	// A server is near while it has lately answered this fast.
	nearRoundTrip = 500
	nearFor       = clock.Second

	checksPerTimeout = 16
)

var errTimeout = errors.New("no answer within redis.timeout")

// Call is one run of the script.
type Call struct {
	Tag   int    // on a Cluster, the TagOf of all its keys
	Count int    // of keys
	Keys  string // each framed by KeyStart and KeyEnds
	Data  string
	Since float64 // when its oldest request began to wait
	Done  chan struct{}

	// Once Done is closed:
	Values []float64 // the script's reply, or nil if there is none
	Again  bool      // it did not run, and its requests may try on their own

	gate     chan struct{} // see Route
	sentAt   float64
	finished bool
	prelude  string // ASKING, if the call has been redirected with ASK
	script   string // Client.evalSHA, or after NOSCRIPT Client.eval
	asked    bool   // the reply to ASKING has come
	hops     int
}

// Route is what a caller needs to know to make good batches.
type Route struct {
	// Gate is set if the reply should be quick, so that waiting for it before the next batch costs less
	// than it saves. It is closed when the reply comes or turns out to be slow.
	Gate chan struct{}
	// Lanes has an equal number, below TagCount, for tags on one server. It is nil unless Redis is a Cluster.
	Lanes []int
	// Version grows when Lanes changes.
	Version int
}

// Send starts calls that are meant for one server. Each is done within the timeout, whatever happens.
func Send(c *Client, calls []*Call) (route *Route) {
	route = new(Route)
	defer rescue(c, calls)
	s, accepted := accept(c, calls, route)
	if len(accepted) > 0 {
		write(c, s, accepted)
	}
	return route
}

func rescue(c *Client, calls []*Call) {
	if guard.Caught(recover()) {
		c.mu.Lock()
		defer c.mu.Unlock()
		finishAll(calls)
	}
}

// accept picks the server, and gives back calls made under a topology that has since changed.
func accept(c *Client, calls []*Call, route *Route) (*server, []*Call) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.used = true
	route.Lanes = c.lanes
	route.Version = c.lanesVersion
	s := c.shards[0]
	if len(c.lanes) > 0 || len(calls) > 1 || calls[0].Tag != NoTag {
		s, calls = acceptTagged(c, calls)
	}
	if s.down {
		finishAll(calls)
		return s, nil
	}
	if len(calls) > 0 && calls[0].Since < s.nearUntil {
		route.Gate = make(chan struct{})
		calls[len(calls)-1].gate = route.Gate
	}
	return s, calls
}

// finish wakes whoever waits for a call. The caller holds Client.mu.
func finish(call *Call) {
	if !call.finished {
		call.finished = true
		close(call.Done)
		if call.gate != nil {
			close(call.gate)
		}
	}
}

func finishAll(calls []*Call) {
	for _, call := range calls {
		finish(call)
	}
}

// giveBack ends calls that have not run.
func giveBack(calls ...*Call) {
	for _, call := range calls {
		if !call.finished {
			call.Again = true
			finish(call)
		}
	}
}

// watch enforces the timeout for as long as a server has calls. One goroutine costs less than a timer for each.
func watch(c *Client, s *server) {
	for idle := false; !idle; {
		time.Sleep(c.settings.Timeout / checksPerTimeout)
		idle = expire(c, s)
	}
}

// expire ends overdue calls, and reports whether the server has gone idle.
func expire(c *Client, s *server) bool {
	defer guard.Survive()
	c.mu.Lock()
	defer c.mu.Unlock()
	calls := append([]*Call(nil), s.parked...)
	for _, l := range s.links {
		calls = append(calls, l.pending...)
	}
	// What would be overdue by the next check ends now.
	now := clock.Now()
	cutoff := now - c.timeout*(checksPerTimeout-1)/checksPerTimeout
	for _, call := range calls {
		if call.gate != nil && !call.finished && now-call.sentAt > c.timeout/checksPerTimeout/2 {
			close(call.gate)
			call.gate = nil
			s.nearUntil = 0
		}
		// The server is blamed only for the time that it has had.
		if call.sentAt <= cutoff {
			markDown(c, s, errTimeout)
			break
		}
		if call.Since <= cutoff && !call.finished {
			finish(call)
			s.stats.Errors++
		}
	}
	s.watched = len(calls) > 0 || s.written
	s.written = false
	return !s.watched
}

// Patience returns how long a request that was given back may go on trying.
func Patience(c *Client) float64 {
	return c.timeout * 3 / 4
}
