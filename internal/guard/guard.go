// Package guard keeps a panic of ours from ending Traefik.
package guard

import "log"

// Survive is deferred at the top of every goroutine and timer that has nothing to clean up.
func Survive() {
	Caught(recover())
}

// Caught takes the result of recover, and logs and reports a panic.
func Caught(cause interface{}) bool {
	if cause == nil {
		return false
	}
	log.Printf("ratelimiter: recovered from a panic: %v", cause)
	return true
}
