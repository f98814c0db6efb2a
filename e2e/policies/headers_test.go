package policies

import (
	"fmt"
	"strings"
	"time"

	"github.com/dunglas/httpsfv"

	"github.com/ratelimiter/ratelimiter/e2e/harness"
)

const ietf = "headers: {format: ietf-draft-10}"

var headerScenarios = []scenario{
	{"github", hourly + ", burst: 2, headers: {format: github}", func(r *route) {
		start := time.Now()
		for _, step := range []struct {
			status    int
			remaining string
			refill    time.Duration
		}{{ok, "1", time.Hour}, {ok, "0", 2 * time.Hour}, {tooMany, "0", 2 * time.Hour}} {
			response := r.get()
			r.want(response, step.status, "X-RateLimit-Limit", "2", "X-RateLimit-Remaining", step.remaining, "X-RateLimit-Burst-Capacity", "")
			reset, earliest, latest := r.number(response, "X-RateLimit-Reset"), start.Add(step.refill), time.Now().Add(step.refill)
			if reset < earliest.Unix() || reset > latest.Unix()+1 {
				r.Errorf("X-RateLimit-Reset is %d, want %d to %d", reset, earliest.Unix(), latest.Unix()+1)
			}
		}
	}},

	{"ietf", ietf + ", " + hourly + `, burst: 2, limits: {
		window: {algorithm: slidingWindow, rate: 50, period: 1h},
		annual: {algorithm: fixedWindow, rate: 100, ` + longWindow + `}}`, func(r *route) {
		start := time.Now()
		first := r.get()
		r.wantItems(first, "RateLimit", "r", "default=1 annual=99 window=49")
		r.wantCountdown("t", r.items(first, "RateLimit", "t")[0].value, time.Hour, start)
		r.wantPassed(1, 1)
		// A gateway may answer from the store or from its memory of a refusal, and the headers must not differ.
		for range 3 {
			refusal := r.get()
			r.want(refusal, tooMany, "X-RateLimit-Remaining", "", "RateLimit-Policy", first.Header.Get("RateLimit-Policy"))
			r.wantItems(refusal, "RateLimit-Policy", "q", "default=2 annual=100 window=50")
			r.wantItems(refusal, "RateLimit-Policy", "w", "default=7200 annual=31622400 window=3600")
			r.wantItems(refusal, "RateLimit", "r", "default=0 annual=98 window=48")
			// The draft: Retry-After should not name a time before the reset.
			if reset, wait := r.items(refusal, "RateLimit", "t")[0].value, r.number(refusal, "Retry-After"); reset > wait {
				r.Errorf("t is %d, but Retry-After only %d", reset, wait)
			}
		}
	}},

	// The draft wants a window of at least 1, and structured fields allow 15 digits.
	{"ietf-extremes", ietf + `, limits: {
		brief: {algorithm: fixedWindow, rate: 5, period: 10ms},
		huge: {rate: 1, period: 1d, burst: '9007199254740991'}}`, func(r *route) {
		response := r.get()
		r.wantItems(response, "RateLimit-Policy", "q", "brief=5 huge=999999999999999")
		r.wantItems(response, "RateLimit-Policy", "w", "brief=1 huge=999999999999999")
		r.wantItems(response, "RateLimit", "r", "brief=4 huge=999999999999999")
	}},

	{"ietf-closed", ietf + ", rate: 1, burst: 0", func(r *route) {
		r.want(r.get(), tooMany, "RateLimit-Policy", `"default";q=0;w=1`, "RateLimit", `"default";r=0`)
	}},

	{"ietf-tier", ietf + ", " + byPlan + ", rate: 2, period: 1h, " + plans, func(r *route) {
		r.want(r.get(user("ann"), "X-Plan: pro"), ok, "RateLimit-Policy", `"default";q=5;w=3600`)
		r.wantUntouched(r.get(user("bob"), "X-Plan: internal"))
	}},

	{"ietf-hidden", ietf + ", hideHeaders: true, " + hourly, func(r *route) {
		r.wantUntouched(r.get())
		r.want(r.get(), tooMany, "RateLimit", "", "RateLimit-Policy", "", "Retry-After", "")
	}},
}

type item struct {
	limit string
	value int64
}

func (i item) String() string { return fmt.Sprint(i.limit, "=", i.value) }

// items reads one parameter of each item in a structured field, with the types that the draft requires.
func (r *route) items(response harness.Response, field, parameter string) []item {
	r.Helper()
	list, err := httpsfv.UnmarshalList(response.Header.Values(field))
	if err != nil || len(list) == 0 {
		r.Fatalf("%s %q is not a list of items: %v", field, response.Header.Values(field), err)
	}
	items := make([]item, len(list))
	for i, member := range list {
		parsed := member.(httpsfv.Item)
		raw, _ := parsed.Params.Get(parameter)
		limit, isString := parsed.Value.(string)
		value, isInteger := raw.(int64)
		if !isString || !isInteger || value < 0 {
			r.Fatalf("%s %q: want strings, each with a non-negative integer %s", field, response.Header.Values(field), parameter)
		}
		items[i] = item{limit, value}
	}
	return items
}

// wantItems checks items, written as "limit=value limit=value".
func (r *route) wantItems(response harness.Response, field, parameter, want string) {
	r.Helper()
	if got := strings.Trim(fmt.Sprint(r.items(response, field, parameter)), "[]"); got != want {
		r.Errorf("%s has %s: %s, want %s", field, parameter, got, want)
	}
}
