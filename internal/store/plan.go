package store

import (
	"crypto/sha256"
	"strings"
)

// Algorithm is one way to count, written twice: in Go for memory and in Lua for Redis.
type Algorithm struct {
	Name string

	// Step brings the bucket in c forward to now.
	// It takes the given tokens if they are there, reports whether it did, and
	// sets c.Left, c.Retry and c.Reset for the bucket as it then stands. The store sets c.Stamp.
	Step func(c *Charge, now, take float64) bool

	// Lua is the same as a function(amount, stamp, past, rate, period, burst, cost, take)
	// that returns taken, left, retry, reset, amount, past. It can read now and slack.
	// past is a string of packed doubles.
	Lua string

	Window   bool // has no burst, and its tiers share one period
	Paced    bool // admitted requests wait their turn
	Leasable bool // tokens may be taken ahead of use, and a negative take returns them
}

// Slack absorbs rounding, so that ten refills of 0.1 make a whole token.
const Slack = 1e-9

// Plan is one limit's numbers for one tier.
type Plan struct {
	ID        int // the caller's own
	Algorithm int // index into Store.Algorithms
	Rate      float64
	Period    float64
	Burst     float64
	Cost      float64
	Keep      float64 // the least time that a bucket is kept, for the sake of other tiers
	DryRun    bool

	scope    string  // starts the text that names a bucket in Redis
	scopeID  string  // starts its name in the table
	half     float64 // of the burst
	maxLease float64 // in requests; 0 if the plan takes no leases
	wire     string  // the plan as the script reads it
	wireLast string  // the same for the last charge of a request
}

// Prepare completes a plan. Plans with equal scopes share their buckets.
func Prepare(p *Plan, algorithm *Algorithm, scope []string) {
	p.scope = strings.Join(scope, "\n") + "\n"
	sum := sha256.Sum256([]byte(p.scope))
	p.scopeID = "#" + string(sum[:5])
	p.half = p.Burst / 2
	if algorithm.Leasable {
		p.maxLease = largestLease(p)
	}
	p.wire = encodePlan(p, false, 0, 0)
	p.wireLast = encodePlan(p, true, 0, 0)
}

const (
	formatVersion = "1"
	digestBytes   = 9
	maxNameInKey  = 100

	// MaxKeyPrefix bounds the length of keys.
	MaxKeyPrefix = 100
)

// KeyHead returns what all of a middleware's keys in Redis start with. The name
// is there for people, so it can be cut, and lose its provider and the braces that a Cluster reads.
func KeyHead(prefix, middleware string) string {
	name, _, _ := strings.Cut(middleware, "@")
	name = strings.NewReplacer("{", "(", "}", ")").Replace(name)
	if len(name) > maxNameInKey {
		name = name[:maxNameInKey]
	}
	return prefix + ":" + formatVersion + ":" + name + ":"
}
