package main

import (
	"bytes"
	"fmt"
)

// chart draws a panel for each figure, with a pair of bars for each row.
func chart(results []result) []byte {
	const left, top, panelWidth, longestBar, barHeight, rowHeight = 70, 50, 270, 195, 18, 54
	panels := []struct {
		title, format string
		figure        func(f, none figures) float64
	}{
		{"Requests a second", "%.0f", func(f, _ figures) float64 { return f.perSecond }},
		{"Added CPU, µs a request", "%.1f", func(f, none figures) float64 { return max(0, f.cpu()-none.cpu()) }},
		{"Redis CPU, µs a request", "%.2f", func(f, _ figures) float64 { return f.redisCPU }},
	}
	legend, colors := []string{"This plugin", "Traefik's built-in rateLimit with Redis"}, []string{"#1f6feb", "#afb8c1"}

	var svg bytes.Buffer
	text := func(x, y int, attributes, content string) {
		fmt.Fprintf(&svg, `<text x="%d" y="%d"%s>%s</text>`+"\n", x, y, attributes, content)
	}
	bar := func(x, y, width int, color, label string) {
		fmt.Fprintf(&svg, `<rect x="%d" y="%d" width="%d" height="%d" fill="%s"/>`+"\n", x, y, width, barHeight-2, color)
		text(x+width+6, y+13, "", label)
	}
	const bold = ` font-weight="bold"`
	bottom := top + rowHeight*len(results)
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="13" fill="#1f2328">`+"\n",
		left+panelWidth*len(panels), bottom+36)
	svg.WriteString(`<rect width="100%" height="100%" fill="#fff"/>` + "\n")
	for i, r := range results {
		text(16, top+i*rowHeight+barHeight+4, bold, r.row.name)
	}
	for p, panel := range panels {
		x, largest := left+p*panelWidth, 0.0
		text(x, top-20, bold, panel.title)
		for _, r := range results {
			largest = max(largest, panel.figure(r.plugin, r.none), panel.figure(r.versus, r.none))
		}
		for i, r := range results {
			for j, f := range []figures{r.plugin, r.versus} {
				value := panel.figure(f, r.none)
				bar(x, top+i*rowHeight+j*barHeight, max(1, int(longestBar*value/largest)), colors[j], fmt.Sprintf(panel.format, value))
			}
		}
	}
	for i, label := range legend {
		bar(left+i*130, bottom+4, barHeight-2, colors[i], label)
	}
	svg.WriteString("</svg>\n")
	return svg.Bytes()
}
