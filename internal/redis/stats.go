package redis

import "time"

// RoundTripBounds are the upper ends of the histogram's classes.
var RoundTripBounds = []time.Duration{
	250 * time.Microsecond, 500 * time.Microsecond, time.Millisecond, 2500 * time.Microsecond, 5 * time.Millisecond,
	10 * time.Millisecond, 25 * time.Millisecond, 50 * time.Millisecond, 100 * time.Millisecond, 250 * time.Millisecond, time.Second,
}

// Stats describe one server.
type Stats struct {
	Down       bool
	Errors     int64
	RoundTrips []int64 // a count for each class, and one for all that took longer
	Total      time.Duration
}

func newStats() *Stats {
	return &Stats{RoundTrips: make([]int64, len(RoundTripBounds)+1)}
}

func observe(stats *Stats, elapsed time.Duration) {
	class := 0
	for class < len(RoundTripBounds) && elapsed > RoundTripBounds[class] {
		class++
	}
	stats.RoundTrips[class]++
	stats.Total += elapsed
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
