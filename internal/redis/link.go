package redis

import (
	"io"
	"net"
	"strconv"

	redigo "github.com/gomodule/redigo/redis"

	"github.com/ratelimiter/ratelimiter/internal/clock"
)

// A server gets a further connection when each has this many calls in flight.
const busyLink = 64

// link is a pipelined connection. A goroutine reads it at all times, so a
// connection that Redis closes is dropped before a call is written to it. That
// matters because a call that may have run is never sent again.
type link struct {
	conn   redigo.Conn
	stream net.Conn // calls are written here, already encoded
	socket net.Conn // beneath any TLS, so that closing never blocks

	pending   []*Call // in the order written; Client.mu guards this and the rest
	closed    bool
	idleTicks int
}

// write sends calls on a connection, or has them wait for one.
func write(c *Client, s *server, calls []*Call) {
	s.writing.Lock()
	defer s.writing.Unlock()
	l, commands := enter(c, s, calls)
	if l == nil {
		return
	}
	if _, err := io.WriteString(l.stream, commands); err != nil {
		lose(c, s, l, err)
	}
}

// writeLater is write as a goroutine.
func writeLater(c *Client, s *server, calls []*Call) {
	defer rescue(c, calls)
	write(c, s, calls)
}

// enter notes on a connection which replies are to come, and returns the commands for them.
func enter(c *Client, s *server, calls []*Call) (*link, string) {
	now := clock.Now()
	c.mu.Lock()
	defer c.mu.Unlock()
	s.written = true
	if !s.watched {
		s.watched = true
		go watch(c, s)
	}
	if s.retired || len(s.links) == 0 {
		park(c, s, calls, now)
		return nil, ""
	}
	l := s.links[0]
	if len(l.pending) >= busyLink {
		l = leastBusy(c, s)
	}
	commands := ""
	for _, call := range calls {
		if !call.finished {
			if call.script == "" {
				call.script = c.evalSHA
			}
			call.sentAt = now
			l.pending = append(l.pending, call)
			commands += call.prelude + callHeads[call.Count] + call.script + keyCounts[call.Count] + call.Keys +
				"$" + strconv.Itoa(len(call.Data)) + "\r\n" + call.Data + "\r\n"
		}
	}
	return l, commands
}

func park(c *Client, s *server, calls []*Call, now float64) {
	if s.retired {
		giveBack(calls...)
		return
	}
	if s.down {
		finishAll(calls)
		return
	}
	for _, call := range calls {
		call.sentAt = now
	}
	s.parked = append(s.parked, calls...)
	wake(c)
	if c.located && s.dialing == 0 {
		startConnect(c, s)
	}
}

func leastBusy(c *Client, s *server) *link {
	best := s.links[0]
	for _, l := range s.links {
		if len(l.pending) < len(best.pending) {
			best = l
		}
	}
	best.idleTicks = 0
	if len(best.pending) >= busyLink && s.dialing == 0 && len(s.links) < c.settings.PoolSize {
		startConnect(c, s)
	}
	return best
}

// lose drops a broken connection. Whether the server is down shows when it is dialled again.
func lose(c *Client, s *server, l *link, cause error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(l.pending) > 0 {
		reportError(c, s, "lost a connection with calls in flight", cause)
	}
	closeLink(s, l)
}

func closeLink(s *server, l *link) {
	if l.closed {
		return
	}
	l.closed = true
	finishAll(l.pending)
	l.pending = nil
	_ = l.socket.Close()
	var others []*link
	for _, other := range s.links {
		if other != l {
			others = append(others, other)
		}
	}
	s.links = others
}
