// Package store decides whether requests fit their limits, in memory or through Redis.
//
// Times are microseconds, as float64 because that is all Lua has. Code on the
// request path uses functions, not methods: Yaegi takes over four times as long
// to call a method.
package store

import (
	"time"

	"github.com/ratelimiter/ratelimiter/internal/redis"
)

// Second is one second in the store's unit of time.
const Second = 1e6

// Verdict is the answer to a request as a whole.
type Verdict int

// Unavailable means that Redis did not answer and the store may not decide in memory.
const (
	Allowed Verdict = iota
	Refused
	Unavailable
)

// Charge is one request's claim on one bucket. A request's charges form a list,
// which costs Yaegi less than a slice.
type Charge struct {
	Plan *Plan
	Key  string
	Next *Charge

	// The result. An algorithm sets all but Refused.
	Refused bool    // this limit has no room
	Left    float64 // tokens in the bucket afterwards
	Retry   float64 // time until it holds Plan.Cost tokens
	Reset   float64 // time until it is full

	// A working copy of the bucket, for the algorithm. A new one is all zero.
	Amount float64
	Stamp  float64   // when Amount was true
	Past   []float64 // shared with the stored bucket: replace it, never change it

	id      string // the bucket's name in the table
	digest  string // its name in Redis, if known yet
	entry   *entry
	hot     bool    // worth keeping track of, for a lease
	wanted  float64 // the lease to ask for, in requests
	granted float64 // how many requests Redis was paid for
}

// Store is where one middleware's buckets live.
type Store struct {
	Table      *Table
	Algorithms []*Algorithm

	Redis    *redis.Client // nil for memory only
	KeyHead  string        // see KeyHead
	Fallback bool          // decide in memory when Redis does not answer

	// After runs a function later. Tests replace it to keep time in their hands.
	After func(time.Duration, func())
}

// Decide takes the cost of a request from all of its buckets or from none.
// Dry-run limits never refuse, and are charged only if every limit has room.
// On a Cluster, requests that share a bucket must give the same group.
func Decide(s *Store, first *Charge, group string, now float64) Verdict {
	if s.Redis == nil {
		return decideInMemory(s, first, now)
	}
	verdict := recall(s.Table, first, now)
	if verdict != Unavailable {
		return verdict
	}
	return ask(s, first, group, now)
}
