package console

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/reknock/reknock/client"
)

// mostColumns are still wide enough to point at.
const mostColumns = 60

var spans = []string{"15m", "1h", "6h", "24h", "7d"}

type chartQuery struct {
	Span client.Duration `json:"span,omitzero" pattern:"[1-9]"`
}

// charts answer two questions about a span of time that ends now.
type charts struct {
	Span, Step client.Duration
	Choices    []choice
	Figures    []figure
}

type choice struct {
	Label, URL string
	Chosen     bool
}

type figure struct {
	Question, Answer string
	Strips           []strip
}

// strip is a row of columns with a scale of its own. Its series are stacked.
type strip struct {
	Series  []series
	Peak    string
	Columns []column
}

type series struct {
	Kind, Label string
	value       func(client.Point) int
}

type column struct {
	X, Width percent
	Title    string
	Bars     []bar
}

type bar struct {
	Kind                string
	X, Width, Y, Height percent
}

var (
	failed      = series{"retrying", "Failed attempts", func(p client.Point) int { return p.Failed }}
	throttled   = series{"leased", "Throttled", func(p client.Point) int { return p.Throttled }}
	recovered   = series{"delivered", "Recovered", func(p client.Point) int { return p.Recovered }}
	died        = series{"dead", "Died", func(p client.Point) int { return p.Dead }}
	expired     = series{"dead", "Expired", func(p client.Point) int { return p.Expired }}
	longestWait = series{"pending", "Longest wait for an attempt", func(p client.Point) int { return int(p.LongestWait.Std().Milliseconds()) }}
)

func millis(n int) string { return roughly(time.Duration(n) * time.Millisecond) }

func (c *console) charts(v *visit, queue string, in chartQuery) (charts, error) {
	span := cmp.Or(in.Span, client.Duration(time.Hour))
	step := (span.Std()/mostColumns + time.Minute - 1).Truncate(time.Minute)
	chart, err := c.Charts.Get(v.ctx, v.who, client.ChartQuery{Queue: queue, Span: span, Step: client.Duration(step)})
	if err != nil {
		return charts{}, err
	}
	points := chart.Items
	drawn := charts{Span: span, Step: chart.Step, Figures: []figure{
		{"Are failures recovering?", recoveryIn(points), []strip{draw(points, number, failed, throttled), draw(points, number, recovered, died)}},
		{"Is work ageing past its deadline?", ageingIn(points), []strip{draw(points, millis, longestWait), draw(points, number, expired)}},
	}}
	for _, label := range spans {
		drawn.Choices = append(drawn.Choices, choice{label, v.linkWith("span", label), label == span.String()})
	}
	return drawn, nil
}

func (s series) sum(points []client.Point) (total int) {
	for _, p := range points {
		total += s.value(p)
	}
	return total
}

func recoveryIn(points []client.Point) string {
	var sentences []string
	if n := throttled.sum(points); n > 0 {
		sentences = append(sentences, plural(n, "attempt was", "attempts were")+" throttled.")
	}
	if failed.sum(points)+recovered.sum(points)+died.sum(points) > 0 {
		sentences = append(sentences, fmt.Sprintf("%s failed. %s, and %s died.", plural(failed.sum(points), "attempt", "attempts"),
			plural(recovered.sum(points), "delivery recovered", "deliveries recovered"), number(died.sum(points))))
	}
	return cmp.Or(strings.Join(sentences, " "), "No attempt failed.")
}

func ageingIn(points []client.Point) string {
	answer := "Nothing expired."
	if n := expired.sum(points); n > 0 {
		answer = plural(n, "delivery", "deliveries") + " expired."
	}
	longest := slices.MaxFunc(points, func(a, b client.Point) int { return cmp.Compare(a.LongestWait, b.LongestWait) })
	if longest.LongestWait > 0 {
		answer += " The longest wait for an attempt was " + roughly(longest.LongestWait.Std()) + "."
	}
	return answer
}

const (
	barShare = 0.72 // of a column's width
	// lowestBar keeps one death in sight beside ten thousand recoveries.
	lowestBar percent = 3
)

func draw(points []client.Point, write func(int) string, stack ...series) strip {
	peak := 0
	for i := range points {
		height := 0
		for _, s := range stack {
			height += s.value(points[i])
		}
		peak = max(peak, height)
	}
	drawn, width := strip{Series: stack, Peak: write(peak)}, percent(100/float64(len(points)))
	for i, p := range points {
		col, y := column{X: percent(i) * width, Width: width}, percent(100)
		title := []string{p.At.Std().UTC().Format("Jan 2, 15:04 UTC")}
		for _, s := range stack {
			n := s.value(p)
			title = append(title, s.Label+": "+write(n))
			if n > 0 {
				height := max((100-lowestBar)*percent(n)/percent(peak), lowestBar)
				y -= height
				col.Bars = append(col.Bars, bar{s.Kind, col.X + width*(1-barShare)/2, width * barShare, y, height})
			}
		}
		col.Title = strings.Join(title, "\n")
		drawn.Columns = append(drawn.Columns, col)
	}
	return drawn
}
