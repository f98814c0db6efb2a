package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Marks of one tick are stacked in this order.
type kind int

const (
	sent kind = iota
	passed
	held
	refused
)

// Each kind has a shape of its own, so that the picture does not depend on colour.
var marks = [...]struct{ name, shape string }{
	sent:    {"sent", `<circle r="3.5" fill="none" stroke="#57606a" stroke-width="1.5"/>`},
	passed:  {"passed", `<circle r="4" fill="#0969da"/>`},
	held:    {"held, then passed", `<path d="M0-5 5 0 0 5-5 0z" fill="#1a7f37"/>`},
	refused: {"refused", `<path d="M-3-3 3 3M-3 3 3-3" stroke="#cf222e" stroke-width="1.6"/>`},
}

const (
	lastTick                     = 90
	left, top, right, bottom     = 160, 60, 24, 36
	tickWidth, rowHeight, stride = 7, 90, 10
)

// draw gives each row a time line, with one mark for each request.
func draw(rows []row) string {
	var svg strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&svg, format+"\n", args...) }
	mark := func(k kind, x, y int) { line(`<g transform="translate(%d %d)">%s</g>`, x, y, marks[k].shape) }
	x := func(tick int) int { return left + tick*tickWidth }
	floor := top + len(rows)*rowHeight

	line(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %[1]d %[2]d" width="%[1]d" height="%[2]d" font-family="sans-serif" font-size="12" fill="#24292f">`,
		x(lastTick)+right, floor+bottom)
	line(`<rect width="100%%" height="100%%" fill="#fff"/>`)
	line(`<text x="16" y="26" font-size="15" font-weight="bold">The same traffic through each algorithm, at rate: %d, period: %v</text>`, rate, period)
	legend := 20
	for k := range marks {
		mark(kind(k), legend, 44)
		line(`<text x="%d" y="48">%s</text>`, legend+10, marks[k].name)
		legend += 32 + 7*len(marks[k].name)
	}
	line(`<text x="%d" y="48" text-anchor="end" fill="#57606a">dashes: edges of the fixed windows</text>`, x(lastTick))
	for at := time.Duration(0); at <= lastTick*tick; at += time.Second {
		line(`<text x="%d" y="%d" text-anchor="middle">%.0f s</text>`, x(int(at/tick)), floor+20, at.Seconds())
		if at%period == 0 {
			line(`<path d="M%d %dV%d" stroke="#afb8c1" stroke-dasharray="3 4"/>`, x(int(at/tick)), top, floor)
		}
	}

	for i, r := range rows {
		base := top + (i+1)*rowHeight
		line(`<path d="M16 %dH%d" stroke="#d0d7de"/>`, base, x(lastTick))
		line(`<text x="16" y="%d" font-size="14" font-weight="bold">%s</text>`, base-46, r.title)
		line(`<text x="16" y="%d" fill="#57606a">%s</text>`, base-28, r.note)
		slices.SortFunc(r.events, func(a, b event) int { return cmp.Or(cmp.Compare(a.tick, b.tick), cmp.Compare(a.kind, b.kind)) })
		stacked := map[int]int{}
		for _, e := range r.events {
			stacked[e.tick]++
			mark(e.kind, x(e.tick), base+2-stacked[e.tick]*stride)
		}
	}
	line(`</svg>`)
	return svg.String()
}
