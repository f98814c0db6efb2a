package main

import (
	"cmp"
	"slices"
	"time"
)

var started = time.Now()

func now() time.Duration { return time.Since(started) }

// span is a stretch of time since the start.
type span struct{ from, to time.Duration }

func (a span) overlaps(b span) bool { return a.from <= b.to && b.from <= a.to }

// bucket is one whose admissions are held against the accuracy bounds.
type bucket struct {
	route       string
	rate, burst float64
	slack       time.Duration // none for a limit slow enough to be exact
	admitted    []span        // each from the request's sending to its answer; the decision lies between
}

// stretch is the tokens admitted in some stretch of time, and the most that were allowed in it.
type stretch struct{ admitted, bound float64 }

func (s stretch) share() float64 { return s.admitted / max(s.bound, 1) }

func tighter(a, b stretch) stretch {
	if b.share() > a.share() {
		return b
	}
	return a
}

// check returns the stretches that came closest to the tight bound between faults and to the wide one during them.
// The faults are in order, and do not overlap.
func (b *bucket) check(faults []span) (between, during stretch) {
	calm, troubled := make([][]span, len(faults)+1), make([][]span, len(faults))
	for _, request := range b.admitted {
		next, _ := slices.BinarySearchFunc(faults, request.from, func(f span, t time.Duration) int { return cmp.Compare(f.to, t) })
		if next < len(faults) && request.overlaps(faults[next]) {
			troubled[next] = append(troubled[next], request)
		} else {
			calm[next] = append(calm[next], request)
		}
	}
	for _, requests := range calm {
		between = tighter(between, b.tightest(requests, b.burst, b.rate))
	}
	for _, requests := range troubled {
		// A fault adds N + 1 bursts to the one that the bucket may have held.
		during = tighter(during, b.tightest(requests, (gatewayCount+2)*b.burst, gatewayCount*b.rate))
	}
	return between, during
}

// tightest tries every stretch from one request's sending to another's answer, and counts the requests wholly inside.
func (b *bucket) tightest(requests []span, burst, rate float64) stretch {
	slices.SortFunc(requests, func(x, y span) int { return cmp.Compare(x.to, y.to) })
	var worst stretch
	for _, first := range requests {
		admitted := 0.0
		for _, last := range requests {
			if last.from >= first.from {
				admitted++
				worst = tighter(worst, stretch{admitted, burst + rate*(last.to-first.from+b.slack).Seconds()})
			}
		}
	}
	return worst
}
