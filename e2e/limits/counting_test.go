package limits

import (
	"fmt"
	"time"

	"github.com/ratelimiter/ratelimiter/internal/testbed"
)

var countingScenarios = []scenario{
	{name: "burst-then-refill", chain: limiter("rate: 10, burst: 20"), check: func(r *route) {
		start := time.Now()
		first := float64(r.passedAtOnce(30))
		r.wantBetween("passed at once", first, 20, 20+10*secondsSince(start))
		time.Sleep(time.Second)
		r.wantBetween("passed a second later", float64(r.passedAtOnce(30)), 10, 20+10*secondsSince(start)-first)
	}},
	{name: "first-request", chain: limiter("rate: 10, burst: 20"), check: func(r *route) {
		r.want(r.send(), ok, remaining, "19", burstCapacity, "20", replenishRate, "10", requestedTokens, "1", retryAfter, "")
	}},
	{name: "cost-of-the-whole-burst", chain: limiter("rate: 1, burst: 3, cost: 3"), check: func(r *route) {
		start := time.Now()
		r.want(r.send(), ok, remaining, "0", requestedTokens, "3")
		// The refusals in between take nothing, or this would never end.
		testbed.Eventually(r, "a second request to pass", func() bool { return r.send().Status == ok })
		if elapsed := time.Since(start); elapsed < 3*time.Second {
			r.Errorf("two requests passed within %v", elapsed)
		}
	}},
	{name: "cost-and-refill", chain: limiter("rate: 1, burst: 10, cost: 5"), check: func(r *route) {
		start := time.Now()
		r.want(r.send(), ok, remaining, "5")
		time.Sleep(3 * time.Second)
		r.wantBetween("tokens left", r.number(r.send(), remaining), 3, min(5, secondsSince(start)))
	}},
	{name: "refill-within-a-second", chain: limiter("rate: 10, burst: 2"), check: func(r *route) {
		for range 3 {
			r.drain()
			time.Sleep(150 * time.Millisecond)
			r.want(r.send(), ok)
		}
	}},
	{name: "100000-a-day", chain: limiter("rate: 100000, period: 1d"), check: func(r *route) {
		response := r.send()
		r.want(response, ok, remaining, "99999", burstCapacity, "100000")
		r.wantBetween("the rate a second", r.number(response, replenishRate), 1.157, 1.158)
	}},
	{name: "one-a-week", chain: limiter("rate: 1, period: 7d"), check: func(r *route) {
		const week = 7 * 24 * 60 * 60
		start := time.Now()
		response := r.send()
		r.want(response, ok, remaining, "0")
		r.wantBetween("the rate a week", week*r.number(response, replenishRate), 0.99, 1.01)
		r.wantBetween(retryAfter, r.number(r.send(), retryAfter), week-secondsSince(start), week)
	}},
	{name: "largest-burst", chain: limiter(hourly + fmt.Sprint("burst: ", 1<<53-1)), check: func(r *route) {
		r.want(r.send(), ok, remaining, fmt.Sprint(1<<53-2), burstCapacity, fmt.Sprint(1<<53-1))
		r.want(r.send(), ok, remaining, fmt.Sprint(1<<53-3))
	}},
	{name: "no-burst", chain: limiter("rate: 10, burst: 0"), check: func(r *route) {
		for range 3 {
			r.want(r.send(), tooMany, remaining, "0", burstCapacity, "0", retryAfter, "")
		}
	}},
	{name: "200-at-once", chain: limiter(hourly + "burst: 50"), check: func(r *route) {
		r.wantBetween("passed", float64(r.passedAtOnce(200)), 50, 50)
	}},
	{name: "burst-from-a-decimal-rate", chain: limiter("rate: 2.5"), check: firstAnswer(burstCapacity, "3", replenishRate, "2.5")},
	{name: "burst-from-the-cost", chain: limiter("rate: 1, cost: 4"), check: firstAnswer(burstCapacity, "4", remaining, "0")},
	{name: "burst-below-the-rate", chain: limiter("rate: 10, burst: 2"), check: firstAnswer(burstCapacity, "2", remaining, "1")},
	{name: "period-in-seconds", chain: limiter("rate: 30, period: 60"), check: firstAnswer(burstCapacity, "30", replenishRate, "0.5")},
	{name: "period-in-milliseconds", chain: limiter("rate: 1, period: 100ms"), check: firstAnswer(replenishRate, "10")},
	{name: "ahead-of-retry", chain: append(limiter(hourly+"burst: 10"), "retry: {attempts: 5}"), service: "flaky", check: func(r *route) {
		// Two of three servers are down, so a request fails twice on average, and four times at most.
		for left := 9; left > 3; left-- {
			r.want(r.send(), ok, remaining, fmt.Sprint(left), burstCapacity, "10")
		}
	}},
}

func firstAnswer(headers ...string) func(*route) {
	return func(r *route) { r.want(r.send(), ok, headers...) }
}
