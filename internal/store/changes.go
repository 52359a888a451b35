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

// Change is a delivery as it was saved in another state than it had. A new one shows its first State, but otherwise may be as its group left it.
type Change struct {
	*delivery.Delivery
	State, Was delivery.State // Was is empty for a new one

	// Of the delivery before the change: when it was due, and when it had died if a person has now decided on it.
	dueAt, deadSince time.Time
	eventRow         int64
}

// changeOf copies the delivery if the same group may change it again. Claims are decided last, and delivered is final.
func changeOf(d *Delivery) Change {
	c := Change{Delivery: &d.Delivery, State: d.State, Was: d.saved.state, dueAt: d.saved.dueAt, eventRow: d.eventRow}
	if c.Was != "" && d.State != delivery.Leased && d.State != delivery.Delivered {
		c.Delivery = new(d.Delivery)
		c.History = slices.Clone(d.History[max(len(d.History)-1, 0):])
	}
	closed := d.Fenced && !d.State.Live() // an operator's change voids the receipt, and a late ack does not
	if c.Was == delivery.Dead && (closed || d.Redrives > d.saved.redrives) {
		c.deadSince = d.saved.finishedAt
	}
	return c
}

// Waited returns how long the delivery had been due, if an attempt has begun.
func (c Change) Waited() (wait time.Duration, began bool) {
	if c.State != delivery.Leased {
		return 0, false
	}
	return c.LastAttempt().StartedAt.Sub(c.dueAt), true
}

// EndedAttempt returns the attempt that has ended, or nil.
func (c Change) EndedAttempt() *delivery.Attempt {
	if c.Was != delivery.Leased {
		return nil
	}
	return c.LastAttempt()
}

// Decided returns when the delivery had died, if a person has now taken it out of the DLQ, and otherwise zero.
func (c Change) Decided() (deadSince time.Time) { return c.deadSince }

// FollowUp is called with the deliveries that have just died or expired, once they are written. What it writes is a part of their commit.
type FollowUp func(*Tx, []Change) error
