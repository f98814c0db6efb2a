// Package testbed starts real programs on loopback for the tests, the demo and
// the benchmark. The plugin never imports it.
package testbed

import (
	"fmt"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"
)

// T is the part of testing.TB that the testbed uses, so that commands can use the testbed too.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
	Logf(format string, args ...any)
	Failed() bool
	Cleanup(func())
	TempDir() string
}

// patience is long because a busy machine must not fail a test.
const patience = 60 * time.Second

// Eventually polls until done reports true, and fails if that takes over a minute.
func Eventually(t T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited %v for %s", patience, what)
		}
	}
}

// Must fails on an error.
func Must(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// Main runs a command, and its clean-ups when it returns, fails or is interrupted.
func Main(run func(T)) {
	c := &command{}
	interrupted := make(chan os.Signal, 1)
	signal.Notify(interrupted, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	go func() {
		<-interrupted
		c.exit(130)
	}()
	defer c.cleanUp()
	run(c)
}

type command struct {
	mu       sync.Mutex
	cleanups []func()
	failed   bool
	cleaning sync.Once
}

func (c *command) Helper() {}

func (c *command) Logf(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }

func (c *command) Fatalf(format string, args ...any) {
	c.Logf(format, args...)
	c.mu.Lock()
	c.failed = true
	c.mu.Unlock()
	c.exit(1)
}

func (c *command) Failed() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.failed
}

func (c *command) Cleanup(cleanup func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.cleanups = append(c.cleanups, cleanup)
}

func (c *command) TempDir() string {
	dir, err := os.MkdirTemp("", "ratelimiter")
	Must(c, err)
	c.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

func (c *command) cleanUp() {
	c.cleaning.Do(func() {
		c.mu.Lock()
		cleanups := c.cleanups
		c.mu.Unlock()
		for i := len(cleanups) - 1; i >= 0; i-- {
			cleanups[i]()
		}
	})
}

func (c *command) exit(code int) {
	c.cleanUp()
	os.Exit(code)
}
