package main

import (
	"slices"
	"testing"
	"time"
)

func TestCheckFindsBreaches(t *testing.T) {
	at := func(second, n int) []span {
		moment := time.Duration(second) * time.Second
		return slices.Repeat([]span{{moment, moment}}, n)
	}
	faults := []span{{100 * time.Second, 110 * time.Second}}
	for name, c := range map[string]struct {
		admitted        []span
		between, during stretch
	}{
		"a burst and the refill":       {slices.Concat(at(0, 9), at(2, 3)), stretch{12, 12}, stretch{}},
		"a breach after a long lull":   {slices.Concat(at(0, 1), at(90, 11)), stretch{11, 10}, stretch{}},
		"a breach during the fault":    {slices.Concat(at(100, 40), at(101, 3)), stretch{}, stretch{43, 42}},
		"a slow answer is no evidence": {append(at(50, 10), span{0, 50 * time.Second}), stretch{10, 10}, stretch{}},
		"a request into the fault":     {[]span{{99 * time.Second, 101 * time.Second}}, stretch{}, stretch{1, 44}},
	} {
		b := bucket{rate: 1, burst: 10, admitted: c.admitted}
		if between, during := b.check(faults); between != c.between || during != c.during {
			t.Errorf("%s: got %v and %v, want %v and %v", name, between, during, c.between, c.during)
		}
	}
}
