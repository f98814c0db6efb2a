package redis

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"

	"github.com/ratelimiter/ratelimiter/internal/guard"
)

// More redirections than this mean that the nodes of a Cluster disagree for the moment.
const maxHops = 5

var (
	errShape   = errors.New("not the reply of the script")
	errUnasked = errors.New("a reply that nothing asked for")
	errReader  = errors.New("its reader stopped")
)

// read hands each reply on a connection to its call, until the connection ends.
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
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(l.pending) == 0 {
		return handleUnasked(c, s, l)
	}
	call := l.pending[0]
	count := 1 + ValuesPerKey*call.Count
	if len(raw) != 8*count || call.finished {
		handleOther(c, s, l, err)
	} else {
		call.Values = make([]float64, count)
		_ = binary.Read(bytes.NewReader(raw), binary.LittleEndian, call.Values)
		observe(s, call.sentAt)
		l.pending = l.pending[1:]
		finish(call)
	}
	return !s.retired || len(l.pending) > 0
}

// handleUnasked meets what Redis says before it closes a connection, or a surplus reply.
func handleUnasked(c *Client, s *server, l *link) bool {
	if !l.closed {
		reportError(c, s, "broke the protocol", errUnasked)
	}
	return false
}

// handleOther acts on any reply but the script's own. The caller holds Client.mu.
func handleOther(c *Client, s *server, l *link, err error) {
	call := l.pending[0]
	if call.prelude != "" && !call.asked {
		call.asked = true
		return
	}
	switch {
	case call.finished:
	case err == nil:
		reportError(c, s, "gave an unexpected reply", errShape)
		closeLink(s, l) // later replies might be out of step
	default:
		handleError(c, s, call, err)
	}
	if !l.closed {
		l.pending = l.pending[1:]
	}
}

func handleError(c *Client, s *server, call *Call, err error) {
	code := errorCode(err)
	switch {
	case code == "NOSCRIPT" && call.script != c.eval:
		call.script = c.eval
		resend(c, s, call)
	case c.lanes != nil && isRedirection(code):
		redirect(c, s, call, err)
	case isUnassigned(err):
		c.stale = true
		finish(call)
		reportError(c, s, "could not decide", err)
	case code == "CROSSSLOT" || isRedirection(code):
		c.stale = true
		markDown(c, s, fmt.Errorf("%w (a Cluster is detected with CLUSTER SLOTS, which must be allowed)", err))
	default:
		markDown(c, s, err)
	}
}

func errorCode(err error) string {
	code, _, _ := strings.Cut(err.Error(), " ")
	return code
}

// resend repeats a call that Redis has said it did not run.
func resend(c *Client, s *server, call *Call) {
	call.hops++
	call.asked = false
	go writeLater(c, s, []*Call{call})
}
