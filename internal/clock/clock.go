// Package clock tells the time in microseconds, as a float64 because that is all Lua has.
package clock

import "time"

// Second is one second on this clock.
const Second = 1e6

var (
	started   = time.Now()
	startedAt = float64(started.UnixMicro())
)

// Now returns Unix time as counted on the monotonic clock since start-up,
// so that setting the system's clock neither grants tokens nor takes them.
func Now() float64 {
	return startedAt + float64(time.Since(started)/time.Microsecond)
}

// Span converts a duration to this clock.
func Span(duration time.Duration) float64 {
	return float64(duration / time.Microsecond)
}

// Duration converts a span of this clock.
func Duration(span float64) time.Duration {
	return time.Duration(span) * time.Microsecond
}
