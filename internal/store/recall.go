package store

import (
	"github.com/ratelimiter/ratelimiter/internal/clock"
	"github.com/ratelimiter/ratelimiter/internal/redis"
)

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
