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

// Change is a delivery that was saved in another state than it had.
type Change struct {
	*delivery.Delivery
	Was delivery.State // empty for a new one

	before   saved
	eventSeq int64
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

// FollowUp is called by Save with the deliveries that have just died or expired. What it writes is a part of their commit.
type FollowUp func(*Tx, []Change) error

// noteChanges is for deliveries that have just been written.
func (tx *Tx) noteChanges(deliveries []*Delivery) error {
	var failed []Change
	tx.news.Commit.Changes = slices.Grow(tx.news.Commit.Changes, len(deliveries))
	for _, d := range deliveries {
		tx.counts.add(d)
		if d.event == nil { // an arrival is no news if it is claimed
			tx.news.addDelivery(&d.Delivery, tx.Now)
		}
		if d.State != d.saved.state {
			c := Change{Delivery: &d.Delivery, Was: d.saved.state, before: d.saved, eventSeq: d.eventSeq}
			if tx.news.Commit.Changes = append(tx.news.Commit.Changes, c); d.State == delivery.Dead || d.State == delivery.Expired {
				failed = append(failed, c)
			}
		}
		d.markSaved()
		tx.leased.note(d)
	}
	if len(failed) == 0 || tx.followUp == nil {
		return nil
	}
	return tx.followUp(tx, failed)
}
