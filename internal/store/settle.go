package store

import (
	"time"

	"github.com/ratelimiter/ratelimiter/internal/clock"
	"github.com/ratelimiter/ratelimiter/internal/guard"
	"github.com/ratelimiter/ratelimiter/internal/redis"
)

const retryPause = 5 * time.Millisecond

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
		inHand.requests = b.requests
		<-b.call.Done
		values = b.call.Values
		if len(values) == 0 {
			passOnUnanswered(b)
			continue
		}
		requests = b.requests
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
	defer guard.Survive()
	pause := time.Duration(r.tries) * retryPause
	r.tries++
	// While a slot is being moved, a call with a single key is the only kind sure to get through.
	r.alone = true
	if clock.Duration(r.since+redis.Patience(r.Store.Redis)-clock.Now()) < pause {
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
