package store

import (
	"crypto/sha256"
	"encoding/base64"
	"runtime"
	"strings"
	"time"

	"github.com/ratelimiter/ratelimiter/internal/clock"
	"github.com/ratelimiter/ratelimiter/internal/guard"
	"github.com/ratelimiter/ratelimiter/internal/redis"
)

const (
	batchesInFlight = 1024

	retryPause = 5 * time.Millisecond
)

// queue holds the requests of all middlewares that wait for one Redis deployment.
type queue struct {
	client *redis.Client
	lanes  []*lane
	laneOf []int // by tag; nil unless Redis is known to be a Cluster
}

// lane makes the batches for one server, so that a slow one holds up no other.
type lane struct {
	waiting []*Request
	charges int         // of those
	mixed   bool        // they may not all go in one call
	wake    chan bool   // has a value if waiting has; false ends the lane
	sent    chan *batch // from the stage that sends to the one that settles
}

// batch is the requests in one call of the script.
type batch struct {
	call     *redis.Call
	requests []*Request
	charges  int
}

var queues = map[*redis.Client]*queue{}

func addQueue(client *redis.Client) *queue {
	q := &queue{client: client, lanes: make([]*lane, redis.TagCount)}
	queues[client] = q
	return q
}

func addLane(q *queue, index int) *lane {
	ln := &lane{wake: make(chan bool, 1), sent: make(chan *batch, batchesInFlight)}
	q.lanes[index] = ln
	go runLaneStage(sendBatches, q, ln)
	go runLaneStage(settleBatches, q, ln)
	return ln
}

// DropIdleLanes ends the goroutines that served clients which have been released.
func DropIdleLanes() {
	lock()
	defer unlock()
	for client, q := range queues {
		if !redis.Released(client) {
			continue
		}
		delete(queues, client)
		for _, ln := range q.lanes {
			if ln != nil {
				close(ln.wake)
			}
		}
	}
}

// runLaneStage starts a stage again after a panic, which costs the requests in hand a fallback.
func runLaneStage(stage func(*queue, *lane, *batch), q *queue, ln *lane) {
	for {
		inHand := new(batch)
		attemptLaneStage(stage, q, ln, inHand)
		if len(inHand.requests) == 0 {
			return
		}
		fallBack(inHand.requests)
	}
}

func attemptLaneStage(stage func(*queue, *lane, *batch), q *queue, ln *lane, inHand *batch) {
	defer guard.Survive()
	stage(q, ln, inHand)
	inHand.requests = nil
}

// sendBatches sends all requests that are waiting.
func sendBatches(q *queue, ln *lane, inHand *batch) {
	var (
		batches          []*batch
		calls            []*redis.Call
		b                *batch
		r                *Request
		c                *Charge
		plan             *Plan
		crowded          bool
		start, end       string
		sum              [sha256.Size]byte
		i, k, n, version int
	)
	keys := make([]string, redis.MaxKeys)
	data := make([]string, redis.MaxKeys)
	for <-ln.wake {
		// Where the last batch had company, more requests are probably nearly here.
		if crowded {
			runtime.Gosched()
			runtime.Gosched()
		}
		tables <- true
		requests := ln.waiting
		mixed := ln.mixed || ln.charges > redis.MaxKeys
		ln.waiting = nil
		ln.mixed = false
		ln.charges = 0
		<-tables
		inHand.requests = requests
		crowded = len(requests) > 1

		if mixed {
			batches = divide(requests)
		} else {
			batches = []*batch{{requests: requests}}
		}
		calls = nil
		for k = 0; k < len(batches); k++ {
			b = batches[k]
			requests = b.requests
			tag := requests[0].tag
			end = redis.KeyEnds[tag]
			n = 0
			for i = 0; i < len(requests); i++ {
				r = requests[i]
				start = r.Store.keyStart
				if tag != redis.NoTag {
					start = r.Store.taggedKeyStart
				}
				c = r.First
				for c != nil {
					plan = c.Plan
					sum = sha256.Sum256([]byte(plan.scope + c.Key))
					keys[n] = start + base64.StdEncoding.EncodeToString(sum[:digestBytes])
					if c.lease != 0 {
						data[n] = encodePlan(plan, c.Next == nil, c.lease, c.voidAt)
					} else if c.Next == nil {
						data[n] = plan.wireLast
					} else {
						data[n] = plan.wire
					}
					n++
					c = c.Next
				}
			}
			b.call = &redis.Call{Tag: tag, Count: n, Since: requests[0].arrived, Done: make(chan struct{})}
			b.call.Keys = strings.Join(keys[:n], end) + end
			b.call.Data = strings.Join(data[:n], "")
			calls = append(calls, b.call)
		}

		route := redis.Send(q.client, calls)
		if route.Version != version {
			version = route.Version
			tables <- true
			q.laneOf = route.Lanes
			<-tables
		}
		for k = 0; k < len(batches); k++ {
			b = batches[k]
			ln.sent <- b
		}
		if route.Near {
			<-b.call.Done
		}
	}
	close(ln.sent)
}

// divide makes a batch for each tag, or more if it would be too long.
func divide(requests []*Request) []*batch {
	var batches []*batch
	open := make([]*batch, redis.NoTag+1)
	for _, r := range requests {
		b := open[r.tag]
		// While a slot is being moved, a call with a single key is the only kind sure to get through.
		if b == nil || r.tries > 0 || b.charges+r.Charges > redis.MaxKeys {
			b = new(batch)
			batches = append(batches, b)
			if r.tries == 0 {
				open[r.tag] = b
			}
		}
		b.requests = append(b.requests, r)
		b.charges += r.Charges
	}
	return batches
}

// settleBatches waits for each call in turn, and passes its requests on.
func settleBatches(_ *queue, ln *lane, inHand *batch) {
	var (
		values            []float64
		requests, notable []*Request
		r                 *Request
		c                 *Charge
		isNotable, busy   bool
		i, at             int
	)
	for {
		b := <-ln.sent
		if b == nil {
			return
		}
		<-b.call.Done
		values = b.call.Values
		if len(values) == 0 {
			passOnUnanswered(b)
			continue
		}
		requests = b.requests
		inHand.requests = requests
		notable = nil
		at = 1
		for i = 0; i < len(requests); i++ {
			r = requests[i]
			r.Verdict = Allowed
			isNotable = r.hot
			busy = true
			c = r.First
			for c != nil {
				c.Left = values[at+1]
				c.Retry = values[at+2]
				c.Reset = values[at+3]
				c.Refused = false
				if c.Retry > 0 {
					isNotable = true
					c.Refused = values[at] == 0
					if c.Refused && !c.Plan.DryRun {
						r.Verdict = Refused
					}
				} else if c.Left < c.Plan.half {
					isNotable = true
				}
				if c.Retry == busyMark {
					c.Retry = 0
				} else {
					busy = false
				}
				c.granted = values[at]
				at += redis.ValuesPerKey
				c = c.Next
			}
			if (isNotable || busy) && !r.returning {
				r.hot = r.hot || busy
				notable = append(notable, r)
			}
		}
		if len(notable) > 0 {
			learn(notable, values[0])
		}
		for i = 0; i < len(requests); i++ {
			if !requests[i].returning {
				Decided <- requests[i]
			}
		}
	}
}

func passOnUnanswered(b *batch) {
	if !b.call.Again {
		fallBack(b.requests)
		return
	}
	for _, r := range b.requests {
		go retry(r)
	}
}

// retry repeats a request whose call did not run.
func retry(r *Request) {
	pause := time.Duration(r.tries) * retryPause
	r.tries++
	if clock.Duration(r.arrived+redis.Patience(r.Store.Redis)-clock.Now()) < pause {
		redis.ReportMoving(r.Store.Redis, r.tag)
		fallBack([]*Request{r})
		return
	}
	time.Sleep(pause)
	toRecall <- r
}

func fallBack(requests []*Request) {
	for _, r := range requests {
		if !r.returning {
			r.fellBack = true
			toMemory <- r
		}
	}
}
