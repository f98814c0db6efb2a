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

	lease   *lease
	nextAsk float64 // no lease is asked for before this
}

// recall is the stage that decides from leases and remembered refusals, and queues the rest for Redis.
func recall(h *hand) {
	var (
		s         *Store
		t         *Table
		c         *Charge
		e         *entry
		v         *view
		l         *lease
		now, uses float64

		// Of the request's buckets:
		known       bool // all have a view; otherwise Retry-After could miss the slowest
		covered     bool // all have a lease or a refusal
		spent       bool // some have been paid from a lease
		wouldRefuse bool // some refuse, dry runs included
	)
	for {
		r := <-toRecall
		tables <- true
		h.request = r
		s = r.Store
		t = s.Table
		now = clock.Now()
		c = nil
		covered = false
		known = false
		spent = false
		if r.arrived == 0 { // otherwise it is a retry or a hand-back, and meant for Redis
			r.arrived = now
			r.hot = true
			c = r.First
			known = true
			covered = true
			wouldRefuse = false
		}
		if s.Clock != nil {
			now = s.Clock()
		}

		for c != nil {
			c.id = c.Plan.scopeID + c.Key
			if len(c.id) > maxIDLength {
				c.id = shorten(c.id)
			}
			e = t.entries[c.id]
			v = nil
			if e != nil {
				c.entry = e
				v = e.view
			}
			if v == nil || v.plan != c.Plan || now >= v.heardAt+trustFor {
				known = false
				covered = false
			} else {
				l = v.lease
				if l != nil && l.left > 0 && now < l.until {
					l.left--
					v.left -= c.Plan.Cost
					c.spent = true
					spent = true
				} else if now < v.dueAt {
					c.Refused = true
					c.Retry = v.retryAt - now
					wouldRefuse = true
					if !c.Plan.DryRun {
						r.Verdict = Refused
					}
					if e.refusingUntil == 0 {
						protect(t, e, v.retryAt)
					}
				} else {
					covered = false
				}
				c.Left = v.left
				c.Reset = v.resetAt - now
			}
			if c.Refused || c.Plan.maxLease == 0 {
				r.hot = false
			} else if !c.spent {
				if now >= t.recentUntil {
					startLeasePeriod(t, now)
				}
				uses = t.recent[c.id] + 1
				t.recent[c.id] = uses
				if uses < hotUses && (v == nil || lately(t, c, now) < hotUses) {
					r.hot = false
				}
			}
			c = c.Next
		}

		if spent && (wouldRefuse || !covered) {
			unspend(r, covered && r.Verdict == Allowed)
		}
		if covered || known && r.Verdict == Refused {
			<-tables
			Decided <- r
			continue
		}

		if known && r.hot {
			planLeases(r, now)
		}
		q := queues[s.Redis]
		if q == nil {
			q = addQueue(s.Redis)
		}
		ln := q.lanes[0]
		r.tag = redis.NoTag
		if q.laneOf != nil {
			r.tag = redis.TagOf(s.KeyHead + r.Group)
			ln = q.lanes[q.laneOf[r.tag]]
		}
		ln.waiting = append(ln.waiting, r)
		if !ln.running {
			ln.running = true
			go runLane(q, ln)
		}
		<-tables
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
				v = replaceView(e, c.Plan)
			}
			if c.lease > 0 {
				acceptLease(r, c, v, sent, elapsed, redisTime)
			}
			if v.lease != nil && !c.Refused {
				addLeased(c, v.lease)
			}
			v.heardAt = sent
			v.left = c.Left
			v.dueAt = 0
			if c.Retry > 0 {
				v.dueAt = sent + c.Retry
			}
			v.retryAt = sent + elapsed + c.Retry
			v.resetAt = sent + elapsed + c.Reset
			if elapsed > leaseLife/2 {
				v.nextAsk = sent + elapsed + leasePeriod // a lease would be half gone on arrival
			}
			e.fullAt = v.resetAt + c.Plan.Keep
			if c.Refused {
				protect(s.Table, e, v.retryAt)
			}
		}
	}
}

// replaceView lets a lease lapse: handing it back would apply the old plan to the bucket.
func replaceView(e *entry, plan *Plan) *view {
	if e.view != nil && e.view.lease != nil {
		e.view.lease.left = 0
	}
	v := new(view)
	v.plan = plan
	e.view = v
	e.bucket.Past = nil
	return v
}
