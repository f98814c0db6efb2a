package store

import "github.com/ratelimiter/ratelimiter/internal/clock"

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
