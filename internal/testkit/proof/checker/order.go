package checker

import (
	"slices"
	"time"
)

// order wants the deliveries of one queue and order key to run one at a time, and in the order of their publishing.
func (c *check) order() {
	lines := map[string][]*record{}
	for _, r := range c.records {
		if e, _ := c.published(r.EventID); e.OrderKey != "" {
			line := e.OrderKey + " in " + r.Queue
			lines[line] = append(lines[line], r)
		}
	}
	for line, records := range lines {
		if mostAtOnce(records) > 1 {
			c.fault(Order, "two attempts of %s ran at once", line)
		}
		for _, ahead := range records {
			c.waitedFor(ahead, records)
		}
	}
}

func (c *check) waitedFor(ahead *record, line []*record) {
	accepted, ok := find(c.offers[ahead.EventID], func(o offer) bool { return o.accepted })
	for _, r := range line {
		if behind := ok && c.offers[r.EventID][0].sent.After(accepted.answered); behind && r.seenBefore(1, ahead.inLineUntil()) {
			c.fault(Order, "%s began at %s, while %s was ahead of it", r, r.FirstAttemptAt, ahead)
		}
	}
}

// inLineUntil returns a time until which a delivery surely kept its first place. One that is revived joins the tail.
func (r *record) inLineUntil() (until time.Time) {
	for _, a := range r.History {
		if r.changedAfter(a.Attempt-1, revives) {
			return until
		}
		until = a.StartedAt.Std()
	}
	if last, _ := r.attempt(r.Attempts); last.LateAck || slices.ContainsFunc(r.trail, endedBefore) {
		return until
	}
	return r.FinishedAt.Std()
}
