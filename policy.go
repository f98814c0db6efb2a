package ratelimiter

import (
	"reflect"
	"strings"

	"github.com/ratelimiter/ratelimiter/internal/clientip"
	"github.com/ratelimiter/ratelimiter/internal/redis"
	"github.com/ratelimiter/ratelimiter/internal/scalar"
)

// What onMissingKey and onRedisError can say, in the order of their keywords.
const (
	standIn = iota
	deny
	allow
)

const (
	defaultMaxKeys = 100000
	mostMaxKeys    = 1e9
)

// policy is a Config that has been checked and made ready for requests. It does not change afterwards.
type policy struct {
	limits []*limit
	tiers  []*tier // of all limits, by Plan.ID

	tierSource   *source
	onMissingKey int
	strategy     *clientip.Strategy

	exempting      bool
	exemptIPs      *clientip.Ranges
	exemptMethods  map[string]bool
	exemptCounters []*int64

	headers *headerStyle
	refusal *refusal

	redis        *redis.Settings // nil for memory
	onRedisError int
	maxKeys      int
}

func newPolicy(config *Config, name string, previous *policy) (*policy, error) {
	v := &validator{middleware: name, previous: previous}
	v.known("", config.Unknown, reflect.TypeOf(Config{}))
	p := new(policy)

	keySource, strategy := v.translateSource(config)
	p.strategy = v.ipStrategy(strategy, strategy != config.IPStrategy)
	p.onMissingKey = v.keyword("onMissingKey", config.OnMissingKey, []string{"ip", "deny", "allow"})
	if config.TierSource != "" {
		if len(scalar.List([]string{config.TierSource})) != 1 {
			v.reject("tierSource", config.TierSource, "expected exactly one key source")
		}
		p.tierSource = v.source("tierSource", config.TierSource, p.strategy)
	}
	v.exempt(p, config.Exempt)

	p.headers = v.headerStyle(config.Headers)
	if v.boolean("hideHeaders", config.HideHeaders, false) {
		p.headers = &headerStyle{format: hidden}
	}
	p.refusal = v.refusal(config.Response)
	v.limits(p, config, keySource)

	p.redis = v.connection(config)
	p.onRedisError = v.keyword("onRedisError", config.OnRedisError, []string{"local", "deny", "allow"})
	p.maxKeys = int(v.whole("maxKeys", config.MaxKeys, defaultMaxKeys, 1, mostMaxKeys))
	return p, v.err
}

func (v *validator) ipStrategy(options *IPStrategy, pasted bool) *clientip.Strategy {
	path := "ipStrategy."
	if pasted {
		path = "sourceCriterion." + path
	}
	if options == nil {
		options = new(IPStrategy)
	}
	v.known(path, options.Unknown, reflect.TypeOf(IPStrategy{}))
	strategy := new(clientip.Strategy)
	strategy.Depth = int(v.whole(path+"depth", options.Depth, 0, 0, clientip.MostHops))
	strategy.Excluded = v.ranges(path+"excludedIPs", options.ExcludedIPs)
	strategy.IPv6Subnet = int(v.whole(path+"ipv6Subnet", options.IPv6Subnet, 64, 0, 128))
	strategy.Proxied = strategy.Depth > 0 || strategy.Excluded != nil
	return strategy
}

func (v *validator) exempt(p *policy, options *Exempt) {
	if options == nil {
		return
	}
	v.known("exempt.", options.Unknown, reflect.TypeOf(Exempt{}))
	p.exempting = true
	p.exemptIPs = v.ranges("exempt.ips", options.IPs)
	p.exemptMethods = map[string]bool{}
	for _, method := range scalar.List(options.Methods) {
		if !scalar.IsToken(method) {
			v.reject("exempt.methods", method, "expected an HTTP method, such as OPTIONS")
		}
		p.exemptMethods[strings.ToUpper(method)] = true
	}
}
