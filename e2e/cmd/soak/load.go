package main

import (
	"math/rand"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ratelimiter/ratelimiter/e2e/harness"
)

// Each topology has clients of its own, so that a frozen Redis does not take the load off the others.
const clientsPerTopology = 16

// load sends requests as fast as they are answered.
type load struct {
	sent    atomic.Int64
	stopped atomic.Bool
	running sync.WaitGroup
	gate    sync.RWMutex // held for writing to pause

	mu             sync.Mutex
	statuses       map[int]int // 0 stands for no answer
	wronglyRefused int
	longestWait    time.Duration
}

func startLoad(s *site) *load {
	l := &load{statuses: map[int]int{}}
	seeds := rand.New(rand.NewSource(*seed))
	for _, topology := range topologies {
		for client := range clientsPerTopology {
			random := rand.New(rand.NewSource(seeds.Int63()))
			l.running.Go(func() {
				for !l.stopped.Load() {
					l.send(s.gateways[client%gatewayCount], topology, s.buckets[topology], random)
				}
			})
		}
	}
	s.t.Cleanup(l.stop)
	return l
}

// send asks, with equal chances, for each watched bucket or for one of many others.
func (l *load) send(g *harness.Gateway, topology string, buckets []*bucket, random *rand.Rand) {
	var watched *bucket
	route, user := topology+"-many", strconv.Itoa(random.Intn(manyKeys))
	if choice := random.Intn(len(buckets) + 1); choice < len(buckets) && !resting() {
		watched = buckets[choice]
		route, user = watched.route, "watched"
	}
	request := harness.NewRequest(http.MethodGet, "http://"+g.Addr+"/"+route, "X-User-Id: "+user)
	l.gate.RLock()
	sent := now()
	response, _ := harness.Try(request)
	answered := now()
	l.gate.RUnlock()

	l.sent.Add(1)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.statuses[response.Status]++
	l.longestWait = max(l.longestWait, answered-sent)
	switch {
	case watched != nil && response.Status == http.StatusOK:
		watched.admitted = append(watched.admitted, span{sent, answered})
	case watched == nil && response.Status == http.StatusTooManyRequests:
		l.wronglyRefused++
	}
}

// resting lets the watched buckets refill now and then, since a drained one gives no leases.
func resting() bool { return now()%(7*time.Second) < 2*time.Second }

// usageAtRest pauses the load, so that nothing in flight is measured.
func (l *load) usageAtRest(s *site) usage {
	l.gate.Lock()
	defer l.gate.Unlock()
	time.Sleep(2 * time.Second)
	return s.usage()
}

func (l *load) stop() {
	l.stopped.Store(true)
	l.running.Wait()
}
