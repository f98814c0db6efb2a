package store

import (
	"github.com/ratelimiter/ratelimiter/internal/clock"
	"github.com/ratelimiter/ratelimiter/internal/redis"
)

// What Redis said of a bucket is relied on for this long at most, so that a reset shows soon.
const trustFor = clock.Second

// view is what Redis last said of a bucket. Only buckets that are hot or running low have one.
type view struct {
	plan    *Plan
	heardAt float64
	left    float64 // this gateway's lease included
	dueAt   float64 // the next token cannot come before this
	retryAt float64 // and will have come by this
	resetAt float64

	uses, usesSince float64 // requests that went to Redis in this lease period
	lease           *lease
	nextAsk         float64 // no lease is asked for before this
}

// recall is the stage that decides from leases and remembered refusals, and queues the rest for Redis.
func recall(h *hand) {
	var (
		s    *Store
		t    *Table
		c    *Charge
		plan *Plan
		e    *entry
		v    *view
		l    *lease
		q    *queue
		ln   *lane
		id   string
		more bool

		run, index   int
		arrived, now float64

		// Of the request's buckets:
		known       bool // all have a view; otherwise Retry-After could miss the slowest
		covered     bool // all have a lease or a refusal
		hot         bool // all are worth a lease
		spent       bool // some have been paid from a lease
		wouldRefuse bool // some refuse, dry runs included
	)
	for {
		r := <-toRecall
		// One lock and one look at the clock serve all requests that are here by now.
		if run == 0 {
			run = len(toRecall) + 1
			tables <- true
			arrived = clock.Now()
		}
		h.request = r
		s = r.Store
		t = s.Table
		now = arrived
		if s.Clock != nil {
			now = s.Clock()
		}
		known = r.arrived == 0 // otherwise it is a retry or a hand-back, and meant for Redis
		covered = known
		hot = known
		spent = false
		wouldRefuse = false

		c = r.First
		for more = known; more; more = c != nil {
			plan = c.Plan
			id = plan.scopeID + c.Key
			if len(id) > maxIDLength {
				id = shorten(id)
			}
			c.id = id
			e = t.entries[id]
			if e == nil || e.view == nil || e.view.plan != plan || now >= e.view.heardAt+trustFor {
				known = false
				covered = false
				if e != nil && e.view != nil && e.view.plan != plan {
					lapse(e.view, now)
				}
			} else {
				c.entry = e
				v = e.view
				l = v.lease
				if l != nil && l.left > 0 && now < l.until {
					l.left--
					v.left -= plan.Cost
					c.spent = true
					spent = true
				} else if now < v.dueAt {
					c.Refused = true
					c.Retry = v.retryAt - now
					wouldRefuse = true
					if !plan.DryRun {
						r.Verdict = Refused
					}
					if e.refusingUntil == 0 {
						protect(t, e, v.retryAt)
					}
				} else {
					covered = false
					if now >= v.usesSince+leasePeriod {
						v.uses = 0
						v.usesSince = now
					}
					v.uses++
					hot = hot && plan.maxLease > 0 && (v.uses >= hotUses || l != nil && lately(v, now) >= hotUses)
				}
				c.Left = v.left
				c.Reset = v.resetAt - now
			}
			c = c.Next
		}

		if spent && (wouldRefuse || !covered) {
			unspend(r, covered && r.Verdict == Allowed)
		}
		if covered || known && r.Verdict == Refused {
			Decided <- r
		} else {
			if r.arrived == 0 {
				r.arrived = arrived
			}
			if r.since == 0 {
				r.since = arrived
			}
			if known && hot && !wouldRefuse {
				r.hot = true
				planLeases(r, now)
			}
			if q = queues[s.Redis]; q == nil {
				q = addQueue(s.Redis)
			}
			index = 0
			r.tag = redis.NoTag
			if len(q.laneOf) > 0 {
				r.tag = redis.TagOf(s.KeyHead + r.Group)
				index = q.laneOf[r.tag]
			}
			if ln = q.lanes[index]; ln == nil {
				ln = addLane(q, index)
			}
			ln.waiting = append(ln.waiting, r)
			ln.charges += r.Charges
			if r.tag != redis.NoTag || r.alone {
				ln.mixed = true
			}
			if len(ln.waiting) == 1 {
				ln.wake <- true
			}
		}
		if run--; run == 0 {
			<-tables
		}
	}
}

// learn records Redis's answers to requests.
func learn(requests []*Request, redisTime float64) {
	heard := clock.Now()
	lock()
	defer unlock()
	for _, r := range requests {
		s := r.Store
		elapsed := heard - r.arrived
		sent := r.arrived
		if s.Clock != nil {
			sent = s.Clock()
			elapsed = 0
		}
		for c := r.First; c != nil; c = c.Next {
			if r.Verdict == Allowed && !r.hot && c.Retry == 0 && c.Left >= c.Plan.half {
				continue
			}
			e := s.Table.entries[c.id]
			if e == nil {
				e = obtain(s.Table, c.id, sent)
			}
			v := e.view
			if v == nil || v.plan != c.Plan {
				v = replaceView(e, c.Plan, sent)
			}
			if c.lease > 0 {
				acceptLease(r, c, v, sent, elapsed, redisTime)
			}
			v.heardAt = sent
			v.left = c.Left
			if v.lease != nil {
				addLeased(c, v)
			}
			v.dueAt = 0
			if c.Retry > 0 {
				v.dueAt = sent + c.Retry
			}
			v.retryAt = sent + elapsed + c.Retry
			v.resetAt = sent + elapsed + c.Reset
			if elapsed > leaseLife/2 && v.nextAsk < sent+elapsed {
				v.nextAsk = sent + elapsed + leasePeriod // a lease would be half gone on arrival
			}
			e.fullAt = v.resetAt + c.Plan.Keep
			if c.Refused {
				protect(s.Table, e, v.retryAt)
			}
		}
	}
}

func replaceView(e *entry, plan *Plan, now float64) *view {
	v := new(view)
	v.plan = plan
	if e.view != nil {
		lapse(e.view, now)
		v.nextAsk = e.view.nextAsk
	}
	e.view = v
	e.bucket.Past = nil
	return v
}
