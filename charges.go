package ratelimiter

import (
	"net/http"
	"sync/atomic"

	"github.com/ratelimiter/ratelimiter/internal/clientip"
	"github.com/ratelimiter/ratelimiter/internal/store"
)

// chargesOf lists the buckets that a request draws on, and counts it for the limits that have none for it.
// A status other than 0 means that the request is turned away without a look at any bucket.
func chargesOf(p *policy, r *http.Request) (first *store.Charge, status int) {
	if p.exempting && isExempt(p, r) {
		return nil, 0
	}
	tierName := ""
	single := true
	if p.tierSource != nil {
		tierName, single = p.tierSource.read(p.tierSource.lookup, r)
	}
	for i := len(p.limits) - 1; i >= 0; i-- {
		l := p.limits[i]
		plan := l.own
		if l.tiers != nil {
			if !single {
				status = skip(l, http.StatusBadRequest, status)
				continue
			}
			if other, found := l.tiers[tierName]; found {
				plan = other
			}
		}
		if plan == nil {
			status = skip(l, 0, status)
			continue
		}
		key, keyStatus := keyOf(p, l.sources, r)
		if key == "" {
			status = skip(l, keyStatus, status)
			continue
		}
		if plan.Burst == 0 {
			if l.dryRun {
				status = skip(l, http.StatusTooManyRequests, status)
				continue
			}
			if status == 0 {
				status = http.StatusTooManyRequests
			}
		}
		c := new(store.Charge)
		c.Plan = plan
		c.Key = key
		c.Next = first
		first = c
	}
	return first, status
}

func isExempt(p *policy, r *http.Request) bool {
	if !p.exemptMethods[r.Method] && (p.exemptIPs == nil || !clientip.Contains(p.exemptIPs, clientip.Proven(p.strategy, r))) {
		return false
	}
	for _, l := range p.limits {
		atomic.AddInt64(&l.outcomes.Exempt, 1)
	}
	return true
}

// skip counts a request that a limit passes uncounted (status 0) or turns away, and returns the request's status.
func skip(l *limit, status, soFar int) int {
	switch {
	case status == 0:
		atomic.AddInt64(&l.outcomes.Exempt, 1)
	case l.dryRun:
		atomic.AddInt64(&l.outcomes.WouldRefuse, 1)
	default:
		atomic.AddInt64(&l.outcomes.Refused, 1)
		return status
	}
	return soFar
}

// leaveUndecided fills in charges that no store has answered. Only a burst of 0 is known to refuse, unless all do.
func leaveUndecided(first *store.Charge, refuseAll bool) {
	for c := first; c != nil; c = c.Next {
		c.Refused = refuseAll || c.Plan.Burst == 0
		if !c.Refused {
			c.Left = -1
		}
	}
}

// tally counts a decided request and returns its tightest enforced charge, if it has one:
// the one that refuses longest, else the one with the fewest requests left.
func tally(p *policy, first *store.Charge) (tightest *store.Charge) {
	for c := first; c != nil; c = c.Next {
		outcomes := p.tiers[c.Plan.ID].outcomes
		counter := &outcomes.Allowed
		if c.Refused {
			counter = &outcomes.Refused
		}
		if !c.Plan.DryRun {
			if tightest == nil || isTighter(c, tightest) {
				tightest = c
			}
		} else if c.Refused {
			counter = &outcomes.WouldRefuse
		}
		atomic.AddInt64(counter, 1)
	}
	return tightest
}

func isTighter(a, b *store.Charge) bool {
	if a.Refused != b.Refused {
		return a.Refused
	}
	if a.Refused {
		return a.Retry > b.Retry
	}
	return a.Left/a.Plan.Cost < b.Left/b.Plan.Cost
}
