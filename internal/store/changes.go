package store

import (
	"slices"
	"time"

	"github.com/reknock/reknock/internal/rules/delivery"
)

// Commit is what one transaction did. Watchers may read it until they return.
type Commit struct {
	At      time.Time     // by the store's clock
	Took    time.Duration // from asking for the transaction to the end of its flush
	Changes []Change
	Removed map[string]int // by retention, from each queue
}

// Change is a delivery as it was saved in another state than it had. Its history has only the last attempt.
type Change struct {
	*delivery.Delivery
	Was delivery.State // empty for a new one

	before   saved
	eventRow int64
}

// changeOf makes a copy, since the same group may change the delivery again.
func changeOf(d *Delivery) Change {
	snapshot := d.Delivery
	snapshot.History = slices.Clone(d.History[max(len(d.History)-1, 0):])
	return Change{Delivery: &snapshot, Was: d.saved.state, before: d.saved, eventRow: d.eventRow}
}

// Waited returns how long the delivery had been due, if an attempt has begun.
func (c Change) Waited() (wait time.Duration, began bool) {
	if c.State != delivery.Leased {
		return 0, false
	}
	return c.LastAttempt().StartedAt.Sub(c.before.dueAt), true
}

// EndedAttempt returns the attempt that has ended, or nil.
func (c Change) EndedAttempt() *delivery.Attempt {
	if c.Was != delivery.Leased {
		return nil
	}
	return c.LastAttempt()
}

// Decided returns when the delivery had died, if a person has now taken it out of the DLQ, and otherwise zero.
func (c Change) Decided() (deadSince time.Time) {
	closed := c.Fenced && !c.State.Live() // where a late ack would have left the receipt good
	if c.Was == delivery.Dead && (closed || c.Redrives > c.before.redrives) {
		return c.before.finishedAt
	}
	return time.Time{}
}

// FollowUp is called with the deliveries that have just died or expired, once they are written. What it writes is a part of their commit.
type FollowUp func(*Tx, []Change) error
