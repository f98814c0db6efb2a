package store

import (
	"crypto/sha256"
	"encoding/hex"
	"runtime"
	"time"

	"github.com/ratelimiter/ratelimiter/internal/clock"
	"github.com/ratelimiter/ratelimiter/internal/guard"
	"github.com/ratelimiter/ratelimiter/internal/redis"
)

const (
	// MaxCharges is the most that one request may have.
	MaxCharges = 40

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
	running bool
}

// batch is the requests in one call of the script.
type batch struct {
	call     *redis.Call
	requests []*Request
	passedOn int // how many of them have gone to the next stage
}

var queues = map[*redis.Client]*queue{}

func addQueue(client *redis.Client) *queue {
	for other := range queues {
		if redis.Released(other) {
			delete(queues, other)
		}
	}
	q := &queue{client: client}
	for len(q.lanes) < redis.TagCount {
		q.lanes = append(q.lanes, new(lane))
	}
	queues[client] = q
	return q
}

// runLane sends batches until no request is waiting.
func runLane(q *queue, ln *lane) {
	var laneOf []int
	for sent := false; ; sent = true {
		// Requests that are on their way may still join. Sleeping for more would slow a lone client.
		runtime.Gosched()
		tables <- true
		if sent {
			q.laneOf = laneOf
		}
		requests := ln.waiting
		ln.waiting = nil
		ln.running = len(requests) > 0
		<-tables
		if len(requests) == 0 {
			return
		}
		laneOf = exchange(q.client, requests)
	}
}

// exchange sends requests and returns the lanes that the client now suggests.
func exchange(client *redis.Client, requests []*Request) []int {
	batches, calls := makeBatches(requests)
	if len(calls) == 0 {
		return nil
	}
	route := redis.Send(client, calls)
	if route.Near {
		settle(batches)
	} else {
		go settle(batches)
	}
	return route.Lanes
}

// makeBatches makes one batch for each tag, or more if it is long.
func makeBatches(requests []*Request) (batches []*batch, calls []*redis.Call) {
	defer rescueRequests(requests)
	var (
		made []*batch
		open = map[int]*batch{}
		b    *batch
		c    *Charge
		sum  [sha256.Size]byte
	)
	var madeCalls []*redis.Call
	for _, r := range requests {
		b = open[r.tag]
		// While a slot is being moved, a call with a single key is the only kind sure to get through.
		if b == nil || r.tries > 0 || len(b.call.Keys) > redis.MaxKeys-MaxCharges {
			b = new(batch)
			b.call = &redis.Call{Tag: r.tag, Since: r.arrived, Done: make(chan struct{})}
			made = append(made, b)
			madeCalls = append(madeCalls, b.call)
			if r.tries == 0 {
				open[r.tag] = b
			}
		}
		b.requests = append(b.requests, r)
		c = r.First
		for c != nil {
			sum = sha256.Sum256([]byte(c.Plan.scope + c.Key))
			b.call.Keys = append(b.call.Keys, r.Store.KeyHead+hex.EncodeToString(sum[:digestBytes]))
			switch {
			case c.lease != 0:
				b.call.Data = append(b.call.Data, encodePlan(c.Plan, c.Next == nil, c.lease, c.voidAt))
			case c.Next == nil:
				b.call.Data = append(b.call.Data, c.Plan.wireLast)
			default:
				b.call.Data = append(b.call.Data, c.Plan.wire)
			}
			c = c.Next
		}
	}
	return made, madeCalls
}

// settle waits for the calls and passes their requests on.
func settle(batches []*batch) {
	defer rescueBatches(batches)
	var (
		c       *Charge
		notable bool
	)
	for _, b := range batches {
		<-b.call.Done
		values := b.call.Values
		if len(values) == 0 {
			passOnUnanswered(b)
			continue
		}
		var notables []*Request
		at := 1
		for _, r := range b.requests {
			r.Verdict = Allowed
			notable = r.hot
			c = r.First
			for c != nil {
				c.granted = values[at]
				c.Left = values[at+1]
				c.Retry = values[at+2]
				c.Reset = values[at+3]
				at += redis.ValuesPerKey
				c.Refused = c.granted == 0 && c.Retry > 0
				if c.Refused && !c.Plan.DryRun {
					r.Verdict = Refused
				}
				if c.Retry > 0 || c.Left < c.Plan.half {
					notable = true
				}
				c = c.Next
			}
			if notable && !r.returning {
				notables = append(notables, r)
			}
		}
		if len(notables) > 0 {
			learn(notables, values[0])
		}
		b.passedOn = len(b.requests)
		for _, r := range b.requests {
			if !r.returning {
				Decided <- r
			}
		}
	}
}

func passOnUnanswered(b *batch) {
	b.passedOn = len(b.requests)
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

func rescueRequests(requests []*Request) {
	if guard.Caught(recover()) {
		fallBack(requests)
	}
}

func rescueBatches(batches []*batch) {
	if guard.Caught(recover()) {
		for _, b := range batches {
			fallBack(b.requests[b.passedOn:])
		}
	}
}
