package main

import (
	"slices"
	"sync"

	"github.com/ratelimiter/ratelimiter/internal/testbed"
)

// scoped stops what run has started as soon as run returns, so that no row inherits a process from another.
func scoped(t testbed.T, run func(testbed.T)) {
	s := &scope{T: t}
	run(s)
	for _, cleanup := range slices.Backward(s.cleanups) {
		cleanup()
	}
}

type scope struct {
	testbed.T
	cleanups []func()
}

func (s *scope) Cleanup(cleanup func()) {
	once := sync.OnceFunc(cleanup)
	s.cleanups = append(s.cleanups, once)
	s.T.Cleanup(once) // in case of an interrupt or a failure
}
