package cron

import (
	"sort"
	"time"

	"github.com/reknock/reknock/internal/base/limit"
)

// Late is how late a tick must be to count as missed.
const Late = 5 * time.Second

// Skipped is a run of ticks that are not to be published.
type Skipped struct {
	First, Last time.Time
	Count       int // up to limit.Counted
}

// Skip passes over the ticks from first, which must be one, through until, but for the newest keep of them.
// It returns the tick to go on from. Its cost does not grow with the time that has passed.
func (r Rule) Skip(first, until time.Time, keep int) (next time.Time, skipped Skipped) {
	if r.count(first, until, keep+1) <= keep {
		return first, skipped
	}
	last := r.lastBy(first, until)
	for range keep {
		last = r.lastBy(first, last.Add(-time.Second))
	}
	return r.Next(last), Skipped{First: first, Last: last, Count: r.count(first, last, limit.Counted)}
}

// count counts the ticks from first through until, up to most.
func (r Rule) count(first, until time.Time, most int) (n int) {
	for tick := first; !tick.IsZero() && !tick.After(until) && n < most; tick = r.Next(tick) {
		n++
	}
	return n
}

// lastBy returns the last of the ticks from first through until. It is the first second that has none after it.
func (r Rule) lastBy(first, until time.Time) time.Time {
	at := func(second int) time.Time { return first.Add(time.Duration(second) * time.Second) }
	return at(sort.Search(int(until.Sub(first)/time.Second), func(second int) bool {
		next := r.Next(at(second))
		return next.IsZero() || next.After(until)
	}))
}
