package redis

import (
	"errors"
	"runtime"
	"time"

	"github.com/ratelimiter/ratelimiter/internal/guard"
)

// ValuesPerKey is how many numbers the script returns for each key.
const ValuesPerKey = 4

const (
	// Keeps a call short for Redis, and its reply within what Lua can unpack.
	maxBatchKeys = 256
	retryPause   = 5 * time.Millisecond
)

var (
	errTimeout = errors.New("no answer within redis.timeout")
	errMoving  = errors.New("its keys are being moved")
)

// Batch is one call of the script, shared by requests that arrived together.
type Batch struct {
	Values  []float64     // the script's reply, or nil if there is none
	Elapsed time.Duration // from the first request to the end

	keys   []string
	data   []string
	tag    string
	sealed bool // takes no more requests

	bySource bool // sent with EVAL
	asking   bool // sent after ASKING
	asked    bool // the reply to ASKING has come
	hops     int

	started  time.Time
	timer    *time.Timer
	done     chan struct{}
	finished bool
	again    bool // it did not run, and its requests may try on their own
}

// Run has the script run on keys, together with whatever else is waiting. Keys
// of one group always live on the same server. It returns the batch and where
// in its Values those of the first key begin, or nil if Redis gave no answer.
func Run(c *Client, keys []string, data, group string) (*Batch, int) {
	b, at, leads := join(c, keys, data, group)
	if b == nil {
		return nil, 0
	}
	if leads != nil {
		flush(c, leads)
	}
	<-b.done
	if b.Values == nil {
		return retryAlone(c, b, keys, data, group), 1
	}
	return b, 1 + at*ValuesPerKey
}

// join adds a request to its shard's open batch. The first request for a server
// gets that server back, and must flush it.
func join(c *Client, keys []string, data, group string) (b *Batch, at int, leads *server) {
	c.mu.Lock()
	defer c.mu.Unlock()
	sh := c.shards[0]
	if c.cluster {
		sh = c.shards[tagOf(group)]
	}
	b = sh.batch
	if b == nil || b.sealed {
		b, leads = openBatch(c, sh)
		if b == nil {
			return
		}
	}
	at = len(b.keys)
	b.keys = append(b.keys, keys...)
	b.data = append(b.data, data)
	b.sealed = at >= maxBatchKeys
	return
}

func openBatch(c *Client, sh *shard) (*Batch, *server) {
	c.used = true
	s := sh.server
	if s.down {
		return nil, nil
	}
	b := newBatch(c, s, sh.tag, time.Now())
	sh.batch = b
	s.open = append(s.open, b)
	if len(s.open) > 1 {
		return b, nil
	}
	return b, s
}

func newBatch(c *Client, s *server, tag string, started time.Time) *Batch {
	b := new(Batch)
	b.tag = tag
	b.started = started
	b.done = make(chan struct{})
	arm(c, s, b)
	return b
}

// arm starts the timer that ends a batch whatever else goes wrong, and blames s if it has to.
func arm(c *Client, s *server, b *Batch) {
	b.timer = time.AfterFunc(c.timeout-time.Since(b.started), func() { expire(c, s, b) })
}

func expire(c *Client, s *server, b *Batch) {
	defer guard.Survive()
	c.mu.Lock()
	defer c.mu.Unlock()
	if b.finished {
		return
	}
	finish(b)
	markDown(c, s, errTimeout)
}

// finish wakes the requests of a batch. The caller holds Client.mu.
func finish(b *Batch) {
	if b.finished {
		return
	}
	b.finished = true
	b.sealed = true
	b.timer.Stop()
	b.timer = nil // under Yaegi its closure holds the callers' variables, and through them the batch before
	close(b.done)
}

// giveBack ends batches that have not run.
func giveBack(batches []*Batch) {
	for _, b := range batches {
		if !b.finished {
			b.again = true
			finish(b)
		}
	}
}

// flush lets other requests join, then sends the open batches of a server.
func flush(c *Client, s *server) {
	defer guard.Survive()
	runtime.Gosched()
	batches, l := seal(c, s)
	if l != nil {
		write(c, s, l, batches)
	}
}

func seal(c *Client, s *server) ([]*Batch, *link) {
	c.mu.Lock()
	defer c.mu.Unlock()
	batches := s.open
	s.open = nil
	for _, b := range batches {
		b.sealed = true
	}
	l := linkFor(c, s, batches)
	return batches, l
}

// retryAlone repeats one request of a batch that did not run. While a Cluster
// moves a slot, it refuses a call with several keys unless all exist on one side.
// A single key always gets through; stacked limits may have to wait for the move.
func retryAlone(c *Client, b *Batch, keys []string, data, group string) *Batch {
	for pause := time.Duration(0); b.again; pause += retryPause {
		// Stop early enough that the timeout is not blamed on a healthy server.
		if time.Since(b.started)+pause > c.timeout*3/4 {
			giveUp(c, group)
			return nil
		}
		time.Sleep(pause)
		alone, s := openAlone(c, keys, data, group, b.started)
		b = alone
		send(c, s, []*Batch{b})
		<-b.done
	}
	if b.Values == nil {
		return nil
	}
	return b
}

func giveUp(c *Client, group string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	reportError(c, c.shards[tagOf(group)%len(c.shards)].server, "turned a call away until redis.timeout", errMoving)
}

func openAlone(c *Client, keys []string, data, group string, started time.Time) (*Batch, *server) {
	c.mu.Lock()
	defer c.mu.Unlock()
	sh := c.shards[tagOf(group)%len(c.shards)]
	b := newBatch(c, sh.server, sh.tag, started)
	b.keys = keys
	b.data = []string{data}
	return b, sh.server
}
