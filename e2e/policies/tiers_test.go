package policies

import "time"

const byPlan = "tierSource: 'header:X-Plan', " + perUser

var tierScenarios = []scenario{
	{"token-tiers", byPlan + ", rate: 2, period: 1h, " + plans, eachPlanGetsItsNumbers},
	{"fixed-tiers", byPlan + ", algorithm: fixedWindow, rate: 2, " + longWindow + ", " + plans, eachPlanGetsItsNumbers},
	{"sliding-tiers", byPlan + ", algorithm: slidingWindow, rate: 2, period: 1h, " + plans, eachPlanGetsItsNumbers},

	{"leaky-tiers", byPlan + ", algorithm: leakyBucket, " + hourly + ", tiers: {pro: {rate: 10, period: 1s, burst: 4}}", func(r *route) {
		r.wantPassed(1, 3, user("ann"))
		start := time.Now()
		if passed := r.passedAtOnce(4, user("bob"), "X-Plan: pro"); passed != 4 || time.Since(start) < 3*time.Second/10 {
			r.Errorf("%d passed in %v, want 4 that are 0.1 s apart", passed, time.Since(start))
		}
	}},

	{"no-fresh-burst", byPlan + ", rate: 1, burst: 1, tiers: {big: {rate: 1, period: 1h, burst: 1000, cost: 100}}", func(r *route) {
		r.wantPassed(10, 11, user("ann"), "X-Plan: big")
		r.gateways[0].Await("a request to pass in the small tier", func() bool { return r.get(user("ann")).Status == ok })
		// By now the bucket is full under the small tier, and a store that knew only that tier would forget it.
		time.Sleep(2 * time.Second)
		r.wantPassed(0, 2, user("ann"), "X-Plan: big")
	}},

	{"downgrade", byPlan + ", " + hourly + ", burst: 2, tiers: {pro: {burst: 50}}", func(r *route) {
		r.want(r.get(user("ann"), "X-Plan: pro"), ok, "X-RateLimit-Remaining", "49")
		r.wantPassed(2, 4, user("ann"))
	}},

	{"upgrade", byPlan + ", algorithm: fixedWindow, rate: 2, " + longWindow + ", " + plans, func(r *route) {
		r.wantPassed(2, 4, user("ann"))
		r.wantPassed(3, 5, user("ann"), "X-Plan: pro")
	}},

	{"unlimited-in-one", byPlan + ", " + hourly + ", " + plans + ", limits: {overall: {" + hourly + ", burst: 4, " + overall + "}}", func(r *route) {
		r.wantPassed(4, 6, user("ann"), "X-Plan: internal")
		r.wantOutcomes("default", outcomes{exempt: 6})
	}},

	{"suspended", byPlan + ", " + hourly + ", tiers: {suspended: {burst: 0}}", func(r *route) {
		r.want(r.get(user("ann"), "X-Plan: suspended"), tooMany, "Retry-After", "")
		r.wantPassed(1, 2, user("ann"))
	}},
}

const plans = "tiers: {pro: {rate: 5}, bulk: {rate: 6, cost: 2}, internal: {unlimited: true}}"

func eachPlanGetsItsNumbers(r *route) {
	for plan, want := range map[string]int{"": 2, "unknown": 2, "PRO": 2, "pro": 5, "bulk": 3, "internal": 7} {
		r.wantPassed(want, 7, user("on-"+plan), "X-Plan: "+plan)
	}
	r.wantOutcomes("default", outcomes{allowed: 14, refused: 21, exempt: 7})
}
