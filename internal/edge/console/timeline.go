package console

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/reknock/reknock/client"
)

// timeline lays the attempts of some deliveries of one event along one axis.
type timeline struct {
	Rows  []timelineRow
	Ticks []mark
	Rules []mark // now and the deadline, across all rows
}

type timelineRow struct {
	DeliveryID, Queue string
	Summary           string // for those who cannot see the marks
	Life              mark   // from its publishing to its end, or to now
	Marks             []mark
}

// mark is a moment or a span on the axis.
type mark struct {
	From, To           percent
	Kind, Label, Title string

	from, to time.Time
}

// percent is a coordinate of SVG. With those a picture fills any width, and its text keeps its size.
type percent float64

func (p percent) String() string { return strconv.FormatFloat(float64(p), 'f', 2, 64) + "%" }

func newTimeline(now time.Time, deliveries ...client.DeliveryRecord) (t timeline) {
	if len(deliveries) == 0 {
		return t
	}
	for _, d := range deliveries {
		t.Rows = append(t.Rows, newTimelineRow(d, now))
	}
	t.Rules = rulesOf(deliveries, now)
	var marks []*mark
	for i := range t.Rows {
		marks = append(append(marks, &t.Rows[i].Life), pointers(t.Rows[i].Marks)...)
	}
	t.Ticks = place(append(marks, pointers(t.Rules)...))
	if len(t.Rules) == 2 && math.Abs(float64(t.Rules[0].From-t.Rules[1].From)) < labelWidth {
		t.Rules[0].Label = ""
	}
	return t
}

func pointers(marks []mark) (list []*mark) {
	for i := range marks {
		list = append(list, &marks[i])
	}
	return list
}

func newTimelineRow(d client.DeliveryRecord, now time.Time) timelineRow {
	l := timelineRow{
		DeliveryID: d.ID, Queue: d.Queue, Summary: fmt.Sprintf("%s: %s after %s", d.Queue, d.State, plural(d.Attempts, "attempt", "attempts")),
		Life: mark{from: d.FirstSeenAt.Std(), to: cmp.Or(d.FinishedAt.Std(), now)},
	}
	for _, a := range d.History {
		outcome := cmp.Or(string(a.Outcome), "leased")
		l.Marks = append(l.Marks, mark{
			from: a.StartedAt.Std(), to: cmp.Or(a.FinishedAt.Std(), now), Kind: outcome, Label: strconv.Itoa(a.Attempt),
			Title: fmt.Sprintf("Attempt %d, %s: %s %s", a.Attempt, a.StartedAt.Std().UTC().Format(exactTime), outcome, a.Class),
		})
	}
	if next := d.NextAttemptAt.Std(); next.After(now) {
		l.Marks = append(l.Marks, mark{
			from: next, to: next, Kind: "planned", Label: strconv.Itoa(d.Attempts + 1), Title: "Due at " + next.UTC().Format(exactTime),
		})
	}
	return l
}

// rulesOf has now while something is live, and the deadline while it matters.
func rulesOf(deliveries []client.DeliveryRecord, now time.Time) (rules []mark) {
	if slices.ContainsFunc(deliveries, func(d client.DeliveryRecord) bool { return d.State.Live() }) {
		rules = append(rules, mark{from: now, to: now, Kind: "now", Label: "now"})
	}
	for _, d := range deliveries {
		if deadline := d.Deadline.Std(); !deadline.IsZero() && d.State != client.StateDelivered {
			return append(rules, mark{from: deadline, to: deadline, Kind: "deadline", Label: "deadline"})
		}
	}
	return rules
}

const (
	// labelWidth is the room that a label of the axis needs on a phone.
	labelWidth = 22
	// finestGap is about the length under which gaps are drawn to scale.
	finestGap = 50 * time.Millisecond
)

// place gives each mark its coordinates, and returns the labels of the axis. A gap is as wide as the logarithm
// of its length. To scale, five quick attempts would be one dot beside a redrive on the next day.
func place(marks []*mark) (ticks []mark) {
	var moments []time.Time
	for _, m := range marks {
		moments = append(moments, m.from, m.to)
	}
	slices.SortFunc(moments, time.Time.Compare)
	offsets := make([]float64, len(moments))
	for i := 1; i < len(moments); i++ {
		offsets[i] = offsets[i-1] + math.Log1p(float64(moments[i].Sub(moments[i-1]))/float64(finestGap))
	}
	at := func(t time.Time) percent {
		i, _ := slices.BinarySearchFunc(moments, t, time.Time.Compare)
		return percent(100 * offsets[i] / cmp.Or(offsets[len(offsets)-1], 1))
	}
	for _, m := range marks {
		m.From, m.To = at(m.from), at(m.to)
	}
	published := marks[0].from
	ticks = []mark{{From: at(published), Label: "published"}}
	for _, t := range moments {
		if x := at(t); x-ticks[len(ticks)-1].From >= labelWidth && (x <= 100-labelWidth || t.Equal(moments[len(moments)-1])) {
			ticks = append(ticks, mark{From: x, Label: "+" + roughly(t.Sub(published))})
		}
	}
	return ticks
}
