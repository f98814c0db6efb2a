package store

import (
	"math"

	"github.com/ratelimiter/ratelimiter/internal/clock"
)

// decideInMemory is the stage for stores without Redis, and for requests that Redis did not answer.
func decideInMemory(h *hand) {
	var (
		s      *Store
		c      *Charge
		e      *entry
		now    float64
		allFit bool
		run    int
		empty  Bucket
	)
	for {
		r := <-toMemory
		if run == 0 { // as in recall
			run = len(toMemory) + 1
			tables <- true
			now = clock.Now()
		}
		h.request = r
		s = r.Store
		if s.Clock != nil {
			now = s.Clock()
		}
		r.Verdict = Allowed
		allFit = true
		c = r.First
		if r.fellBack {
			s.Table.fallbacks++
			if !s.Fallback {
				r.Verdict = Unavailable
				c = nil
			}
		}

		for c != nil {
			c.id = c.Plan.scopeID + c.Key
			if len(c.id) > maxIDLength {
				c.id = shorten(c.id)
			}
			e = s.Table.entries[c.id]
			if e == nil || e.fullAt <= now {
				c.Bucket = empty
			} else {
				if e.view != nil {
					inherit(s, e)
				}
				c.Bucket = e.bucket
			}
			c.entry = e
			c.Refused = !s.Algorithms[c.Plan.Algorithm].Step(c, now, c.Plan.Cost)
			if c.Refused {
				allFit = false
				if !c.Plan.DryRun {
					r.Verdict = Refused
				}
				if e != nil {
					protect(s.Table, e, now+c.Retry)
				}
			}
			c = c.Next
		}

		c = r.First
		for c != nil && r.Verdict != Unavailable {
			if allFit || r.Verdict == Allowed && !c.Plan.DryRun {
				e = c.entry
				if e == nil || e.id == "" {
					e = obtain(s.Table, c.id, now)
				}
				c.Stamp = now
				e.bucket = c.Bucket
				e.view = nil
				e.fullAt = now + c.Reset
				if c.Reset < c.Plan.Keep {
					e.fullAt = now + c.Plan.Keep
				}
			} else if !c.Refused {
				uncharge(s, c, now)
			}
			c = c.Next
		}
		Decided <- r
		if run--; run == 0 {
			<-tables
		}
	}
}

// uncharge redoes the figures of a bucket that had room for a request which another one refused.
func uncharge(s *Store, c *Charge, now float64) {
	var bucket Bucket
	if c.entry != nil && c.entry.fullAt > now {
		bucket = c.entry.bucket
	}
	c.Bucket = bucket
	s.Algorithms[c.Plan.Algorithm].Step(c, now, 0)
}

// inherit carries on from what Redis last said of a bucket, so that an outage grants no fresh burst.
func inherit(s *Store, e *entry) {
	v := e.view
	c := new(Charge)
	c.Plan = v.plan
	s.Algorithms[v.plan.Algorithm].Step(c, v.heardAt, math.Min(v.plan.Burst, v.plan.Burst-v.left))
	c.Stamp = v.heardAt
	e.bucket = c.Bucket
	e.view = nil
}
