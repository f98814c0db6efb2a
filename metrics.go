package ratelimiter

import (
	"io"
	"net/http"
	"reflect"
	"sort"

	"github.com/ratelimiter/ratelimiter/internal/metrics"
	"github.com/ratelimiter/ratelimiter/internal/redis"
)

func isMetricsEndpoint(config *Config) (bool, error) {
	if config.Metrics == "" {
		return false, nil
	}
	v := new(validator)
	v.known("", config.Unknown, reflect.TypeOf(Config{}))
	wanted := v.boolean("metrics", config.Metrics, false)
	alone := new(Config)
	alone.Metrics = config.Metrics
	if wanted && !reflect.DeepEqual(config, alone) {
		v.reject("metrics", "true", "such a middleware limits nothing and answers every request itself; expected no other option")
	}
	return wanted, v.err
}

func serveMetrics(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", metrics.ContentType)
	all := middlewareMetrics()
	withCounters(func() { copyCounters(all) })
	_, _ = io.WriteString(w, metrics.Text(all, redis.Servers()))
}

func copyCounters(all []*metrics.Middleware) {
	for _, m := range all {
		for i, live := range m.Limits {
			m.Limits[i] = new(metrics.Outcomes)
			*m.Limits[i] = *live
		}
	}
}

func middlewareMetrics() []*metrics.Middleware {
	registryMu.Lock()
	defer registryMu.Unlock()
	var names []string
	for name := range registry {
		names = append(names, name)
	}
	sort.Strings(names)
	var all []*metrics.Middleware
	for _, name := range names {
		m := registry[name]
		each := &metrics.Middleware{Labels: metrics.Label("middleware", name)}
		buckets, fallbacks := m.table.Stats()
		each.Buckets = buckets
		each.Fallbacks = fallbacks
		for _, l := range m.policy.limits {
			each.Limits = append(each.Limits, l.outcomes)
		}
		all = append(all, each)
	}
	return all
}

// outcomesOf returns the counters of a limit, carried over from the previous policy if it had them.
func outcomesOf(previous *policy, middleware, limitName string) *metrics.Outcomes {
	if previous != nil {
		for _, l := range previous.limits {
			if l.name == limitName {
				return l.outcomes
			}
		}
	}
	return &metrics.Outcomes{Labels: metrics.Label("middleware", middleware) + "," + metrics.Label("limit", limitName)}
}
