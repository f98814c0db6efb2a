package limits

import (
	"net/http"
	"slices"
	"strings"
	"time"
)

const chineseBody = `{"code":429,"msg":"访问太频繁，请稍后再试"}`

var responseScenarios = []scenario{
	{name: "default-refusal", chain: limiter("rate: 36, period: 1000h, burst: 3, cost: 2"), check: func(r *route) {
		r.want(r.send(), ok, remaining, "1")
		refusal := r.send()
		r.want(refusal, tooMany, remaining, "1", burstCapacity, "3", requestedTokens, "2", replenishRate, "0.00001")
		r.wantBody(refusal, "Too Many Requests")
		r.wantStopped(tooMany, "GET ~/stopped")
	}},
	{name: "obeying-retry-after", chain: limiter("rate: 1, period: 1300ms, burst: 2, cost: 2"), check: func(r *route) {
		for range 2 {
			wait := r.number(r.drain(), retryAfter)
			r.wantBetween(retryAfter, wait, 1, 3)
			time.Sleep(time.Duration(wait) * time.Second)
			r.want(r.send(), ok)
		}
	}},
	{name: "hidden-headers", chain: limiter(hourly + "hideHeaders: true, headers: {remaining: X-Left}, response: {headers: {X-Why: limit}}"), check: func(r *route) {
		r.wantNoLimitHeaders(r.send(), ok)
		r.wantNoLimitHeaders(r.send(), tooMany)
		r.want(r.send(), tooMany, "X-Left", "", "X-Why", "limit")
	}},
	{name: "renamed-headers", chain: limiter("rate: 10, burst: 20, cost: 2, " +
		"headers: {remaining: x-left, replenishRate: X-Rate, burstCapacity: X-Size, requestedTokens: X-Cost}"), check: func(r *route) {
		response := r.send()
		r.want(response, ok, "X-Left", "18", "X-Rate", "10", "X-Size", "20", "X-Cost", "2")
		r.wantNoLimitHeaders(response, ok)
	}},
	{name: "one-header-renamed", chain: limiter("rate: 10, headers: {remaining: X-Left}"), check: firstAnswer("X-Left", "9", remaining, "", burstCapacity, "10")},
	{name: "own-refusal", chain: limiter(hourly + "response: {status: 503, headers: {X-Why: limit, Cache-Control: no-store}}"), check: func(r *route) {
		r.want(r.send(), ok, "X-Why", "")
		r.want(r.send(), http.StatusServiceUnavailable, "X-Why", "limit", "Cache-Control", "no-store", remaining, "0")
	}},
	refusalBody("json", "body: '"+chineseBody+"'", chineseBody, "application/json"),
	refusalBody("broken-json", `body: '{"code":'`, `{"code":`, "text/plain"),
	refusalBody("verbatim", `body: " <b>100%s, $HOME</b>\n"`, " <b>100%s, $HOME</b>\n", "text/plain"),
	refusalBody("own-type", "body: '{}', contentType: application/problem+json", "{}", "application/problem+json"),
	{name: "first-of-two-refuses", chain: slices.Concat(limiter(hourly+"burst: 1"), limiter(hourly+"burst: 50")), check: refusedByOneOfTwo},
	{name: "second-of-two-refuses", chain: slices.Concat(limiter(hourly+"burst: 50"), limiter(hourly+"burst: 1")), check: refusedByOneOfTwo},
}

func refusalBody(name, response, body, contentType string) scenario {
	return scenario{name: "body-" + name, chain: limiter("rate: 1, burst: 0, response: {" + response + "}"), check: func(r *route) {
		refusal := r.send()
		r.want(refusal, tooMany)
		r.wantBody(refusal, body)
		if got, _, _ := strings.Cut(refusal.Header.Get("Content-Type"), ";"); got != contentType {
			r.Errorf("the content type is %q, want %q", got, contentType)
		}
	}}
}

func refusedByOneOfTwo(r *route) {
	allowed := r.send()
	r.want(allowed, ok)
	for _, name := range []string{remaining, burstCapacity, replenishRate, requestedTokens} {
		if values := allowed.Header.Values(name); len(values) != 1 {
			r.Errorf("%s is %q, want one value", name, values)
		}
	}
	r.want(r.send(), tooMany, remaining, "0", burstCapacity, "1", requestedTokens, "1")
}
