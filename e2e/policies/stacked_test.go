package policies

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"
)

const (
	hourly  = "rate: 1, period: 1h"
	overall = "keySource: [constant]"
)

var stackedScenarios = []scenario{
	{"user-and-overall", hourly + ", burst: 2, " + perUser + ", limits: {overall: {" + hourly + ", burst: 5, " + overall + "}}", func(r *route) {
		r.wantPassed(2, 6, user("ann"))
		r.wantPassed(2, 6, user("bob"))
		r.wantPassed(1, 6, user("cy"))
		r.wantOutcomes("default", outcomes{allowed: 10, refused: 8})
		r.wantOutcomes("overall", outcomes{allowed: 13, refused: 5})
	}},

	// Each limit has a key of its own, so that each in turn can be the one that refuses.
	{"charged-to-none", `headers: {format: ietf-draft-10}, limits: {
		a: {keySource: ['header:A'], ` + hourly + `, burst: 2},
		b: {keySource: ['header:B'], algorithm: fixedWindow, rate: 2, ` + longWindow + `},
		c: {keySource: ['header:C'], algorithm: slidingWindow, rate: 2, period: 1h},
		d: {keySource: ['header:D'], algorithm: leakyBucket, burst: 1, ` + hourly + `}}`, func(r *route) {
		r.wantPassed(1, 1, "A: spent", "B: spent", "C: spent", "D: spent")
		r.wantPassed(1, 1, "A: spent", "B: spent", "C: spent", "D: other")
		for refuser, name := range []string{"A", "B", "C", "D"} {
			fresh := []string{"A: " + name, "B: " + name, "C: " + name, "D: " + name}
			mixed := slices.Clone(fresh)
			mixed[refuser] = name + ": spent"
			r.wantPassed(0, 3, mixed...)
			r.wantItems(r.get(fresh...), "RateLimit", "r", "a=1 b=1 c=1 d=0")
		}
	}},

	{"atomic", hourly + ", burst: 3, " + perUser + ", limits: {overall: {algorithm: slidingWindow, rate: 20, period: 1h, " + overall + "}}", func(r *route) {
		var next atomic.Int64
		statuses := sendAtOnce(80, func() *http.Request { return r.request(http.MethodGet, user(next.Add(1)%8)) })
		if got := tally(statuses, 80); got[ok] != 20 || got[tooMany] != 60 {
			r.Errorf("8 users with room for 24 requests got %v, want the overall 20 passed", got)
		}
		for u := range 8 {
			if n := len(r.arrivals(user(u))); n > 3 {
				r.Errorf("%d requests of user %d passed, want at most 3", n, u)
			}
		}
	}},

	{"leased-and-quota", "rate: 100000, limits: {quota: {" + hourly + ", burst: 150}, trial: {dryRun: true, " + hourly + ", burst: 40}}", func(r *route) {
		if passed := r.passedAtOnce(100) + r.passedAtOnce(100); passed != 150 {
			r.Errorf("%d of 200 requests passed, want the quota of 150", passed)
		}
		r.wantOutcomes("trial", outcomes{allowed: 40, wouldRefuse: 160})
	}},

	{"tightest", hourly + ", burst: 3, " + perUser + ", limits: {overall: {rate: 1, period: 2h, burst: 4, " + overall + "}}", func(r *route) {
		const capacity, remaining = "X-RateLimit-Burst-Capacity", "X-RateLimit-Remaining"
		start := time.Now()
		r.want(r.get(user("ann")), ok, capacity, "3", remaining, "2")
		r.wantPassed(2, 2, user("ann"))
		r.wantCountdown("Retry-After of one limit", r.number(r.get(user("ann")), "Retry-After"), time.Hour, start)
		r.want(r.get(user("bob")), ok, capacity, "4", remaining, "0")
		r.want(r.get(user("bob")), tooMany, capacity, "4", remaining, "0")
		// A gateway answers from its memory of a refusal for up to a second.
		time.Sleep(time.Second)
		r.wantCountdown("Retry-After of both limits", r.number(r.get(user("ann")), "Retry-After"), 2*time.Hour, start)
	}},

	{"inherits-nothing", hourly + ", burst: 9, cost: 3, " + perUser + ", limits: {address: {rate: 2, period: 1h}}", func(r *route) {
		r.wantPassed(1, 1, user("ann"))
		r.wantPassed(1, 2, user("bob"))
	}},

	{"missing-key", hourly + ", burst: 1, onMissingKey: allow, " + perUser + ", limits: {overall: {" + hourly + ", burst: 3, " + overall + "}}", func(r *route) {
		r.wantPassed(3, 5)
		r.wantOutcomes("default", outcomes{exempt: 5})
	}},

	{"held-and-limited", "algorithm: leakyBucket, rate: 5, burst: 9, limits: {quota: {" + hourly + ", burst: 3}}", func(r *route) {
		start := time.Now()
		if passed := r.passedAtOnce(6); passed != 3 || time.Since(start) < 2*time.Second/5 {
			r.Errorf("%d passed in %v, want 3 that are 0.2 s apart", passed, time.Since(start))
		}
	}},

	{"most-limits", "limits: {" + descendingLimits(32) + "}", func(r *route) { r.wantPassed(2, 4) }},
}

// descendingLimits returns n limits, of which the last is the smallest and has a burst of 2.
func descendingLimits(n int) string {
	limits := make([]string, n)
	for i := range limits {
		limits[i] = fmt.Sprintf("l%02d: {%s, burst: %d}", i, hourly, n+1-i)
	}
	return strings.Join(limits, ", ")
}
