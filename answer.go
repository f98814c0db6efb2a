package ratelimiter

import (
	"net/http"
	"strconv"

	"github.com/ratelimiter/ratelimiter/internal/clock"
	"github.com/ratelimiter/ratelimiter/internal/store"
)

// numerals are small numbers as header values.
var numerals = spellNumerals()

const numeralCount = 1000

func spellNumerals() [][]string {
	spelled := make([][]string, numeralCount)
	for n := range spelled {
		spelled[n] = []string{strconv.Itoa(n)}
	}
	return spelled
}

// answerRequests is the stage that counts decided requests, sets their headers and lets them go on.
// It alone touches the counters, and it must never wait for the store.
func answerRequests(h *hand) {
	var (
		j           *job
		p           *policy
		c, tightest *store.Charge
		t, shown    *tier
		header      http.Header
		style       *headerStyle
		wait        float64
		n           int64
	)
	for {
		r := <-store.Decided
		j = r.Caller.(*job)
		h.job = j
		if j.unusual || r.Verdict == store.Unavailable {
			if !prepareUnusual(j, r) {
				continue
			}
		}
		p = j.limiter.policy
		header = j.writer.Header()

		tightest = nil
		wait = 0
		c = r.First
		for c != nil {
			t = p.tiers[c.Plan.ID]
			if c.Refused {
				*t.refused++
			} else {
				*t.allowed++
			}
			if t.enforced {
				// The tightest limit is the one that refuses longest, else the one with the fewest requests left.
				if tightest == nil || c.Refused && (!tightest.Refused || c.Retry > tightest.Retry) ||
					!tightest.Refused && c.Left/c.Plan.Cost < tightest.Left/tightest.Plan.Cost {
					tightest = c
					shown = t
				}
				// A queue takes c.Reset to drain, this request included.
				if t.paced && c.Reset-t.turn > wait {
					wait = c.Reset - t.turn
				}
			}
			c = c.Next
		}
		if j.rejected {
			j.answer = rejection(header, j.status)
			j.done <- false
			continue
		}
		if tightest == nil {
			j.done <- true
			continue
		}
		// A limit is never described in fewer than two headers.
		if tightest.Refused && len(header) > 1 {
			dropLimitHeaders(header)
		}

		style = p.headers
		if style.counts {
			n = int64(tightest.Left)
			if n >= 0 && n < numeralCount {
				header[style.remaining] = numerals[n]
			} else {
				header[style.remaining] = []string{strconv.FormatInt(n, 10)}
			}
		}
		switch style.format {
		case spring:
			header[style.rate] = shown.rate
			header[style.burst] = shown.burst
			header[style.cost] = shown.cost
		case github:
			describeGitHub(header, shown, tightest)
		case ietf:
			describeIETF(p, header, r.First, tightest)
		}

		if !tightest.Refused {
			if wait < 1 {
				j.done <- true
			} else {
				j.answer = &answer{wait: wait}
				j.done <- false
			}
			continue
		}
		if style.format != hidden {
			if tightest.Retry > clock.Second {
				header["Retry-After"] = []string{strconv.FormatInt(seconds(tightest.Retry), 10)}
			} else if tightest.Retry > 0 {
				header["Retry-After"] = numerals[1]
			}
		}
		if len(p.refusal.extra) > 0 {
			for name, values := range p.refusal.extra {
				header[name] = values
			}
		}
		if len(j.request.Header["Content-Type"]) > 0 && refuseGRPC(header, j.request.Header.Get("Content-Type")) {
			j.answer = grpcRefusal
			j.done <- false
			continue
		}
		header["Content-Type"] = p.refusal.contentType
		j.answer = p.refusal.answer
		j.done <- false
	}
}

// prepareUnusual reports whether the job is ready for its answer.
func prepareUnusual(j *job, r *store.Request) bool {
	if j.task != nil {
		j.task()
		j.done <- true
		return false
	}
	if j.trials != nil && !mergeTrials(j, r) {
		return false
	}
	for _, counter := range j.skipped {
		*counter++
	}
	if j.status != 0 || r.Verdict == store.Unavailable {
		leaveUndecided(j, r)
		j.rejected = j.status != 0 && j.status != http.StatusTooManyRequests
	}
	return true
}

// withCounters runs a task where it may read the counters.
func withCounters(task func()) {
	starting.Do(startStages)
	j := &job{unusual: true, done: make(chan bool, 1)}
	j.task = task
	r := new(store.Request)
	r.Caller = j
	store.Decided <- r
	<-j.done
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
