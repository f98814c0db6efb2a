package policies

import (
	"net/http"

	"github.com/ratelimiter/ratelimiter/e2e/harness"
)

// One request an hour for all clients together, so that a request that is not exempt is seen to be refused.
const oneForAll = hourly + ", " + overall

func from(addresses string) string { return "X-Forwarded-For: " + addresses }

var exemptScenarios = []scenario{
	{"preflight", hourly + ", burst: 2, exempt: {methods: [OPTIONS]}, limits: {daily: {rate: 9, period: 1d}}", func(r *route) {
		preflight := func() { r.want(harness.Do(r, r.request(http.MethodOptions)), ok, "X-RateLimit-Remaining", "") }
		for range 3 {
			preflight()
		}
		r.wantPassed(2, 3)
		preflight()
		r.wantOutcomes("default", outcomes{allowed: 2, refused: 1, exempt: 4})
		r.wantOutcomes("daily", outcomes{allowed: 3, exempt: 4})
	}},

	{"ranges", oneForAll + ", ipStrategy: {depth: 1}, exempt: {ips: [192.0.2.0/24, 198.51.100.7, '2001:db8::1']}", func(r *route) {
		r.wantPassed(1, 2, from("203.0.113.1"))
		for addresses, want := range map[string]int{
			"192.0.2.200":            1,
			"::ffff:192.0.2.200":     1,
			"192.0.3.0":              0,
			"198.51.100.7":           1,
			"198.51.100.8":           0,
			"2001:DB8:0::1":          1,
			"2001:db8::2":            0, // shares the bucket's prefix, but not the address
			"192.0.2.1, 203.0.113.1": 0,
		} {
			r.wantPassed(want, 1, from(addresses))
		}
	}},

	{"untrusted-peer", oneForAll + ", ipStrategy: {depth: 1}, exempt: {ips: [192.0.2.1]}", func(r *route) {
		r.wantPassed(1, 2)
		r.wantPassed(1, 1, from("192.0.2.1"))
		untrusted := "http://" + r.nextGateway().AdminAddr + "/" + r.name
		r.want(harness.Do(r, harness.NewRequest(http.MethodGet, untrusted, from("192.0.2.1"))), tooMany)
	}},

	{"no-ip-strategy", oneForAll + ", exempt: {ips: [192.0.2.1]}", func(r *route) {
		r.wantPassed(1, 3, from("192.0.2.1"), "X-Real-Ip: 192.0.2.1")
	}},

	// The test stands in for the load balancer.
	{"balancer", oneForAll + ", ipStrategy: {depth: 2}, exempt: {ips: [127.0.0.0/8]}", func(r *route) {
		r.wantPassed(3, 3)
		r.wantPassed(1, 2, from("203.0.113.1, 10.0.0.1"))
		r.wantPassed(0, 1, from("unknown, 10.0.0.1"))
		r.wantPassed(0, 1, from("10.0.0.1"))
	}},
}
