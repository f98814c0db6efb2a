// Package guard keeps a panic of ours from ending Traefik.
package guard

import "log"

// Survive is deferred at the top of every goroutine and timer of the plugin.
func Survive() {
	if cause := recover(); cause != nil {
		log.Printf("ratelimiter: recovered from a panic: %v", cause)
	}
}
