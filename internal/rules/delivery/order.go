package delivery

import (
	"slices"
	"time"
)

// Order is a delivery's part in the line of those that have its order key and its queue.
// One joins the tail when it comes to be InLine, and only the head may be claimed.
type Order struct {
	OrderKey string
	Blocked  bool // it is in line, and not the head
	HoldsKey bool // it is dead, and keeps its place
}

// InLine reports whether the delivery has a place in a line.
func (d *Delivery) InLine() bool { return d.OrderKey != "" && (d.State.Live() || d.HoldsKey) }

// Line is the deliveries that have one queue and one order key, the head first. It need
// list only those that may leave, and the first of the others: whoever is behind that stays blocked.
type Line []ID

// Join puts a delivery at the tail.
func (l *Line) Join(d *Delivery) {
	d.Blocked = len(*l) > 0
	*l = append(*l, d.ID)
}

// Leave takes a delivery out. If that makes another the head, it returns the one to Unblock.
func (l *Line) Leave(d *Delivery) (head ID, changed bool) {
	i := slices.Index(*l, d.ID)
	if i < 0 {
		return 0, false
	}
	if *l = slices.Delete(*l, i, i+1); i > 0 || len(*l) == 0 {
		return 0, false
	}
	return (*l)[0], true
}

// Unblock is for a delivery that has become the head of its line.
func (d *Delivery) Unblock() { d.Blocked = false }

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
	d.DueAt = now.Add(b.Wait)
	if b.MaxWait > 0 {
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
