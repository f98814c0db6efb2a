package ratelimiter

import (
	"net/http"
	"runtime"
	"strconv"
	"sync/atomic"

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
		idle         bool
		unyielding   int
		p            *policy
		l            *limit
		s            *source
		plan         *store.Plan
		values       []string
		value        string
		key, group   string
		status, i, k int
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
		if p.exempting && isExempt(p, j.request) {
			i = 0
		}
		for i > 0 { // backwards, since a list grows at its front
			i--
			l = p.limits[i]
			plan = l.own
			key = ""
			group = ""
			status = counted
			for k = 0; k < len(l.inputs); k++ {
				s = l.inputs[k]
				if s.read == nil {
					values = j.request.Header[s.lookup.name]
				} else {
					values = s.read(s.lookup, j.request)
				}
				value = ""
				if len(values) == 1 {
					value = values[0]
				} else if len(values) > 1 {
					if !allEqual(values) {
						status = http.StatusBadRequest
						break
					}
					value = values[0]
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
					group += value
				}
				if l.combined {
					// With lengths, no two lists of values give the same key.
					value = strconv.Itoa(len(value)-1) + value
				}
				key += value
			}
			if plan == nil && (status == counted || l.tiers == nil) {
				status = uncounted
			} else if status == counted && plan.Burst == 0 {
				status = closed(j, l)
			}
			if status != counted {
				skip(j, l, status)
				continue
			}

			c := new(store.Charge)
			c.Plan = plan
			c.Key = key
			if l.apart && setApart(j, c, group) {
				continue
			}
			c.Next = r.First
			r.First = c
			if !l.apart {
				r.Group = group
			}
		}

		if r.First == nil || j.status != 0 {
			store.Decided <- r
		} else {
			j.limiter.inbox <- r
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

// closed handles a burst of 0. An enforced limit keeps its charge, for the headers.
func closed(j *job, l *limit) int {
	if l.dryRun {
		return http.StatusTooManyRequests
	}
	if j.status == 0 {
		j.status = http.StatusTooManyRequests
	}
	return counted
}

func isExempt(p *policy, r *http.Request) bool {
	if !p.exemptMethods[r.Method] && (p.exemptIPs == nil || !clientip.Contains(p.exemptIPs, clientip.Proven(p.strategy, r))) {
		return false
	}
	countExempt(p)
	return true
}

func countExempt(p *policy) {
	for _, l := range p.limits {
		atomic.AddInt64(&l.outcomes.Exempt, 1)
	}
}

// skip counts a request that a limit passes uncounted or turns away.
func skip(j *job, l *limit, status int) {
	switch {
	case status == uncounted:
		atomic.AddInt64(&l.outcomes.Exempt, 1)
	case l.dryRun:
		atomic.AddInt64(&l.outcomes.WouldRefuse, 1)
	default:
		atomic.AddInt64(&l.outcomes.Refused, 1)
		j.status = status
	}
}
