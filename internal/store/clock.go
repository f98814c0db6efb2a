package store

import "time"

var (
	started   = time.Now()
	startedAt = float64(started.UnixMicro())
)

// Now returns Unix time as counted on the monotonic clock since start-up,
// so that setting the system's clock neither grants tokens nor takes them.
func Now() float64 {
	return startedAt + float64(time.Since(started)/time.Microsecond)
}
