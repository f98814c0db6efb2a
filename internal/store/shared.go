package store

import "github.com/ratelimiter/ratelimiter/internal/redis"

// What Redis said of a bucket is relied on for this long at most, so that a reset shows soon.
const trustFor = Second

// view is what Redis last said of a bucket. Only buckets that are hot or running low have one.
type view struct {
	plan    *Plan
	heardAt float64
	left    float64
	dueAt   float64 // the next token cannot come before this
	retryAt float64 // and will have come by this
	resetAt float64

	lease  *lease
	asking bool // a request for a lease is on its way
	far    bool // the round trip was too long for a lease to be of use
}

// recall decides from remembered refusals and leases alone, or returns Unavailable.
// It needs a view of every bucket, or Retry-After could miss the slowest.
func recall(t *Table, first *Charge, now float64) Verdict {
	t.mu.Lock()
	defer t.mu.Unlock()
	if now >= t.recentUntil {
		startLeasePeriod(t, now)
	}
	known := true
	leased := true
	refused := false
	for c := first; c != nil; c = c.Next {
		e := find(t, c)
		if c.Plan.maxLease > 0 {
			uses := t.recent[c.id] + 1
			t.recent[c.id] = uses
			c.hot = uses >= hotUses
		}
		if e == nil || e.view == nil {
			known = false
			continue
		}
		v := e.view
		if v.plan != c.Plan || now >= v.heardAt+trustFor {
			known = false
		} else if l := v.lease; l != nil && l.left > 0 && now < l.until {
			continue
		} else if now < v.dueAt {
			c.Refused = true
			refused = refused || !c.Plan.DryRun
		} else {
			leased = false
		}
	}
	if !known {
		return Unavailable
	}
	if refused {
		answerFromViews(t, first, now, false)
		return Refused
	}
	if leased {
		answerFromViews(t, first, now, true)
		return Allowed
	}
	planLeases(t, first)
	return Unavailable
}

func answerFromViews(t *Table, first *Charge, now float64, spend bool) {
	for c := first; c != nil; c = c.Next {
		v := c.entry.view
		c.Left = v.left
		c.Reset = v.resetAt - now
		if c.Refused {
			c.Retry = v.retryAt - now
			protect(t, c.entry, now+c.Retry)
		} else if v.lease != nil {
			if spend && (!c.Plan.DryRun || noneRefused(first)) {
				v.lease.left--
			}
			addLeased(c, v.lease)
		}
	}
}

func noneRefused(first *Charge) bool {
	for c := first; c != nil; c = c.Next {
		if c.Refused {
			return false
		}
	}
	return true
}

// ask has Redis decide.
func ask(s *Store, first *Charge, group string, now float64) Verdict {
	var keys []string
	data := ""
	for c := first; c != nil; c = c.Next {
		if c.digest == "" {
			c.digest = digest(c)
		}
		keys = append(keys, s.KeyHead+c.digest)
		if c.wanted > 0 {
			data += encodePlan(c.Plan, c.Next == nil, c.wanted, 0)
		} else if c.Next == nil {
			data += c.Plan.wireLast
		} else {
			data += c.Plan.wire
		}
	}
	b, at := redis.Run(s.Redis, keys, data, s.KeyHead+group)
	if b == nil {
		return fallBack(s, first, now)
	}

	verdict := Allowed
	notable := false
	values := b.Values
	for c := first; c != nil; c = c.Next {
		c.granted = values[at]
		c.Left = values[at+1]
		c.Retry = values[at+2]
		c.Reset = values[at+3]
		at += redis.ValuesPerKey
		c.Refused = c.granted == 0 && c.Retry > 0
		if c.Refused && !c.Plan.DryRun {
			verdict = Refused
		}
		if c.hot || c.entry != nil || c.Retry > 0 || c.Left < c.Plan.half {
			notable = true
		}
	}
	if notable {
		learn(s, first, group, b, verdict, now)
	}
	return verdict
}

// learn records Redis's answer to a request that was sent at the given time.
func learn(s *Store, first *Charge, group string, b *redis.Batch, verdict Verdict, sent float64) {
	t := s.Table
	t.mu.Lock()
	defer t.mu.Unlock()
	elapsed := float64(b.Elapsed) / 1000
	heard := sent + elapsed
	for c := first; c != nil; c = c.Next {
		if verdict == Allowed && !c.hot && c.entry == nil && c.Retry == 0 && c.Left >= c.Plan.half {
			continue
		}
		e := obtain(t, c.id, sent)
		v := e.view
		if v == nil || v.plan != c.Plan {
			v = replaceView(e, c.Plan)
		}
		v.heardAt = sent
		v.left = c.Left
		v.dueAt = 0
		if c.Retry > 0 {
			v.dueAt = sent + c.Retry
		}
		v.retryAt = heard + c.Retry
		v.resetAt = heard + c.Reset
		v.far = elapsed > leaseLife/2
		e.fullAt = v.resetAt + c.Plan.Keep
		if c.wanted > 0 {
			v.asking = false
			acceptLease(s, c, v, group, b.Values[0], sent, elapsed)
		}
		if c.Refused {
			protect(t, e, v.retryAt)
		} else if v.lease != nil {
			addLeased(c, v.lease)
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
	e.past = nil
	return v
}

// fallBack decides a request that Redis did not answer.
func fallBack(s *Store, first *Charge, now float64) Verdict {
	noteFallback(s.Table, first)
	if !s.Fallback {
		return Unavailable
	}
	return decideInMemory(s, first, now)
}

func noteFallback(t *Table, first *Charge) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.fallbacks++
	for c := first; c != nil; c = c.Next {
		c.Refused = false
		if c.wanted > 0 && c.entry.view != nil {
			c.entry.view.asking = false
		}
	}
}
