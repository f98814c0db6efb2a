// Package ratelimiter limits request rates, with buckets that gateways share through Redis.
// It is a Traefik plugin and an ordinary net/http middleware.
//
// Traefik interprets this code with Yaegi, where a call costs more the more variables and
// temporaries the function has, and a method costs four times a function. So the request
// path is short functions, with rare branches in functions of their own.
package ratelimiter

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/ratelimiter/ratelimiter/internal/redis"
	"github.com/ratelimiter/ratelimiter/internal/store"
)

var script = store.Script(algorithms)

type handler struct {
	policy *policy
	store  *store.Store
	next   http.Handler
}

// New returns the middleware. Middlewares with the same name share their buckets, which is
// how those outlive a reload. Its resources are released some time after ctx ends.
func New(ctx context.Context, next http.Handler, config *Config, name string) (http.Handler, error) {
	h, err := build(ctx, next, config, name)
	if err != nil {
		return nil, fmt.Errorf("ratelimiter %s: %w", name, err)
	}
	if h.policy == nil {
		return http.HandlerFunc(serveMetrics), nil
	}
	return h, nil
}

// build returns a handler without a policy for the metrics endpoint.
func build(ctx context.Context, next http.Handler, config *Config, name string) (h *handler, err error) {
	// A panic here would stop all of Traefik's further reloads.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("internal error: %v", cause)
		}
	}()
	h = &handler{next: next}
	wantsMetrics, err := isMetricsEndpoint(config)
	if err != nil || wantsMetrics {
		return h, err
	}
	p, table, err := register(ctx, config, name)
	if err != nil {
		return nil, err
	}
	h.policy = p
	h.store = &store.Store{Table: table, Algorithms: algorithms}
	h.store.After = after
	if settings := h.policy.redis; settings != nil {
		h.store.Redis = redis.Open(ctx, *settings, script)
		h.store.KeyHead = store.KeyHead(settings.KeyPrefix, name)
		h.store.Fallback = h.policy.onRedisError == standIn
	}
	return h, nil
}

func after(wait time.Duration, run func()) {
	time.AfterFunc(wait, run)
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p := h.policy
	first, status := chargesOf(p, r)
	if status != 0 {
		turnAway(p, w, r, first, status)
		return
	}
	if first != nil {
		var verdict store.Verdict
		if p.stack == nil {
			verdict = store.Decide(h.store, first, first.Key, store.Now())
		} else {
			verdict = decideStack(p, h.store, r, first)
		}
		if verdict == store.Unavailable && !passWithoutRedis(p, w, first) {
			return
		}
		tightest := tally(p, first)
		if verdict == store.Refused {
			refuse(p, w, r, first, tightest)
			return
		}
		if tightest != nil && p.headers != nil {
			describe(p, w.Header(), first, tightest)
		}
		if p.paced && !hold(w, r, waitForTurn(p, first)) {
			return
		}
	}
	h.next.ServeHTTP(w, r)
}

// turnAway answers a request whose key is unusable or whose burst is 0.
func turnAway(p *policy, w http.ResponseWriter, r *http.Request, first *store.Charge, status int) {
	leaveUndecided(first, false)
	tightest := tally(p, first)
	if status == http.StatusTooManyRequests {
		refuse(p, w, r, first, tightest)
		return
	}
	reject(w, status)
}

// passWithoutRedis applies onRedisError's allow or deny.
func passWithoutRedis(p *policy, w http.ResponseWriter, first *store.Charge) bool {
	leaveUndecided(first, p.onRedisError == deny)
	for c := first; c != nil; c = c.Next {
		if c.Refused && !c.Plan.DryRun {
			tally(p, first)
			reject(w, http.StatusServiceUnavailable)
			return false
		}
	}
	return true
}
