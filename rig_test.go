package ratelimiter

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sort"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ratelimiter/ratelimiter/internal/redis"
	"github.com/ratelimiter/ratelimiter/internal/store"
	"github.com/ratelimiter/ratelimiter/internal/testbed"
)

// A Monday, 00:00 UTC, so that windows start with the timeline.
var epoch = float64(time.Date(2030, 1, 7, 0, 0, 0, 0, time.UTC).UnixMicro())

// steeredClock goes before the real script, and has TIME and expiry follow a key that the test sets.
const steeredClock = `
local real = redis
local clock = tonumber(real.call('GET', '%[1]s:clock'))
local redis = {call = function(command, ...)
  if command == 'TIME' then return {math.floor(clock / 1e6), clock %% 1e6} end
  local args = {...}
  if command == 'MGET' then
    for _, key in ipairs(args) do
      local expiry = real.call('HGET', '%[1]s:expiry', key)
      if expiry and tonumber(expiry) <= clock then real.call('DEL', key) end
    end
  elseif args[3] == 'PX' then
    real.call('SET', args[1], args[2], 'PX', args[4]) -- Redis must accept it
    real.call('HSET', '%[1]s:expiry', args[1], clock + args[4] * 1000)
    return real.call('SET', args[1], args[2])
  end
  return real.call(command, ...)
end}
`

var rigs atomic.Int64

// rig runs gateways on a clock that the test moves.
type rig struct {
	t        *testing.T
	server   *testbed.Redis // nil for memory
	prefix   string
	policy   *policy
	gateways []*store.Store
	skew     []float64 // of each gateway's clock
	now      float64
	timers   []timer
}

type timer struct {
	at  float64
	run func()
}

// configOf reads options written as JSON with single quotes and without the outer braces.
func configOf(t *testing.T, options string) *Config {
	t.Helper()
	config := CreateConfig()
	decoder := json.NewDecoder(strings.NewReader("{" + strings.ReplaceAll(options, "'", `"`) + "}"))
	decoder.DisallowUnknownFields()
	testbed.Must(t, decoder.Decode(config))
	return config
}

func requestWith(headers ...string) *http.Request {
	r := httptest.NewRequest(http.MethodGet, "/", nil)
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		r.Header.Add(name, value)
	}
	return r
}

func newTable() *store.Table {
	table := store.NewTable()
	table.Configure(defaultMaxKeys)
	return table
}

func newRig(t *testing.T, server *testbed.Redis, gateways int, options string) *rig {
	t.Helper()
	g := &rig{t: t, server: server, prefix: fmt.Sprint("rig", rigs.Add(1)), skew: make([]float64, gateways)}
	g.configure(options)
	g.setClock(epoch)
	var client *redis.Client
	if server != nil {
		ctx, cancel := context.WithCancel(context.Background())
		t.Cleanup(cancel)
		settings := redis.Settings{Endpoints: []string{server.Addr}, Timeout: time.Minute, DialTimeout: time.Minute, PoolSize: 1, KeyPrefix: g.prefix}
		client = redis.Open(ctx, settings, fmt.Sprintf(steeredClock, g.prefix)+script)
	}
	for i := 0; i < gateways; i++ {
		i := i
		g.gateways = append(g.gateways, &store.Store{
			Clock: func() float64 { return g.now + g.skew[i] },
			Table: newTable(), Algorithms: algorithms, Redis: client, KeyHead: store.KeyHead(g.prefix, "test"),
			After: func(wait time.Duration, run func()) {
				g.timers = append(g.timers, timer{g.now + float64(max(0, wait.Microseconds())), run})
			},
		})
	}
	return g
}

func (g *rig) configure(options string) {
	g.t.Helper()
	p, err := newPolicy(configOf(g.t, options), "test", nil)
	testbed.Must(g.t, err)
	g.policy = p
	for _, s := range g.gateways {
		s.Table.Configure(defaultMaxKeys)
	}
}

func (g *rig) setClock(now float64) {
	if g.server != nil && now != g.now {
		g.server.Do("SET", g.prefix+":clock", int64(now))
	}
	g.now = now
}

// advance moves the clock to a time since the epoch, and runs the timers on the way.
func (g *rig) advance(to time.Duration) {
	target := epoch + float64(to.Microseconds())
	sort.SliceStable(g.timers, func(i, j int) bool { return g.timers[i].at < g.timers[j].at })
	for len(g.timers) > 0 && g.timers[0].at <= target {
		next := g.timers[0]
		g.timers = g.timers[1:]
		g.setClock(max(g.now, next.at))
		next.run()
		g.awaitHandBacks()
	}
	g.setClock(target)
}

// request returns the finished job, and whether the request passed.
func (g *rig) request(gateway int, headers ...string) (*job, bool) {
	g.t.Helper()
	return g.submit(g.policy, g.gateways[gateway], requestWith(headers...))
}

func (g *rig) submit(p *policy, s *store.Store, r *http.Request) (*job, bool) {
	g.t.Helper()
	own := *s // making a store ready writes to it
	l := &limiter{policy: p, store: &own}
	handlerFor(l, nil)
	j := &job{limiter: l, request: r, writer: httptest.NewRecorder(), done: make(chan bool, 1), answer: new(answer)}
	arrivals <- j
	<-j.done
	if j.charges.Verdict == store.Unavailable {
		g.t.Fatal("Redis did not decide")
	}
	return j, j.charges.Verdict == store.Allowed
}

// awaitHandBacks sends a request of no consequence, which Redis answers after all that went before.
func (g *rig) awaitHandBacks() {
	p, err := newPolicy(configOf(g.t, `'rate':'1'`), "barrier", nil)
	testbed.Must(g.t, err)
	s := *g.gateways[0]
	s.Table = newTable()
	g.submit(p, &s, requestWith())
}
