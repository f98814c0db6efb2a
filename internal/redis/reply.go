package redis

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/ratelimiter/ratelimiter/internal/guard"
)

// More redirections than this mean that the nodes of a Cluster disagree for the moment.
const maxHops = 5

var (
	errShape   = errors.New("not the reply of the script")
	errUnasked = errors.New("a reply that nothing asked for")
	errReader  = errors.New("its reader stopped")
)

// read hands each reply on a connection to its batch, until the connection ends.
func read(c *Client, s *server, l *link) {
	defer guard.Survive()
	defer lose(c, s, l, errReader)
	for {
		reply, err := l.conn.Receive()
		if err != nil && l.conn.Err() != nil {
			lose(c, s, l, err)
			return
		}
		if !deliver(c, s, l, reply, err) {
			return
		}
	}
}

// deliver reports whether the connection is still of use.
func deliver(c *Client, s *server, l *link, reply interface{}, err error) bool {
	raw, _ := reply.([]byte)
	values := make([]float64, len(raw)/8)
	if err == nil && len(values) > 0 {
		err = binary.Read(bytes.NewReader(raw), binary.LittleEndian, values)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(l.pending) == 0 {
		if !l.closed {
			reportError(c, s, "broke the protocol", errUnasked)
		}
		return false
	}
	b := l.pending[0]
	if b.asking && !b.asked {
		b.asked = true
		return true
	}
	l.pending = l.pending[1:]
	if err != nil || b.finished || len(raw) != 8*(1+ValuesPerKey*len(b.keys)) {
		handleRefusal(c, s, l, b, err)
	} else {
		b.Values = values
		b.Elapsed = time.Since(b.started)
		finish(b)
		observe(s.stats, b.Elapsed)
	}
	return !s.retired || len(l.pending) > 0
}

// handleRefusal acts on any reply but the script's own. The caller holds Client.mu.
func handleRefusal(c *Client, s *server, l *link, b *Batch, err error) {
	if b.finished {
		return
	}
	if err == nil {
		reportError(c, s, "gave an unexpected reply", errShape)
		finish(b)
		closeLink(s, l) // later replies might be out of step
		return
	}
	code := errorCode(err)
	switch {
	case code == "NOSCRIPT" && !b.bySource:
		b.bySource = true
		resend(c, s, b)
	case c.cluster && isRedirection(code):
		redirect(c, s, b, err)
	case isUnassigned(err):
		c.stale = true
		finish(b)
		reportError(c, s, "could not decide", err)
	case code == "CROSSSLOT" || isRedirection(code):
		c.stale = true
		finish(b)
		markDown(c, s, fmt.Errorf("%w (a Cluster is detected with CLUSTER SLOTS, which must be allowed)", err))
	default:
		finish(b)
		markDown(c, s, err)
	}
}

func errorCode(err error) string {
	code, _, _ := strings.Cut(err.Error(), " ")
	return code
}

// resend repeats a batch that Redis has said it did not run.
func resend(c *Client, s *server, b *Batch) {
	b.hops++
	b.asked = false
	b.timer.Stop()
	arm(c, s, b)
	go send(c, s, []*Batch{b})
}
