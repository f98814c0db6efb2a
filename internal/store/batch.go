package store

import (
	"crypto/sha256"
	"encoding/base64"
	"runtime"
	"strings"

	"github.com/ratelimiter/ratelimiter/internal/redis"
)

// batch is the requests in one call of the script.
type batch struct {
	call     *redis.Call
	requests []*Request
	charges  int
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
			b.call = &redis.Call{Tag: tag, Count: n, Since: requests[0].since, Done: make(chan struct{})}
			b.call.Keys = strings.Join(keys[:n], end) + end
			b.call.Data = strings.Join(data[:n], "")
			calls = append(calls, b.call)
		}

		route := redis.Send(q.client, calls)
		if route.Version != version {
			version = route.Version
			reroute(q, route)
		}
		for k = 0; k < len(batches); k++ {
			ln.sent <- batches[k]
		}
		if route.Gate != nil {
			<-route.Gate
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
		if b == nil || r.alone || b.charges+r.Charges > redis.MaxKeys {
			b = new(batch)
			batches = append(batches, b)
			if !r.alone {
				open[r.tag] = b
			}
		}
		b.requests = append(b.requests, r)
		b.charges += r.Charges
	}
	return batches
}
