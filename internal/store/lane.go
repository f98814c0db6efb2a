package store

import (
	"crypto/sha256"
	"encoding/hex"
	"time"

	"github.com/ratelimiter/ratelimiter/internal/clock"
	"github.com/ratelimiter/ratelimiter/internal/guard"
	"github.com/ratelimiter/ratelimiter/internal/redis"
)

const (
	// MaxCharges is the most that one request may have.
	MaxCharges = 40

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
	wake    chan bool   // has a value if waiting has; false ends the lane
	sent    chan *batch // from the stage that sends to the one that settles
}

// batch is the requests in one call of the script.
type batch struct {
	call     *redis.Call
	requests []*Request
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

// sendBatches makes one call for each tag out of all requests that are waiting.
func sendBatches(q *queue, ln *lane, inHand *batch) {
	var (
		open       []*batch // by tag
		batches    []*batch
		calls      []*redis.Call
		b          *batch
		call       *redis.Call
		r          *Request
		c          *Charge
		wire       string
		sum        [sha256.Size]byte
		i, version int
	)
	open = make([]*batch, redis.TagCount+1)
	for <-ln.wake {
		tables <- true
		requests := ln.waiting
		ln.waiting = nil
		<-tables
		inHand.requests = requests

		batches = nil
		calls = nil
		for i = 0; i < len(requests); i++ {
			r = requests[i]
			b = open[r.tag]
			// While a slot is being moved, a call with a single key is the only kind sure to get through.
			if b == nil || r.tries > 0 || len(b.call.Keys) > redis.MaxKeys-MaxCharges {
				b = new(batch)
				b.call = &redis.Call{Tag: r.tag, Since: r.arrived, Done: make(chan struct{})}
				batches = append(batches, b)
				calls = append(calls, b.call)
				if r.tries == 0 {
					open[r.tag] = b
				}
			}
			b.requests = append(b.requests, r)
			call = b.call
			c = r.First
			for c != nil {
				sum = sha256.Sum256([]byte(c.Plan.scope + c.Key))
				call.Keys = append(call.Keys, r.Store.KeyHead+hex.EncodeToString(sum[:digestBytes]))
				if c.lease != 0 {
					wire = encodePlan(c.Plan, c.Next == nil, c.lease, c.voidAt)
				} else if c.Next == nil {
					wire = c.Plan.wireLast
				} else {
					wire = c.Plan.wire
				}
				call.Data = append(call.Data, wire)
				c = c.Next
			}
		}

		route := redis.Send(q.client, calls)
		if route.Version != version {
			version = route.Version
			tables <- true
			q.laneOf = route.Lanes
			<-tables
		}
		for i = 0; i < len(batches); i++ {
			b = batches[i]
			open[b.call.Tag] = nil
			ln.sent <- b
		}
		if route.Near {
			<-b.call.Done
		}
	}
	close(ln.sent)
}

// settleBatches waits for each call in turn, and passes its requests on.
func settleBatches(_ *queue, ln *lane, inHand *batch) {
	var (
		values            []float64
		requests, notable []*Request
		r                 *Request
		c                 *Charge
		isNotable         bool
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
			c = r.First
			for c != nil {
				c.granted = values[at]
				c.Left = values[at+1]
				c.Retry = values[at+2]
				c.Reset = values[at+3]
				at += redis.ValuesPerKey
				c.Refused = false
				if c.Retry > 0 {
					isNotable = true
					c.Refused = c.granted == 0
					if c.Refused && !c.Plan.DryRun {
						r.Verdict = Refused
					}
				} else if c.Left < c.Plan.half {
					isNotable = true
				}
				c = c.Next
			}
			if isNotable && !r.returning {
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
