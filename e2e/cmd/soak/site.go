package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ratelimiter/ratelimiter/e2e/harness"
	"github.com/ratelimiter/ratelimiter/internal/testbed"
)

const (
	gatewayCount = 2
	reloadEvery  = 2 * time.Second
	// manyKeys is well above maxKeys, so that the tables in memory are full when the heap is first measured.
	manyKeys, maxKeys = 50_000, 500
)

var topologies = []string{"single", "sentinel", "cluster"}

// site is two gateways and a Redis of each topology. Each topology has a route "many", with room
// for every request, and routes "hot" and "slow", each with one bucket that the load overruns.
type site struct {
	t        testbed.T
	single   *testbed.Redis
	sentinel *harness.Sentinel
	cluster  *harness.Cluster
	gateways []*harness.Gateway
	buckets  map[string][]*bucket // by topology

	dynamic    string
	reloads    int
	lastReload time.Time
}

func startSite(t testbed.T) *site {
	s := &site{
		t:        t,
		single:   testbed.StartRedis(t, testbed.RedisOptions{}),
		sentinel: harness.StartSentinel(t, testbed.RedisOptions{}, ""),
		cluster:  harness.StartCluster(t, testbed.RedisOptions{}),
		buckets:  map[string][]*bucket{},
	}
	addresses := map[string]string{
		"single":   fmt.Sprintf("endpoints: [%q]", s.single.Addr),
		"sentinel": fmt.Sprintf("endpoints: [%q], sentinel: {masterName: %s}", s.sentinel.Addr, harness.MasterName),
		"cluster":  fmt.Sprintf("endpoints: [%q]", s.cluster.Nodes[0].Addr),
	}
	limiters := map[string]string{}
	for _, topology := range topologies {
		options := fmt.Sprintf("keySource: ['header:X-User-Id'], maxKeys: %d, redis: {%s, timeout: %s}", maxKeys, addresses[topology], *timeout)
		limiters[topology+"-many"] = "rate: 1, burst: 1000, " + options
		s.buckets[topology] = []*bucket{
			{route: topology + "-hot", rate: 100, burst: 200, slack: 100 * time.Millisecond},
			{route: topology + "-slow", rate: 5, burst: 10},
		}
		for _, b := range s.buckets[topology] {
			limiters[b.route] = fmt.Sprintf("rate: %v, burst: %v, %s", b.rate, b.burst, options)
		}
	}
	s.dynamic = harness.PingRoutes(limiters)
	for range gatewayCount {
		g := harness.StartGateway(t, harness.GatewayOptions{Dynamic: s.dynamic})
		g.ServeMetrics()
		s.gateways = append(s.gateways, g)
	}
	return s
}

// serve lets time pass, and reloads the gateways in turn meanwhile.
func (s *site) serve(d time.Duration) {
	for end := time.Now().Add(d); time.Now().Before(end); time.Sleep(20 * time.Millisecond) {
		if time.Since(s.lastReload) >= reloadEvery/gatewayCount {
			s.gateways[s.reloads%gatewayCount].Reload(s.dynamic)
			s.reloads, s.lastReload = s.reloads+1, time.Now()
		}
	}
}

// fallbacks counts the decisions that the gateways made for want of a topology's Redis.
func (s *site) fallbacks(topology string) (sum float64) {
	for _, g := range s.gateways {
		metrics := g.Metrics()
		for _, route := range []string{"many", "hot", "slow"} {
			sum += metrics.Sum("ratelimiter_fallback_decisions_total", "middleware="+topology+"-"+route+"@file")
		}
	}
	return sum
}

// usage is what the gateways hold together.
type usage struct{ connections, goroutines, heap int }

func (s *site) usage() usage {
	var u usage
	for _, server := range slices.Concat([]*testbed.Redis{s.single}, s.sentinel.Servers, s.cluster.Nodes, []*testbed.Redis{s.sentinel.Redis}) {
		// The Sentinel names its connections, and the one that asks is not a gateway's either.
		u.connections += strings.Count(server.Text("CLIENT", "LIST", "TYPE", "normal"), " name= ") - 1
	}
	for _, g := range s.gateways {
		u.goroutines += g.Goroutines()
		u.heap += g.Heap()
	}
	return u
}
