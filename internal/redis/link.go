package redis

import (
	"io"
	"net"
	"strconv"
	"strings"
	"sync"

	redigo "github.com/gomodule/redigo/redis"

	"github.com/ratelimiter/ratelimiter/internal/guard"
)

// A server gets a further connection when each has this many calls in flight.
const busyLink = 64

// link is a pipelined connection. A goroutine reads it at all times, so a
// connection that Redis closes is dropped before a batch is written to it. That
// matters because a batch that may have run is never sent again.
type link struct {
	conn    redigo.Conn
	stream  net.Conn // batches are written here whole: redigo's encoder costs several calls per argument
	socket  net.Conn // beneath any TLS, so that closing never blocks
	writing sync.Mutex

	pending   []*Batch // in the order written; Client.mu guards this and the rest
	closed    bool
	idleTicks int
}

var (
	askingCommand = "*1\r\n" + bulk("ASKING")
	keyHeads      = bulkHeads(MaxKeyLength + len("{tag}"))
)

// MaxKeyLength is the longest key that Run takes.
const MaxKeyLength = 256

func bulk(text string) string {
	return "$" + strconv.Itoa(len(text)) + "\r\n" + text + "\r\n"
}

func bulkHeads(longest int) []string {
	heads := make([]string, longest+1)
	for length := range heads {
		heads[length] = "$" + strconv.Itoa(length) + "\r\n"
	}
	return heads
}

func encode(c *Client, b *Batch) string {
	parts := make([]string, len(b.keys))
	tagLength := len(b.tag)
	for i, key := range b.keys {
		parts[i] = keyHeads[len(key)+tagLength] + key
	}
	end := b.tag + "\r\n"
	call := c.evalSHA
	if b.bySource {
		call = c.eval
	}
	return "*" + strconv.Itoa(len(parts)+4) + "\r\n" + call + bulk(strconv.Itoa(len(parts))) +
		strings.Join(parts, end) + end + bulk(strings.Join(b.data, ""))
}

// send writes sealed batches to a server.
func send(c *Client, s *server, batches []*Batch) {
	defer guard.Survive()
	l := lockedLinkFor(c, s, batches)
	if l != nil {
		write(c, s, l, batches)
	}
}

func lockedLinkFor(c *Client, s *server, batches []*Batch) *link {
	c.mu.Lock()
	defer c.mu.Unlock()
	l := linkFor(c, s, batches)
	return l
}

// linkFor picks a connection. If there is none, it takes care of the batches and returns nil.
func linkFor(c *Client, s *server, batches []*Batch) *link {
	if s.retired || len(s.links) == 0 {
		park(c, s, batches)
		return nil
	}
	l := s.links[0]
	if len(l.pending) >= busyLink {
		l = leastBusy(c, s)
	}
	return l
}

func park(c *Client, s *server, batches []*Batch) {
	if s.retired {
		giveBack(batches)
		return
	}
	if s.down {
		finishAll(batches)
		return
	}
	s.parked = append(s.parked, batches...)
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

func write(c *Client, s *server, l *link, batches []*Batch) {
	commands := ""
	for _, b := range batches {
		if b.asking {
			commands += askingCommand
		}
		commands += encode(c, b)
	}
	l.writing.Lock()
	defer l.writing.Unlock()
	if !expect(c, l, batches) {
		return
	}
	if _, err := io.WriteString(l.stream, commands); err != nil {
		lose(c, s, l, err)
	}
}

// expect notes which replies are to come.
func expect(c *Client, l *link, batches []*Batch) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if l.closed {
		giveBack(batches)
		return false
	}
	l.pending = append(l.pending, batches...)
	return true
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

func finishAll(batches []*Batch) {
	for _, b := range batches {
		finish(b)
	}
}
