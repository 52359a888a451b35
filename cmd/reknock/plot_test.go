package main

import (
	"bytes"
	"fmt"

	"github.com/reknock/reknock/internal/testkit/servertest"
)

// plot draws as SVG the calls of each second, accepted and refused, with the provider's limit and its outage.
func plot(calls []servertest.Call, limit, downFrom, downTo float64) []byte {
	const left, right, top, bottom, most = 50.0, 790.0, 40.0, 250.0, 150.0
	seconds := int(calls[len(calls)-1].At.Sub(calls[0].At).Seconds()) + 1
	accepted, refused := make([]float64, seconds), make([]float64, seconds)
	for _, call := range calls {
		if second := int(call.At.Sub(calls[0].At).Seconds()); call.Accepted {
			accepted[second]++
		} else {
			refused[second]++
		}
	}
	x := func(second float64) float64 { return left + (right-left)*second/float64(seconds) }
	y := func(n float64) float64 { return bottom - (bottom-top)*min(n, most)/most }

	var svg bytes.Buffer
	box := func(x1, y1, x2, y2 float64, colour string) {
		if y2 > y1 {
			fmt.Fprintf(&svg, `<rect x="%.1f" y="%.1f" width="%.1f" height="%.1f" fill="%s"/>`+"\n", x1, y1, x2-x1, y2-y1, colour)
		}
	}
	text := func(x, y float64, anchor string, words any) {
		fmt.Fprintf(&svg, `<text x="%.1f" y="%.1f" text-anchor="%s">%v</text>`+"\n", x, y, anchor, words)
	}
	const blue, orange = "#2b6cb0", "#dd6b20"
	svg.WriteString(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 800 290" font-family="sans-serif" font-size="13" fill="#333">` + "\n")
	box(0, 0, 800, 290, "#fff")
	box(x(downFrom), top, x(downTo), bottom, "#eee")
	text(x((downFrom+downTo)/2), top+20, "middle", "outage")
	for i := range seconds {
		from, to := x(float64(i))+1, x(float64(i+1))-1
		box(from, y(accepted[i]), to, bottom, blue)
		box(from, y(accepted[i]+refused[i]), to, y(accepted[i]), orange)
		if i%5 == 0 {
			text(x(float64(i)), bottom+18, "middle", i)
		}
	}
	box(left, y(limit)-0.5, right, y(limit)+0.5, "#333")
	text(x((downFrom+downTo)/2), y(limit)-6, "middle", "the provider's limit")
	for n := 0.0; n <= most; n += 50 {
		text(left-8, y(n)+4, "end", n)
	}
	text(left, 20, "start", "calls a second")
	text((left+right)/2, bottom+35, "middle", "seconds")
	for i, key := range []struct{ colour, words string }{{blue, "accepted"}, {orange, "refused"}} {
		at := 610 + 100*float64(i)
		box(at, 10, at+12, 22, key.colour)
		text(at+18, 21, "start", key.words)
	}
	return append(svg.Bytes(), "</svg>\n"...)
}
