package main

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
)

var captions = map[string]string{
	heatA: "A: one job a call. Completions a second",
	heatB: "B: 100 jobs a call. Completions a second",
	heatC: "C: milliseconds from publish to handler. Less is better",
}

// The layout of the chart.
const (
	chartWidth, rowHeight = 800, 22
	barsFrom, barsWidth   = 180, 540
)

// chart draws as SVG a bar for each median, and a line across it for the range.
func (r report) chart() []byte {
	var body bytes.Buffer
	y := 0
	for _, h := range r.heats {
		if captions[h.name] != "" {
			y = r.drawHeat(&body, h, y)
		}
	}
	return fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" font-family="sans-serif" font-size="13" fill="#333">`+
		"\n"+`<rect width="100%%" height="100%%" fill="#fff"/>`+"\n%s</svg>\n", chartWidth, y, &body)
}

func (r report) drawHeat(svg *bytes.Buffer, h heat, y int) (bottom int) {
	var most float64
	for _, e := range h.entrants {
		most = max(most, slices.Max(r.results[h.label(e)]))
	}
	x := func(figure float64) float64 { return barsFrom + barsWidth*figure/most }
	y += rowHeight
	fmt.Fprintf(svg, `<text x="10" y="%d" font-weight="bold">%s</text>`+"\n", y, captions[h.name])
	for _, e := range h.entrants {
		all, colour := r.results[h.label(e)], "#a0aec0"
		if strings.HasPrefix(e.name, reknock) {
			colour = "#2b6cb0"
		}
		y += rowHeight
		fmt.Fprintf(svg, `<text x="%d" y="%d" text-anchor="end">%s</text>`+"\n", barsFrom-8, y, e.name)
		fmt.Fprintf(svg, `<rect x="%d" y="%d" width="%.1f" height="16" fill="%s"/>`+"\n", barsFrom, y-12, x(median(all))-barsFrom, colour)
		fmt.Fprintf(svg, `<path d="M%.1f %dH%.1f" stroke="#111"/>`+"\n", x(slices.Min(all)), y-4, x(slices.Max(all)))
		fmt.Fprintf(svg, `<text x="%.1f" y="%d">%s</text>`+"\n", x(slices.Max(all))+6, y, number(median(all)))
	}
	return y + rowHeight
}
