package main

import (
	"math/rand"
	"slices"
	"time"

	"github.com/ratelimiter/ratelimiter/e2e/harness"
	"github.com/ratelimiter/ratelimiter/internal/testbed"
)

// fault is something that happens to one topology. When run returns, that Redis is healthy again.
type fault struct {
	topology, name string
	harmless       bool // Redis answers throughout and keeps its data, so the tight bound goes on holding
	run            func()
}

// faults returns one of each kind.
func (s *site) faults(random *rand.Rand) []fault {
	// An outage outlasts two timeouts, so that a request which waits for its end stands out.
	outage := func() { s.serve(2**timeout + time.Duration(random.Int63n(int64(time.Second)))) }
	kill := func(server *testbed.Redis) { server.Kill(); outage(); server.Restart() }
	freeze := func(server *testbed.Redis) { server.Freeze(); outage(); server.Thaw() }
	node := func() *testbed.Redis { return s.cluster.Nodes[random.Intn(len(s.cluster.Nodes))] }
	return []fault{
		{"single", "killed", false, func() { kill(s.single) }},
		{"single", "frozen", false, func() { freeze(s.single) }},
		{"single", "flushed", false, func() { s.single.Do("FLUSHALL") }},
		{"single", "scripts flushed", true, func() { s.single.Do("SCRIPT", "FLUSH") }},
		{"single", "connections cut", false, func() { s.single.Do("CLIENT", "KILL", "TYPE", "normal") }},
		{"sentinel", "master killed", false, func() { s.failOver((*testbed.Redis).Kill, (*testbed.Redis).Restart) }},
		{"sentinel", "master demoted", false, func() { s.failOver(func(*testbed.Redis) { s.sentinel.Failover() }, func(*testbed.Redis) {}) }},
		{"cluster", "node killed", false, func() { kill(node()); s.cluster.AwaitHealthy() }},
		{"cluster", "node frozen", false, func() { freeze(node()) }},
		{"cluster", "resharded", true, func() { s.reshard(random) }},
	}
}

// failOver loses the master, and brings it back as the replica of its successor.
func (s *site) failOver(lose, regain func(*testbed.Redis)) {
	s.sentinel.AwaitReplica()
	old := s.sentinel.Master()
	lose(old)
	master := s.sentinel.AwaitNewMaster(old)
	regain(old)
	harness.Follow(s.t, old, master)
}

// reshard moves the slots of the watched buckets and of some others, and leaves them half moved for a while.
func (s *site) reshard(random *rand.Rand) {
	var slots []int
	for _, key := range s.cluster.Keys("*:cluster-[hs]*") {
		slots = append(slots, s.cluster.Slot(key))
	}
	others := s.cluster.Keys("*:cluster-many*")
	for range min(len(others), 8) {
		slots = append(slots, s.cluster.Slot(others[random.Intn(len(others))]))
	}
	slices.Sort(slots)
	var migrations []harness.Migration
	for _, slot := range slices.Compact(slots) {
		migrations = append(migrations, s.cluster.Migrate(slot))
	}
	s.serve(500 * time.Millisecond)
	for _, migration := range migrations {
		migration.Finish()
	}
}

// outcome is a fault that has been injected, from its start until no gateway decides in memory any more.
type outcome struct {
	fault
	span
	recovery time.Duration // from Redis's return to the end of the span
}

func (s *site) inject(f fault) outcome {
	f.name = f.topology + ": " + f.name
	result := outcome{fault: f, span: span{from: now()}}
	f.run()
	healed := now()
	result.to = healed
	// The fault is over once a second has passed without a decision in memory, or that is long overdue.
	for count := s.fallbacks(f.topology); now()-result.to < time.Second && result.to-healed < 10*time.Second; {
		s.serve(100 * time.Millisecond)
		if latest := s.fallbacks(f.topology); latest != count {
			count, result.to = latest, now()
		}
	}
	result.recovery = result.to - healed
	return result
}
