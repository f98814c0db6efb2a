package redis

import (
	"sort"

	"github.com/ratelimiter/ratelimiter/internal/clock"
)

// RoundTripBounds are the upper ends of the histogram's classes, on the clock.
var RoundTripBounds = []float64{250, 500, 1e3, 2500, 5e3, 10e3, 25e3, 50e3, 100e3, 250e3, 1e6}

// Stats describe one server.
type Stats struct {
	Down       bool
	Errors     int64
	RoundTrips []int64 // a count for each class, and one for all that took longer
	Total      float64
}

func newStats() *Stats {
	return &Stats{RoundTrips: make([]int64, len(RoundTripBounds)+1)}
}

func observe(s *server, sentAt float64) {
	now := clock.Now()
	elapsed := now - sentAt
	if elapsed < nearRoundTrip {
		s.nearUntil = now + nearFor
	}
	s.stats.RoundTrips[sort.SearchFloat64s(RoundTripBounds, elapsed)]++
	s.stats.Total += elapsed
}

// Servers returns the statistics of every server in use, by address.
func Servers() map[string]*Stats {
	clientsMu.Lock()
	defer clientsMu.Unlock()
	all := map[string]*Stats{}
	for _, c := range clients {
		addStats(all, c)
	}
	return all
}

func addStats(all map[string]*Stats, c *Client) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for addr, s := range c.servers {
		sum := all[addr]
		if sum == nil {
			sum = newStats()
			all[addr] = sum
		}
		sum.Down = sum.Down || s.down
		sum.Errors += s.stats.Errors
		sum.Total += s.stats.Total
		for class, count := range s.stats.RoundTrips {
			sum.RoundTrips[class] += count
		}
	}
}
