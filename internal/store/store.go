// Package store decides whether requests fit their limits, in memory or through Redis.
//
// A request passes through stages, each a goroutine with one endless loop:
//
//	recall          decides from a lease or a remembered refusal, or passes it on to
//	sendBatches     and settleBatches, which have Redis decide, or pass it on to
//	decideInMemory  which also serves stores without Redis.
//
// Yaegi allocates every variable and temporary of a function at each call, but
// not at each round of a loop. So the stages keep the common case inside their loops.
package store

import (
	"sync"
	"time"

	"github.com/ratelimiter/ratelimiter/internal/guard"
	"github.com/ratelimiter/ratelimiter/internal/redis"
)

// Verdict is the answer to a request as a whole.
type Verdict int

// Unavailable means that Redis did not answer and the store may not decide in memory.
const (
	Allowed Verdict = iota
	Refused
	Unavailable
)

// Bucket is what an algorithm keeps. A new one is all zero.
type Bucket struct {
	Amount float64
	Stamp  float64   // when Amount was true
	Past   []float64 // copies of a Bucket share it: replace it, never change it
}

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

	Bucket // a working copy, for the algorithm

	id      string // the bucket's name in the table
	entry   *entry
	spent   bool    // it has been paid from a lease
	lease   float64 // requests to ask for beyond this one; below 0, to hand back
	voidAt  float64 // of the lease handed back
	granted float64 // requests that Redis was paid for
}

// Request takes its cost from all of its buckets or from none.
// Dry-run limits never refuse, and are charged only if every limit has room.
type Request struct {
	Store   *Store
	First   *Charge
	Charges int    // how many
	Group   string // on a Cluster, equal for requests that share a bucket

	Caller  interface{} // the caller's own; Yaegi cannot be trusted with type parameters
	Verdict Verdict

	since     float64 // when its wait for Redis began
	alone     bool    // it gets a call of its own
	arrived   float64
	tag       int
	hot       bool // all of its buckets are worth a lease
	tries     int  // calls that Redis has given back
	returning bool // it hands back a lease, and nobody waits for it
	fellBack  bool
}

// Store is where one middleware's buckets live.
type Store struct {
	Table      *Table
	Algorithms []*Algorithm

	Redis    *redis.Client // nil for memory only
	KeyHead  string        // see KeyHead
	Fallback bool          // decide in memory when Redis does not answer

	keyStart, taggedKeyStart string

	// Tests set these to keep time in their hands.
	Clock func() float64
	After func(time.Duration, func())
}

// QueueLength is how many requests may wait for a stage before their senders do.
const QueueLength = 4096

var (
	// Decided delivers every request with its verdict. Its reader must never wait for the store.
	Decided = make(chan *Request, QueueLength)

	toRecall = make(chan *Request, QueueLength)
	toMemory = make(chan *Request, QueueLength)

	// tables is the lock on all tables and lanes: a channel, which costs Yaegi a third of a mutex.
	tables = make(chan bool, 1)

	starting sync.Once
)

// Inbox makes a store ready, and returns where its requests go.
func Inbox(s *Store) chan *Request {
	starting.Do(func() {
		go runStage(recall)
		go runStage(decideInMemory)
	})
	if s.Redis == nil {
		return toMemory
	}
	length := len(s.KeyHead) + digestBytes/3*4
	s.keyStart = redis.KeyStart(length, false) + s.KeyHead
	s.taggedKeyStart = redis.KeyStart(length, true) + s.KeyHead
	return toRecall
}

// Follow has a request share the timeout of one that has been decided. It reports false if Redis failed that one.
func Follow(r, earlier *Request) bool {
	r.since = earlier.since
	r.alone = r.since != 0
	return !earlier.fellBack
}

// hand is the request that a stage is working on, with the lock held.
type hand struct {
	request *Request
}

// runStage starts a stage again after a panic, which costs only the request in hand.
func runStage(stage func(*hand)) {
	for {
		h := new(hand)
		attempt(stage, h)
		unlock()
		if !h.request.returning {
			h.request.Verdict = Unavailable
			Decided <- h.request
		}
	}
}

func attempt(stage func(*hand), h *hand) {
	defer guard.Survive()
	stage(h)
}

func lock() { tables <- true }

func unlock() { <-tables }
