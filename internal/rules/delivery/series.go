package delivery

import "time"

// Series is a delivery's part in a run of events of which only the last is wanted.
type Series struct {
	// These two last for as long as a newer event may take its place: until it is attempted, or ends.
	DebounceKey string
	SeriesFrom  time.Time

	ReplaceKey   string // a newer event with it takes its place at any time before it has ended for good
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
		e.Supersede(d.EventID, now)
	}
	return true
}

// Supersede ends a live or dead delivery for the sake of a newer event. A running attempt may finish, and is not retried.
func (d *Delivery) Supersede(by string, now time.Time) (changed bool) {
	switch {
	case d.State == Leased && d.note(Obsolete):
		d.SupersededBy = by
	case d.State == Leased, d.State.Settled():
		return false
	default:
		d.giveWay(by, now)
	}
	return true
}

func (d *Delivery) giveWay(to string, now time.Time) {
	d.finish(Obsolete, ObsoleteSuperseded, now)
	d.SupersededBy = to
}
