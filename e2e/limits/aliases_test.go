package limits

const pastedLimit = "average: 1, period: 1h, burst: 100, "

// aliasScenarios use the option names of Spring Cloud Gateway and of Traefik's rateLimit.
var aliasScenarios = []scenario{
	{name: "spring", chain: limiter("replenishRate: 10, burstCapacity: 20, requestedTokens: 2"),
		check: firstAnswer(remaining, "18", burstCapacity, "20", replenishRate, "10", requestedTokens, "2")},
	{name: "average", chain: limiter("average: 600, period: 1m, burst: 50"), check: firstAnswer(burstCapacity, "50", replenishRate, "10")},
	{name: "average-alone", chain: limiter("average: 10"), check: firstAnswer(burstCapacity, "1", replenishRate, "10")},
	{name: "average-beside-zeros", chain: limiter("average: 10, burst: 0, period: 0"), check: firstAnswer(burstCapacity, "1", replenishRate, "10")},
	{name: "average-of-zero", chain: limiter("average: 0, burst: 1"), check: func(r *route) {
		r.wantBetween("passed", float64(r.passedAtOnce(20)), 20, 20)
	}},
	{name: "criterion-header", chain: limiter(pastedLimit + "sourceCriterion: {requestHeaderName: X-User-Id}"), check: func(r *route) {
		r.wantBuckets(bucket{"X-User-Id: a", "X-User-Id: a"}, bucket{"X-User-Id: b"}, bucket{"", ""})
	}},
	{name: "criterion-host", chain: limiter(pastedLimit + "sourceCriterion: {requestHost: true}"), check: func(r *route) {
		r.wantBuckets(bucket{"Host: a.example", "Host: a.example"}, bucket{"Host: b.example"})
	}},
	{name: "criterion-depth", chain: limiter(pastedLimit + "sourceCriterion: {ipStrategy: {depth: 1, ipv6Subnet: 32}}"), check: func(r *route) {
		r.wantBuckets(bucket{xff + "2001:db8:1::1", xff + "2001:db8:2::1"}, bucket{xff + "192.0.2.1"}, bucket{""})
	}},
	{name: "criterion-excluded", chain: limiter(pastedLimit + "sourceCriterion: {ipStrategy: {excludedIPs: [10.0.0.0/8]}}"), check: func(r *route) {
		r.wantBuckets(bucket{xff + "192.0.2.1, 10.0.0.1", xff + "192.0.2.1"}, bucket{xff + "192.0.2.2, 10.0.0.1"})
	}},
}
