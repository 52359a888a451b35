package delivery

import "time"

// Order is a delivery's part in the line of those that have its order key and its queue.
// One joins the tail when it comes to be InLine, and only the head may be claimed.
type Order struct {
	OrderKey string
	Blocked  bool // it is in line, and not the head
	HoldsKey bool // it is dead, and keeps its place
}

// InLine reports whether the delivery has a place in a line.
func (d *Delivery) InLine() bool { return d.OrderKey != "" && (d.State.Live() || d.HoldsKey) }

// Series is a delivery's part in a run of events of which only the last is wanted.
type Series struct {
	// These two last for as long as a newer event may take its place: until it is attempted, or ends.
	DebounceKey string
	SeriesFrom  time.Time

	SupersededBy string // the id of the event that did
}

// Debounce is how an event asks to wait for newer ones.
type Debounce struct {
	Key           string
	Wait, MaxWait time.Duration
}

// Debounce has a delivery that has just started wait for newer events, in the place of the earlier
// ones that have its key. Once max_wait is up it is due as of then, and not as of now: in a queue
// with a backlog, each newer event would otherwise send the series to the back again.
//
// It reports whether it took their place. One that will not live to be due does not, or nothing would be sent.
func (d *Delivery) Debounce(b Debounce, earlier []*Delivery, now time.Time) bool {
	if !d.State.Live() {
		return false
	}
	from := now
	for _, e := range earlier {
		from = earliest(from, e.SeriesFrom)
	}
	if d.DueAt = now.Add(b.Wait); b.MaxWait > 0 {
		d.DueAt = earliest(d.DueAt, from.Add(b.MaxWait))
	}
	if d.pastDeadline(d.DueAt) {
		return false
	}
	d.DebounceKey, d.SeriesFrom = b.Key, from
	for _, e := range earlier {
		e.finish(Obsolete, ObsoleteSuperseded, now)
		e.SupersededBy = d.EventID
	}
	return true
}
