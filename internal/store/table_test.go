package store

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/ratelimiter/ratelimiter/internal/clock"
)

func TestEvictionOrder(t *testing.T) {
	const now = 100 * clock.Second
	table := NewTable()
	table.Configure(5)
	for _, e := range []entry{
		{id: "refused lately", fullAt: now + 1, refusingUntil: now + 2},
		{id: "nearly empty", fullAt: now + 9},
		{id: "refused earlier", fullAt: now + 1, refusingUntil: now + 1},
		{id: "nearly full", fullAt: now + 2},
		{id: "full", fullAt: now},
	} {
		added := obtain(table, e.id, now)
		added.fullAt = e.fullAt
		if e.refusingUntil != 0 {
			protect(table, added, e.refusingUntil)
		}
	}
	for _, id := range []string{"full", "nearly full", "nearly empty", "refused earlier", "refused lately"} {
		if evict(table, now); table.entries[id] != nil {
			t.Fatalf("%q should have gone next", id)
		}
	}
}

func TestSweepRemovesFullBucketsAndAppliesTheCapacity(t *testing.T) {
	table := NewTable()
	table.Configure(5000)
	for i := 0; i < 5000; i++ {
		obtain(table, fmt.Sprint(i), 0).fullAt = float64(1+i%2*100) * clock.Second
	}
	for _, stage := range []struct {
		capacity int
		now      float64
		want     int
	}{{5000, 0, 5000}, {5000, 50 * clock.Second, 2500}, {10, 50 * clock.Second, 10}, {10, 200 * clock.Second, 0}} {
		table.Configure(stage.capacity)
		Sweep(table, stage.now)
		if held, _ := table.Stats(); held != stage.want {
			t.Fatalf("%+v: %d buckets", stage, held)
		}
	}
}

func TestTheLargestBucketsFitIn300Bytes(t *testing.T) {
	const capacity = 100000
	for name, fill := range map[string]func(*entry){
		"sliding window": func(e *entry) { e.bucket.Past = make([]float64, 12) },
		"from Redis":     func(e *entry) { e.view = new(view) },
	} {
		var before, after runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&before)
		table := NewTable()
		table.Configure(capacity)
		for i := 0; i < 5*capacity; i++ {
			fill(obtain(table, fmt.Sprintf("%0*d", maxIDLength, i), 0))
		}
		runtime.GC()
		runtime.ReadMemStats(&after)
		held, _ := table.Stats()
		size := (after.HeapAlloc - before.HeapAlloc) / uint64(held)
		t.Logf("%s: %d bytes", name, size)
		if size > 300 {
			t.Errorf("%s: too large", name)
		}
	}
}

func TestRefusedClientsLeaveRoomForNewOnes(t *testing.T) {
	table := NewTable()
	table.Configure(100)
	for i := 0; i < 110; i++ {
		e := obtain(table, fmt.Sprint(i), 0)
		e.fullAt = clock.Second
		if i < 100 {
			protect(table, e, clock.Second)
		}
	}
	for i := 100; i < 110; i++ {
		if table.entries[fmt.Sprint(i)] == nil {
			t.Errorf("new client %d was evicted", i)
		}
	}
}
