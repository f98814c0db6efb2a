package ratelimiter

import (
	"net/http"
	"strconv"
	"sync/atomic"

	"github.com/ratelimiter/ratelimiter/internal/clock"
	"github.com/ratelimiter/ratelimiter/internal/store"
)

// numerals are small numbers as header values.
var numerals = spellNumerals(1000)

func spellNumerals(count int) [][]string {
	spelled := make([][]string, count)
	for n := range spelled {
		spelled[n] = []string{strconv.Itoa(n)}
	}
	return spelled
}

// answerRequests is the stage that counts decided requests, sets their headers and lets them go on.
func answerRequests(h *hand) {
	var (
		j           *job
		p           *policy
		c, tightest *store.Charge
		t, shown    *tier
		header      http.Header
		style       *headerStyle
		wait, ahead float64
		n           int64
	)
	for {
		r := <-store.Decided
		j = r.Caller.(*job)
		h.job = j
		p = j.limiter.policy
		if j.trials != nil && !mergeTrials(j, r) {
			continue
		}
		if j.status != 0 || r.Verdict == store.Unavailable {
			leaveUndecided(j, r)
		}

		tightest = nil
		wait = 0
		for c = r.First; c != nil; c = c.Next {
			t = p.tiers[c.Plan.ID]
			if c.Refused {
				atomic.AddInt64(t.refused, 1)
			} else {
				atomic.AddInt64(t.allowed, 1)
			}
			if c.Plan.DryRun {
				continue
			}
			// The tightest limit is the one that refuses longest, else the one with the fewest requests left.
			if tightest == nil || c.Refused && (!tightest.Refused || c.Retry > tightest.Retry) ||
				!tightest.Refused && c.Left/c.Plan.Cost < tightest.Left/tightest.Plan.Cost {
				tightest = c
				shown = t
			}
			// A queue takes c.Reset to drain, this request included.
			if t.turn > 0 {
				if ahead = c.Reset - t.turn; ahead > wait {
					wait = ahead
				}
			}
		}

		header = j.header
		if j.status != 0 && j.status != http.StatusTooManyRequests {
			j.done <- rejection(header, j.status)
			continue
		}
		if tightest == nil {
			j.done <- passAtOnce
			continue
		}
		// A limit is never described in fewer than two headers.
		if tightest.Refused && len(header) > 1 {
			dropLimitHeaders(header)
		}

		style = p.headers
		if style != nil && style.format == ietf {
			describeIETF(p, header, r.First, tightest)
		} else if style != nil {
			if n = int64(tightest.Left); n >= 0 && n < int64(len(numerals)) {
				header[style.remaining] = numerals[n]
			} else {
				header[style.remaining] = []string{strconv.FormatInt(n, 10)}
			}
			if style.format == github {
				describeGitHub(header, shown.text, tightest)
			} else {
				header[style.rate] = shown.text.rate
				header[style.burst] = shown.text.burst
				header[style.cost] = shown.text.cost
			}
		}

		if !tightest.Refused {
			if wait < 1 {
				j.done <- passAtOnce
			} else {
				j.done <- &answer{wait: wait}
			}
			continue
		}
		if style != nil && tightest.Retry > clock.Second {
			header["Retry-After"] = []string{strconv.FormatInt(seconds(tightest.Retry), 10)}
		} else if style != nil && tightest.Retry > 0 {
			header["Retry-After"] = numerals[1]
		}
		if len(p.refusal.extra) > 0 {
			for name, values := range p.refusal.extra {
				header[name] = values
			}
		}
		if types := j.request.Header["Content-Type"]; len(types) > 0 && refuseGRPC(header, types[0]) {
			j.done <- grpcRefusal
			continue
		}
		header["Content-Type"] = p.refusal.contentType
		j.done <- p.refusal.answer
	}
}

// leaveUndecided fills in charges that no store has answered, and applies onRedisError's allow or deny.
func leaveUndecided(j *job, r *store.Request) {
	denied := j.status == 0 && j.limiter.policy.onRedisError == deny
	for c := r.First; c != nil; c = c.Next {
		c.Refused = denied || c.Plan.Burst == 0
		c.Left = 0
		c.Retry = 0
		c.Reset = 0
		if !c.Refused {
			c.Left = -1
		} else if denied && !c.Plan.DryRun {
			j.status = http.StatusServiceUnavailable
		}
	}
}
