package main

import (
	"fmt"
	"net/http"
	"strings"
	"time"
)

// report prints figures, and counts those that are out of bounds.
type report struct{ failures int }

func (r *report) line(ok bool, name, format string, args ...any) {
	verdict := "ok"
	if !ok {
		verdict = "FAIL"
		r.failures++
	}
	fmt.Printf("%-4s  %-22s %s\n", verdict, name, fmt.Sprintf(format, args...))
}

func (r *report) traffic(s *site, l *load, injected []outcome, took time.Duration) {
	fmt.Printf("\nSeed %d, %v, %d reloads\n", *seed, took.Round(time.Second), s.reloads)
	sent, passed, refused := l.sent.Load(), l.statuses[http.StatusOK], l.statuses[http.StatusTooManyRequests]
	r.line(sent >= *requests, "requests", "%d: %d passed, %d refused", sent, passed, refused)
	r.line(len(injected) >= *faults, "faults", "%d", len(injected))
	failed := int(sent) - passed - refused
	r.line(failed == 0, "5xx or no answer", "%d", failed)
	r.line(l.wronglyRefused == 0, "refused with room", "%d", l.wronglyRefused)

	// Both checks allow one further timeout, since the load keeps the machine busy.
	r.line(l.longestWait < 2**timeout, "longest wait", "%v, with a timeout of %v", l.longestWait.Round(time.Millisecond), *timeout)
	var slowest outcome
	for _, result := range injected {
		if result.recovery >= slowest.recovery {
			slowest = result
		}
	}
	r.line(slowest.recovery < 2*time.Second+*timeout, "slowest recovery", "%v (%s)", slowest.recovery.Round(time.Millisecond), slowest.name)
}

func (r *report) bounds(s *site, injected []outcome) {
	fmt.Println("\nTokens admitted, in the stretch of time closest to its bound")
	for _, topology := range topologies {
		var harmful []span
		for _, result := range injected {
			if result.topology == topology && !result.harmless {
				harmful = append(harmful, result.span)
			}
		}
		for _, b := range s.buckets[topology] {
			between, during := b.check(harmful)
			r.line(between.admitted > 0 && between.share() <= 1 && during.share() <= 1, b.route,
				"%.0f of %.1f between faults, %.0f of %.1f during them", between.admitted, between.bound, during.admitted, during.bound)
		}
	}
}

func (r *report) growth(before, after usage) {
	fmt.Println("\nBoth gateways together, at the start and at the end")
	// The allowances cover pools that open connections on demand, and a heap that never measures the same twice.
	r.line(after.connections <= before.connections*3/2, "connections to Redis", "%d, %d", before.connections, after.connections)
	r.line(after.goroutines <= before.goroutines+20, "goroutines", "%d, %d", before.goroutines, after.goroutines)
	r.line(after.heap <= before.heap*11/10, "heap", "%.1f MB, %.1f MB", float64(before.heap)/1e6, float64(after.heap)/1e6)
}

func (r *report) logs(s *site) {
	lines, panics := 0, 0
	for _, g := range s.gateways {
		lines += len(g.LogLines("error"))
		panics += strings.Count(g.Log(), "panic")
	}
	r.line(panics == 0, "log", "%d lines at ERROR, %d panics", lines, panics)
}
