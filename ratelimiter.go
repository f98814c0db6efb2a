// Package ratelimiter limits request rates, with buckets that gateways share through Redis.
// It is a Traefik plugin and an ordinary net/http middleware.
//
// A request waits while it passes three stages, which all middlewares share:
//
//	resolveKeys → the store → answerRequests
//
// Each stage is a goroutine with one endless loop, because of how Traefik runs this code: Yaegi
// allocates every variable and temporary of a function at each call, but not at each round of a
// loop. Rare cases are still calls.
package ratelimiter

import (
	"context"
	"fmt"
	"net/http"
	"sync"

	"github.com/ratelimiter/ratelimiter/internal/guard"
	"github.com/ratelimiter/ratelimiter/internal/redis"
	"github.com/ratelimiter/ratelimiter/internal/store"
)

// limiter is a policy with the store for its buckets.
type limiter struct {
	policy *policy
	store  *store.Store
	inbox  chan *store.Request
}

// job is a request on its way through the stages.
type job struct {
	limiter *limiter
	request *http.Request
	writer  http.ResponseWriter // the stages only set its headers
	done    chan bool           // gets true if the request passes at once, and otherwise false
	answer  *answer             // in that case

	charges *store.Request

	unusual  bool           // some of the following is set
	skipped  []*int64       // the counters of limits that have no bucket for it
	status   int            // it is turned away without a look at any bucket
	rejected bool           // and not with the configured refusal
	trials   *store.Request // see markSharedSources
	task     func()         // see withCounters
}

var (
	script = store.Script(algorithms)

	arrivals = make(chan *job, store.QueueLength)
	starting sync.Once
)

// New returns the middleware. Middlewares with the same name share their buckets, which is
// how those outlive a reload. Its buckets and connections are released some time after ctx ends.
func New(ctx context.Context, next http.Handler, config *Config, name string) (http.Handler, error) {
	l, err := newLimiter(ctx, config, name)
	if err != nil {
		return nil, fmt.Errorf("ratelimiter %s: %w", name, err)
	}
	if l == nil {
		return http.HandlerFunc(serveMetrics), nil
	}
	return handlerFor(l, next), nil
}

func handlerFor(l *limiter, next http.Handler) http.Handler {
	starting.Do(startStages)
	l.inbox = store.Inbox(l.store)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		j := new(job)
		j.limiter = l
		j.writer = w
		j.request = r
		j.done = make(chan bool, 1)
		arrivals <- j
		if <-j.done || carryOut(j.answer, w, r) {
			next.ServeHTTP(w, r)
		}
	})
}

// newLimiter returns nil for the metrics endpoint.
func newLimiter(ctx context.Context, config *Config, name string) (l *limiter, err error) {
	// A panic here would stop all of Traefik's further reloads.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("internal error: %v", cause)
		}
	}()
	wantsMetrics, err := isMetricsEndpoint(config)
	if err != nil || wantsMetrics {
		return nil, err
	}
	p, table, err := register(ctx, config, name)
	if err != nil {
		return nil, err
	}
	s := &store.Store{Table: table, Algorithms: algorithms}
	if p.redis != nil {
		s.Redis = redis.Open(ctx, *p.redis, script)
		s.KeyHead = store.KeyHead(p.redis.KeyPrefix, name)
		s.Fallback = p.onRedisError == standIn
	}
	return &limiter{policy: p, store: s}, nil
}

func startStages() {
	go runStage(resolveKeys)
	go runStage(answerRequests)
}

// hand is the job that a stage is working on.
type hand struct {
	job *job
}

// runStage starts a stage again after a panic, and lets the request in hand pass.
func runStage(stage func(*hand)) {
	for {
		h := new(hand)
		attempt(stage, h)
		h.job.done <- true
	}
}

func attempt(stage func(*hand), h *hand) {
	defer guard.Survive()
	stage(h)
}
