package ratelimiter

import (
	"reflect"
	"strings"

	"github.com/ratelimiter/ratelimiter/internal/scalar"
)

// given is an option's text with the name that it was written under, for messages.
type given struct {
	option string
	text   string
}

// either returns whichever of two names for one option is set.
func (v *validator) either(a, b given) given {
	if b.text == "" {
		return a
	}
	if a.text != "" {
		v.fail(b.option, "another name for "+a.option+", which is set too; expected only one of them")
	}
	return b
}

// numbers are a limit's or a tier's Numbers under this plugin's names.
type numbers struct {
	rate, period, burst, cost given

	pasted bool // from Traefik's rateLimit, where a rate of 0 is no limit and the burst defaults to 1
}

func (v *validator) translateNumbers(path string, n Numbers) numbers {
	rate := v.either(given{path + "rate", n.Rate}, given{path + "replenishRate", n.ReplenishRate})
	out := numbers{period: given{path + "period", n.Period}, pasted: n.Average != ""}
	out.rate = v.either(rate, given{path + "average", n.Average})
	out.burst = v.either(given{path + "burst", n.Burst}, given{path + "burstCapacity", n.BurstCapacity})
	out.cost = v.either(given{path + "cost", n.Cost}, given{path + "requestedTokens", n.RequestedTokens})
	if out.pasted {
		out.period.text = unsetIfZero(out.period.text)
		out.burst.text = unsetIfZero(out.burst.text)
	}
	return out
}

// unsetIfZero reads a zero as Traefik does: as the default.
func unsetIfZero(text string) string {
	if number, err := scalar.Number(strings.TrimRight(text, "ms")); err == nil && number == 0 {
		return ""
	}
	return text
}

// translateSource returns the top-level key sources and the ipStrategy, wherever they were written.
func (v *validator) translateSource(config *Config) ([]string, *IPStrategy) {
	criterion := config.SourceCriterion
	if criterion == nil {
		return config.KeySource, config.IPStrategy
	}
	v.known("sourceCriterion.", criterion.Unknown, reflect.TypeOf(SourceCriterion{}))
	v.either(given{"keySource", strings.Join(config.KeySource, "")}, given{"sourceCriterion", "set"})
	strategy := config.IPStrategy
	if criterion.IPStrategy != nil {
		if strategy != nil {
			v.either(given{"ipStrategy", "set"}, given{"sourceCriterion.ipStrategy", "set"})
		}
		strategy = criterion.IPStrategy
	}
	var sources []string
	if criterion.RequestHeaderName != "" {
		sources = append(sources, "header:"+v.headerName("sourceCriterion.requestHeaderName", criterion.RequestHeaderName))
	}
	if v.boolean("sourceCriterion.requestHost", criterion.RequestHost, false) {
		sources = append(sources, "host")
	}
	if len(sources) > 1 {
		v.fail("sourceCriterion", "requestHeaderName and requestHost exclude each other; to combine sources, use keySource")
	}
	return sources, strategy
}

// translateTimeout also covers Traefik's 0, which is no timeout there and the default here.
func (v *validator) translateTimeout(path string, options *Redis) given {
	return v.either(given{path + "timeout", options.Timeout}, given{path + "readTimeout", unsetIfZero(options.ReadTimeout)})
}
