package ratelimiter

import (
	"net/http"
	"runtime"
	"strconv"

	"github.com/ratelimiter/ratelimiter/internal/clientip"
	"github.com/ratelimiter/ratelimiter/internal/store"
)

// What a limit does with a request, unless it turns it away with an HTTP status.
const (
	counted = iota
	uncounted
)

const yieldPause = 8

var missingKeyStatus = map[int]int{deny: http.StatusForbidden, allow: uncounted}

// resolveKeys is the stage that lists the buckets which a request draws on.
func resolveKeys(h *hand) {
	var (
		p                 *policy
		l                 *limit
		s                 *source
		plan              *store.Plan
		values            []string
		value, key, group string
		status, i, k      int
		idle              bool
		unyielding        int
	)
	for {
		idle = len(arrivals) == 0
		j := <-arrivals
		// Go would run this one job through all stages first. Letting others arrive saves a quarter of the
		// CPU under load, but slows a lone client, so a yield that finds nobody is not tried again at once.
		if idle {
			if unyielding--; unyielding < 0 {
				runtime.Gosched()
				unyielding = 0
				if len(arrivals) == 0 {
					unyielding = yieldPause
				}
			}
		}
		h.job = j
		p = j.limiter.policy
		r := new(store.Request)
		r.Store = j.limiter.store
		r.Caller = j
		j.charges = r

		i = len(p.limits)
		if p.exempting && isExempt(j) {
			i = 0
		}
		for i > 0 { // backwards, since a list grows at its front
			i--
			l = p.limits[i]
			plan = l.own
			key = ""
			group = ""
			status = counted
			for k = l.lastInput; k >= 0; k-- {
				s = l.inputs[k]
				if s.isHeader {
					values = j.request.Header[s.lookup.name]
				} else {
					values = s.read(s.lookup, j.request)
				}
				if len(values) == 1 {
					value = values[0]
				} else if len(values) == 0 {
					value = ""
				} else if value = values[0]; !allEqual(values) {
					status = http.StatusBadRequest
					break
				}

				if s.picksTier {
					if other, found := l.tiers[value]; found {
						plan = other
					}
					if plan == nil {
						break
					}
					continue
				}
				if value != "" {
					value = "=" + value
				} else if p.onMissingKey == standIn {
					// Another mark than a real value's, so that no client can name this bucket.
					value = "@" + readIP(s.lookup, j.request)[0]
				} else {
					status = missingKeyStatus[p.onMissingKey]
					break
				}
				if s.shared {
					group = value + group
				}
				if l.combined {
					// With lengths, no two lists of values give the same key.
					key = strconv.Itoa(len(value)-1) + value + key
				} else {
					key = value
				}
			}
			if status != counted || l.irregular && (plan == nil || plan.Burst == 0) {
				if skip(j, l, plan, status) {
					continue
				}
			}

			c := new(store.Charge)
			c.Plan = plan
			c.Key = key
			if !l.apart {
				r.Group = group
			} else if setApart(j, c, group) {
				continue
			}
			c.Next = r.First
			r.First = c
			r.Charges++
		}

		if r.Charges > 0 && j.status == 0 {
			j.limiter.inbox <- r
		} else {
			store.Decided <- r
		}
	}
}

// allEqual is false where the backend might read another value than the limiter.
func allEqual(values []string) bool {
	for _, value := range values {
		if value != values[0] {
			return false
		}
	}
	return true
}

func isExempt(j *job) bool {
	p := j.limiter.policy
	r := j.request
	// A forwarding header without an address gives none: the peer is then a proxy, whose privileges are not the client's.
	if !p.exemptMethods[r.Method] && (p.exemptIPs == nil || !clientip.Contains(p.exemptIPs, clientip.Client(p.strategy, r))) {
		return false
	}
	j.unusual = true
	j.skipped = p.exemptCounters
	return true
}

// skip deals with a limit that has no key for a request, is unlimited or has a burst of 0.
// It reports false if the limit keeps its charge, for the headers of its refusal.
func skip(j *job, l *limit, plan *store.Plan, status int) bool {
	j.unusual = true
	switch {
	case status == uncounted || plan == nil && (status == counted || l.tiers == nil):
		j.skipped = append(j.skipped, &l.outcomes.Exempt)
	case l.dryRun:
		j.skipped = append(j.skipped, &l.outcomes.WouldRefuse)
	case status == counted:
		if j.status == 0 {
			j.status = http.StatusTooManyRequests
		}
		return false
	default:
		j.skipped = append(j.skipped, &l.outcomes.Refused)
		j.status = status
	}
	return true
}
