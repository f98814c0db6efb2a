package store

import (
	"math"
	"time"

	"github.com/ratelimiter/ratelimiter/internal/guard"
	"github.com/ratelimiter/ratelimiter/internal/redis"
)

const (
	// A lease holds at most this much time's refill, and is void this long after Redis granted it.
	leasePeriod = Second / 10
	// The gateway stops spending it sooner, so that the rest is back before it loses any worth.
	leaseLife = leasePeriod * 0.8

	// Less than this saves too little to pay for the hand-back.
	hotUses       = 8
	smallestLease = 4
)

// lease is requests that Redis has been paid for and this gateway may admit.
type lease struct {
	left  float64
	until float64
}

// largestLease leaves room for the request that takes the lease.
func largestLease(p *Plan) float64 {
	requests := math.Floor(p.Rate*leasePeriod/p.Period/p.Cost) - 1
	if requests < smallestLease {
		return 0
	}
	return requests
}

func startLeasePeriod(t *Table, now float64) {
	t.earlier = t.recent
	if now >= t.recentUntil+leasePeriod {
		t.earlier = nil
	}
	t.recent = make(map[string]float64, len(t.earlier))
	t.recentUntil = now + leasePeriod
}

// planLeases has a request ask for the leases that would let its like be admitted locally.
func planLeases(t *Table, first *Charge) {
	for c := first; c != nil; c = c.Next {
		if c.Plan.maxLease == 0 || !c.hot && t.earlier[c.id] < hotUses {
			return
		}
	}
	for c := first; c != nil; c = c.Next {
		v := c.entry.view
		if v.asking || v.far || v.lease != nil && v.lease.left > 0 || v.left < c.Plan.half {
			continue
		}
		v.asking = true
		c.wanted = math.Min(c.Plan.maxLease, math.Max(t.recent[c.id], t.earlier[c.id]))
	}
}

// acceptLease keeps what Redis granted beyond the request itself, and arranges for the hand-back.
func acceptLease(s *Store, c *Charge, v *view, group string, redisTime, sent, elapsed float64) {
	if c.granted <= 1 {
		return
	}
	l := &lease{left: c.granted - 1, until: sent + leaseLife}
	v.lease = l
	s.After(time.Duration(leaseLife-elapsed)*time.Microsecond, func() { handBack(s, c, l, group, redisTime+leasePeriod) })
}

// addLeased counts the tokens that this gateway holds as still in the bucket.
func addLeased(c *Charge, l *lease) {
	p := c.Plan
	c.Left += l.left * p.Cost
	if c.Left > p.Burst-p.Cost && l.left > 0 {
		c.Left = p.Burst - p.Cost
	}
}

func handBack(s *Store, c *Charge, l *lease, group string, voidAt float64) {
	defer guard.Survive()
	if unused := endLease(s.Table, l); unused > 0 {
		keys := []string{s.KeyHead + c.digest}
		redis.Run(s.Redis, keys, encodePlan(c.Plan, true, -unused, voidAt), s.KeyHead+group)
	}
}

func endLease(t *Table, l *lease) float64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	unused := l.left
	l.left = 0
	return unused
}
