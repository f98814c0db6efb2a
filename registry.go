package ratelimiter

import (
	"context"
	"encoding/json"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/ratelimiter/ratelimiter/internal/clock"
	"github.com/ratelimiter/ratelimiter/internal/guard"
	"github.com/ratelimiter/ratelimiter/internal/store"
)

const (
	// A middleware that vanishes for less than this, as when its container restarts, keeps its buckets.
	keepUnconfigured = time.Minute
	longestReload    = 30 * time.Second
)

// middleware is what outlives a reload.
type middleware struct {
	table       *store.Table
	policy      *policy
	fingerprint string // of the options that the policy was made from

	owner     context.Context
	renewed   time.Time
	confirmed time.Time // when it was last seen to be configured
}

var (
	registryMu  sync.Mutex
	registry    = map[string]*middleware{}
	lastRenewal time.Time
	sweeping    bool
)

// register returns a middleware's policy and table. Traefik calls New for every
// router at every reload, so a policy is made only when its options have changed.
func register(ctx context.Context, config *Config, name string) (*policy, *store.Table, error) {
	// Only an unknown option can fail to encode, and newPolicy refuses that.
	encoded, _ := json.Marshal(config)
	fingerprint := string(encoded) + " " + os.Getenv(urlVariable)

	registryMu.Lock()
	defer registryMu.Unlock()
	m := registry[name]
	if m == nil {
		m = &middleware{table: store.NewTable()}
	}
	if m.fingerprint != fingerprint {
		p, err := newPolicy(config, name, m.policy)
		if err != nil {
			return nil, nil, err
		}
		m.policy = p
		m.fingerprint = fingerprint
		m.table.Configure(p.maxKeys)
	}
	registry[name] = m
	lastRenewal = time.Now()
	m.owner = ctx
	m.renewed = lastRenewal
	m.confirmed = lastRenewal
	if !sweeping {
		sweeping = true
		go sweep()
	}
	return m.policy, m.table, nil
}

// sweep frees memory once a second, for as long as there are middlewares.
func sweep() {
	defer guard.Survive()
	for {
		time.Sleep(time.Second)
		store.DropIdleLanes()
		tables := pruneRegistry(time.Now())
		if len(tables) == 0 {
			return
		}
		for _, table := range tables {
			store.Sweep(table, clock.Now())
		}
	}
}

// pruneRegistry forgets what is no longer configured and returns the tables of the rest.
func pruneRegistry(now time.Time) []*store.Table {
	registryMu.Lock()
	defer registryMu.Unlock()
	var tables []*store.Table
	for name, m := range registry {
		if isConfigured(name, m) {
			m.confirmed = now
		} else if now.Sub(m.confirmed) > keepUnconfigured {
			delete(registry, name)
			continue
		}
		tables = append(tables, m.table)
	}
	sweeping = len(tables) > 0
	return tables
}

func isConfigured(name string, m *middleware) bool {
	// Traefik 2.11 never ends the context. There a middleware (name@provider) is gone once a reload has passed it by.
	if m.owner.Done() == nil && strings.Contains(name, "@") {
		return lastRenewal.Sub(m.renewed) < longestReload
	}
	return m.owner.Err() == nil
}
