package store

import (
	"math"
	"time"

	"github.com/ratelimiter/ratelimiter/internal/clock"
	"github.com/ratelimiter/ratelimiter/internal/guard"
)

const (
	// A lease holds at most this much time's refill, and is void this long after Redis granted it.
	leasePeriod = clock.Second / 10
	// The gateway stops spending it sooner, so that the rest is back before it loses any worth.
	leaseLife = leasePeriod * 0.8

	pauseAfterLapse = 10 * clock.Second

	// Less than this saves too little to pay for the hand-back.
	hotUses       = 8
	smallestLease = 4
)

// lease is requests that Redis has been paid for and this gateway may admit.
type lease struct {
	size     float64
	left     float64
	returned float64
	until    float64
	policies int // of its table, when it was taken
}

// largestLease leaves room for the request that takes the lease.
func largestLease(p *Plan) float64 {
	requests := math.Floor(p.Rate*leasePeriod/p.Period/p.Cost) - 1
	if requests < smallestLease {
		return 0
	}
	return requests
}

// lately returns how many requests a bucket has had from this gateway in about a lease period.
func lately(v *view, now float64) float64 {
	if l := v.lease; l != nil && now < l.until+leasePeriod {
		return v.uses + l.size - l.left - l.returned
	}
	return v.uses
}

// planLeases has a request ask for the leases that would let its like be admitted locally.
func planLeases(r *Request, now float64) {
	for c := r.First; c != nil; c = c.Next {
		v := c.entry.view
		if c.spent || now < v.nextAsk || v.left < c.Plan.half {
			continue
		}
		v.nextAsk = now + leasePeriod // or when the answer comes
		c.lease = math.Min(c.Plan.maxLease, lately(v, now))
	}
}

// acceptLease keeps what Redis granted beyond the request itself, and arranges for the hand-back.
func acceptLease(r *Request, c *Charge, v *view, sent, elapsed, redisTime float64) {
	if v.nextAsk <= sent+leasePeriod {
		v.nextAsk = 0
	}
	if c.granted <= 1 {
		return
	}
	l := &lease{size: c.granted - 1, left: c.granted - 1, until: sent + leaseLife, policies: r.Store.Table.policies}
	v.lease = l
	back := &Request{Store: r.Store, Charges: 1, Group: r.Group, returning: true}
	back.First = &Charge{Plan: c.Plan, Key: c.Key, voidAt: redisTime + leasePeriod}
	wait := clock.Duration(leaseLife - elapsed)
	if r.Store.After != nil {
		r.Store.After(wait, func() { handBack(back, l) })
		return
	}
	time.AfterFunc(wait, func() { handBack(back, l) })
}

// addLeased counts the tokens that this gateway holds as still in the bucket.
func addLeased(c *Charge, v *view) {
	if v.lease.left > 0 {
		v.left = math.Min(c.Left+v.lease.left*c.Plan.Cost, c.Plan.Burst-c.Plan.Cost)
		if !c.Refused {
			c.Left = v.left
		}
	}
}

// lapse ends a lease whose bucket is now seen under another plan. Handing it back would apply the
// old plan, so its tokens are lost, and the pause keeps a bucket that several tiers share from losing more.
func lapse(v *view, now float64) {
	if v.lease != nil {
		v.lease.left = 0
	}
	v.nextAsk = now + pauseAfterLapse
}

// unspend returns to their leases what a request has taken: all of it, or only the dry runs' part.
func unspend(r *Request, dryRunsOnly bool) {
	for c := r.First; c != nil; c = c.Next {
		if c.spent && (c.Plan.DryRun || !dryRunsOnly) {
			v := c.entry.view
			v.lease.left++
			v.left += c.Plan.Cost
			c.Left = v.left
		}
	}
}

func handBack(r *Request, l *lease) {
	defer guard.Survive()
	lock()
	unused := l.left
	l.returned = unused
	l.left = 0
	edited := l.policies != r.Store.Table.policies
	unlock()
	if unused > 0 && !edited {
		r.First.lease = -unused
		r.arrived = clock.Now()
		toRecall <- r
	}
}
