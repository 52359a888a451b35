package main

import (
	"bytes"
	"fmt"
	"time"

	"github.com/reknock/reknock/internal/testkit/servertest"
)

// panel shows the calls of each second, accepted and refused.
type panel struct {
	title            string
	calls            []servertest.Call
	most, limit      float64 // the top of the axis, and a line if it is not 0
	downFrom, downTo float64
	trouble          string // what happened between those
}

const (
	plotLeft, plotRight = 50.0, 790.0
	blue, orange        = "#2b6cb0", "#dd6b20"
)

type drawing struct {
	bytes.Buffer
	start   time.Time
	seconds int
}

func (d *drawing) box(x1, y1, x2, y2 float64, colour string) {
	if y2 > y1 {
		fmt.Fprintf(d, `<rect x="%.1f" y="%.1f" width="%.1f" height="%.1f" fill="%s"/>`+"\n", x1, y1, x2-x1, y2-y1, colour)
	}
}

func (d *drawing) text(x, y float64, anchor string, words any) {
	fmt.Fprintf(d, `<text x="%.1f" y="%.1f" text-anchor="%s">%v</text>`+"\n", x, y, anchor, words)
}

func (d *drawing) x(second float64) float64 {
	return plotLeft + (plotRight-plotLeft)*second/float64(d.seconds)
}

// plot draws panels of one height as SVG, below each other. The first sets the span of time.
func plot(height float64, panels ...panel) []byte {
	const heading = 40
	calls, bottom := panels[0].calls, float64(len(panels))*(heading+height)
	d := &drawing{start: calls[0].At, seconds: int(calls[len(calls)-1].At.Sub(calls[0].At).Seconds()) + 1}
	fmt.Fprintf(d, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 800 %.0f" font-family="sans-serif" font-size="13" fill="#333">`+"\n", bottom+40)
	d.box(0, 0, 800, bottom+40, "#fff")
	for i, p := range panels {
		top := heading + float64(i)*(heading+height)
		d.panel(p, top, top+height)
	}
	for second := 0; second < d.seconds; second += 5 {
		d.text(d.x(float64(second)), bottom+18, "middle", second)
	}
	d.text((plotLeft+plotRight)/2, bottom+35, "middle", "seconds")
	for i, key := range []struct{ colour, words string }{{blue, "accepted"}, {orange, "refused"}} {
		at := 610 + 100*float64(i)
		d.box(at, 10, at+12, 22, key.colour)
		d.text(at+18, 21, "start", key.words)
	}
	return append(d.Bytes(), "</svg>\n"...)
}

func (d *drawing) panel(p panel, top, bottom float64) {
	y := func(n float64) float64 { return bottom - (bottom-top)*min(n, p.most)/p.most }
	all, accepted := map[int]float64{}, map[int]float64{}
	for _, call := range p.calls {
		second := int(call.At.Sub(d.start).Seconds())
		all[second]++
		if call.Accepted {
			accepted[second]++
		}
	}
	d.text(plotLeft, top-12, "start", p.title)
	if p.trouble != "" {
		d.box(d.x(p.downFrom), top, d.x(p.downTo), bottom, "#eee")
		d.text(d.x((p.downFrom+p.downTo)/2), top+20, "middle", p.trouble)
	}
	for i := range d.seconds {
		from, to := d.x(float64(i))+1, d.x(float64(i+1))-1
		d.box(from, y(accepted[i]), to, bottom, blue)
		d.box(from, y(all[i]), to, y(accepted[i]), orange)
	}
	if p.limit > 0 {
		d.box(plotLeft, y(p.limit)-0.5, plotRight, y(p.limit)+0.5, "#333")
		d.text(plotRight, y(p.limit)-14, "end", "the limit")
	}
	for n := 0.0; n <= p.most; n += p.most / 3 {
		d.text(plotLeft-8, y(n)+4, "end", n)
	}
}
