package store

import (
	"crypto/sha256"
	"time"

	"github.com/ratelimiter/ratelimiter/internal/clock"
)

const (
	maxIDLength = 32
	sampleSize  = 8
	sweepChunk  = 256
	sweepChunks = 4

	// While there is room, a full bucket stays this long, which saves making it anew for a client that returns.
	linger = 10 * clock.Second
	// A client counts as being refused until this long after its next token is due.
	refusalGrace = 10 * clock.Second
)

// entry is one bucket in memory, and a member of a ring.
type entry struct {
	id         string // empty once removed
	prev, next *entry

	fullAt        float64
	refusingUntil float64 // 0 in the quiet ring

	bucket Bucket
	view   *view // if set, it is newer than bucket
}

// Yaegi mixes up two recursive types that it first meets together. This has it meet entry before Charge,
// provided that the types of entry's fields are declared in files whose names sort before this one.
var _ = entry{}

// Table holds a bounded number of buckets. It outlives configurations.
type Table struct {
	entries  map[string]*entry
	capacity int
	quiet    *entry // the heads of two rings; refusing buckets are evicted last
	refusing *entry

	refusingCount int
	policies      int // how many it has served
	fallbacks     int64
}

// NewTable returns an empty table, which needs a capacity before use.
func NewTable() *Table {
	t := &Table{entries: map[string]*entry{}}
	t.quiet = newRing()
	t.refusing = newRing()
	return t
}

// Configure tells the table of a new policy. A smaller capacity takes full effect at the next Sweep.
func (t *Table) Configure(capacity int) {
	lock()
	defer unlock()
	t.capacity = capacity
	t.policies++
}

// Stats returns how many buckets the table holds, and how many decisions were made for want of Redis.
func (t *Table) Stats() (int, int64) {
	lock()
	defer unlock()
	return len(t.entries), t.fallbacks
}

func newRing() *entry {
	head := new(entry)
	head.prev = head
	head.next = head
	return head
}

// moveLast puts e at the end of a ring, whether or not it was in one.
func moveLast(e, head *entry) {
	if e.prev != nil {
		e.prev.next = e.next
		e.next.prev = e.prev
	}
	e.prev = head.prev
	e.next = head
	head.prev.next = e
	head.prev = e
}

// resumeAt turns a ring so that e comes first, and the next look starts where this one ended.
func resumeAt(head, e *entry) {
	if e != head {
		moveLast(head, e)
	}
}

func remove(t *Table, e *entry) {
	e.prev.next = e.next
	e.next.prev = e.prev
	if e.refusingUntil != 0 {
		t.refusingCount--
	}
	delete(t.entries, e.id)
	e.id = ""
}

// shorten bounds the memory for a long key. The result has no scope's first character.
func shorten(id string) string {
	sum := sha256.Sum256([]byte(id))
	return "~" + string(sum[:15])
}

// obtain returns the entry for an id, which it adds if need be.
func obtain(t *Table, id string, now float64) *entry {
	e := t.entries[id]
	if e != nil {
		return e
	}
	if len(t.entries) >= t.capacity {
		evict(t, now)
	}
	e = new(entry)
	e.id = id
	t.entries[id] = e
	moveLast(e, t.quiet)
	return e
}

// protect keeps a client that is being refused from being washed out by other keys.
func protect(t *Table, e *entry, due float64) {
	if e.refusingUntil == 0 {
		moveLast(e, t.refusing)
		t.refusingCount++
	}
	e.refusingUntil = due + refusalGrace
}

// evict removes, out of a small sample, the bucket that is nearest to full or was refused longest ago.
func evict(t *Table, now float64) {
	head := t.quiet
	// A tenth is kept for the others, or new clients would evict each other and never be limited.
	crowdedOut := len(t.entries)-t.refusingCount <= t.capacity/10
	if t.refusingCount > 0 && crowdedOut || t.refusing.next != t.refusing && t.refusing.next.fullAt <= now {
		head = t.refusing
	}
	e := head.next
	victim := e
	for n := 1; n < sampleSize && victim.fullAt > now && e.next != head; n++ {
		e = e.next
		if e.fullAt <= now || e.refusingUntil < victim.refusingUntil || e.refusingUntil == 0 && e.fullAt < victim.fullAt {
			victim = e
		}
	}
	resumeAt(head, e.next)
	remove(t, victim)
}

// Sweep removes full buckets. It holds the lock for a chunk at a time, and goes on while that pays.
func Sweep(t *Table, now float64) {
	for chunks := 0; chunks < sweepChunks; chunks++ {
		removed, held := sweepOnce(t, now)
		if held <= sweepChunk && removed == 0 {
			return
		}
		if removed > sweepChunk/4 {
			chunks--
		}
		time.Sleep(time.Millisecond)
	}
}

func sweepOnce(t *Table, now float64) (int, int) {
	lock()
	defer unlock()
	before := len(t.entries)
	cutoff := now
	if before < t.capacity/2 {
		cutoff = now - linger
	}
	sweepRing(t, t.refusing, now, cutoff)
	sweepRing(t, t.quiet, now, cutoff)
	for n := 0; n < sweepChunk && len(t.entries) > t.capacity; n++ {
		evict(t, now)
	}
	if before > 0 && len(t.entries) == 0 {
		t.entries = map[string]*entry{} // a map never shrinks
	}
	return before - len(t.entries), len(t.entries)
}

func sweepRing(t *Table, head *entry, now, cutoff float64) {
	next := head.next
	for n := 0; n < sweepChunk && next != head; n++ {
		e := next
		next = e.next
		if e.fullAt <= cutoff {
			remove(t, e)
		} else if e.refusingUntil != 0 && e.refusingUntil < now {
			e.refusingUntil = 0
			t.refusingCount--
			moveLast(e, t.quiet)
		}
	}
	resumeAt(head, next)
}
