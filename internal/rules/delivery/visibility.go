package delivery

import (
	"errors"
	"time"
)

// This file is about consumers in the manner of SQS. They report no failure: a delivery is hidden from
// the others for a visibility timeout, and if they have not deleted it by then, it has failed.

// ClassNotDeleted is that of an attempt whose visibility timeout has ended.
const ClassNotDeleted = "not_deleted"

// ErrPastTimeout refuses a visibility timeout that would outlast the policy's timeout.
var ErrPastTimeout = errors.New("the attempt would take longer than the queue's timeout")

// notDeleted has no backoff, since the consumer has chosen the wait.
var notDeleted = Failure{
	Kind: Transient, Class: ClassNotDeleted, MaybeSent: true, Waited: true,
	Error: "it was received, and not deleted within its visibility timeout",
}

// ChangeVisibility hides the delivery for so long from now. With 0 a running attempt has failed.
// Such a consumer does not look at what it is granted, so it is refused where Extend would give it less.
//
// As an ack does, it still counts after the timeout has run out, until someone else has the delivery. The attempt stays spent.
func (d *Delivery) ChangeVisibility(r Receipt, visibility time.Duration, p Policy, now time.Time, jitter float64) error {
	a, until := d.current(r), now.Add(visibility)
	lapsed := a != nil && a.Outcome == OutcomeLeaseExpired && d.State == Retrying && d.RescheduledAt.Before(a.FinishedAt)
	switch {
	case !lapsed && !d.RunsUnder(r):
		return ErrStaleReceipt
	case visibility > 0 && until.After(d.TimeoutAt(p)):
		return ErrPastTimeout
	case lapsed:
		if visibility > 0 || !a.NotBefore.IsZero() { // a repeated 0 must not cut a backoff short
			d.DueAt, a.NotBefore = until, until
		}
		return nil
	}
	d.LeaseUntil = until
	if visibility > 0 {
		return nil
	}
	return d.LoseLease(p, now, jitter)
}

// EndVisibility ends a running visibility timeout now, and reports whether there was one. It is for a
// cancel that has been noted, of which such a consumer would never hear.
func (d *Delivery) EndVisibility(p Policy, now time.Time) bool {
	return d.State == Leased && d.LastAttempt().Visibility && d.ChangeVisibility(d.Receipt(), 0, p, now, 0) == nil
}

// Receives counts the attempts that a consumer has had since the last redrive, and the views since a death.
func (d *Delivery) Receives() int {
	n := d.Budget.Spent + d.Budget.Throttles + d.Views
	if d.State == Leased {
		n++
	}
	return n
}

// Viewing is how a dead delivery has been received as a dead letter. That is no attempt, and it stays dead.
type Viewing struct {
	Views       int
	Viewer      string // the last one
	HiddenUntil time.Time
}

// VisibleAt is from when a dead delivery can be received as a dead letter. It is zero for any other.
func (d *Delivery) VisibleAt() time.Time {
	if d.State != Dead {
		return time.Time{}
	}
	return latest(d.FinishedAt, d.HiddenUntil)
}

// View hides a dead delivery from other viewers for a while. It reports whether the viewer differs from the last.
func (d *Delivery) View(viewer, requestID string, visibility time.Duration, now time.Time) (newViewer bool) {
	newViewer = viewer != d.Viewer
	d.Viewing, d.RequestID = Viewing{Views: d.Views + 1, Viewer: viewer, HiddenUntil: now.Add(visibility)}, requestID
	return newViewer
}

// ChangeView is ChangeVisibility for a dead delivery that has been viewed.
func (d *Delivery) ChangeView(visibility time.Duration, now time.Time) {
	d.HiddenUntil = now.Add(visibility)
}
