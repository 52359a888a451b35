package delivery

import (
	"cmp"
	"slices"
	"time"
)

// The transitions in this file are an operator's. Each that changes the state
// voids the last receipt. Asking for the state that already holds is no error,
// and is reported as no change.

// Pause holds a waiting delivery back. On a leased one the request is noted.
func (d *Delivery) Pause() (changed bool, err error) {
	switch {
	case d.State == Paused:
		return false, nil
	case d.State == Leased:
		return d.note(Paused), nil
	case !d.State.Waiting():
		return false, ErrWrongState
	}
	d.Fenced = true
	d.pause(d.DueAt)
	return true, nil
}

// Resume lets a paused delivery wait again, for the time it was waiting for.
func (d *Delivery) Resume() (changed bool, err error) {
	switch {
	case d.State.Waiting():
		return false, nil
	case d.State != Paused:
		return false, ErrWrongState
	}
	d.Fenced = true
	d.wait(d.DueAt)
	return true, nil
}

// Reschedule moves a waiting or paused delivery to another time, and to another deadline unless that is zero.
// It never shortens a retry_after. It refuses a time that the deadline rules out, since whoever moves work wants it done.
func (d *Delivery) Reschedule(due, deadline, now time.Time) error {
	if !d.State.Queued() {
		return ErrWrongState
	}
	due, deadline = latest(due, now), cmp.Or(deadline, d.Deadline)
	if len(d.History) > 0 {
		due = latest(due, d.LastAttempt().NotBefore)
	}
	if !deadline.IsZero() && !due.Before(deadline) {
		return ErrDueTooLate
	}
	if !d.Budget.Since.IsZero() && due.After(d.DueAt) { // a wait that was asked for does not count towards give_up_after
		d.Budget.Since = d.Budget.Since.Add(due.Sub(latest(d.DueAt, now)))
	}
	d.DueAt, d.Deadline, d.RescheduledAt = due, deadline, now
	return nil
}

// Cancel ends a waiting or paused delivery. On a leased one the request is noted.
func (d *Delivery) Cancel(now time.Time) (changed bool, err error) {
	switch {
	case d.State == Cancelled:
		return false, nil
	case d.State == Leased:
		return d.note(Cancelled), nil
	case !d.State.Live():
		return false, ErrWrongState
	}
	d.decide(Cancelled, "", now)
	return true, nil
}

// Abandon is Cancel for a delivery whose event is called off, or whose queue or payload is
// going away. It also takes the dead, which nobody is to redrive afterwards.
func (d *Delivery) Abandon(now time.Time) (changed bool, err error) {
	if d.State != Dead {
		return d.Cancel(now)
	}
	d.decide(Cancelled, "", now)
	return true, nil
}

// Dismiss records that a dead delivery is not worth another try.
func (d *Delivery) Dismiss(now time.Time) (changed bool, err error) {
	return d.closeDead(Dismissed, "", now)
}

// Resolve records that a dead delivery did arrive, as its provider confirms.
func (d *Delivery) Resolve(now time.Time) (changed bool, err error) {
	return d.closeDead(Delivered, DeliveredResolved, now)
}

// CanRedrive returns the error that Redrive would.
func (d *Delivery) CanRedrive(p Policy, now time.Time) error {
	switch {
	case d.State == Leased:
		return ErrLeased
	case d.State != Dead:
		return ErrWrongState
	case d.pastDeadline(now):
		return ErrPastDeadline
	case d.Redrives >= p.MaxRedrives:
		return ErrRedriveLimit
	}
	return nil
}

// Redrive releases a dead delivery with a fresh budget. Id, key and history stay.
func (d *Delivery) Redrive(p Policy, now time.Time) error {
	if err := d.CanRedrive(p, now); err != nil {
		return err
	}
	d.Redrives++
	d.revive(now, true)
	return nil
}

// Replay makes a waiting delivery due now, and is a Redrive of a dead one, except that it yields
// to nothing. With force it revives any finished delivery, whatever its redrives or deadline.
func (d *Delivery) Replay(force bool, p Policy, now time.Time) (changed bool, err error) {
	switch {
	case d.State.Waiting():
		changed = d.DueAt.After(now) || d.Yields
		d.DueAt, d.Yields = earliest(d.DueAt, now), false
		return changed, nil
	case d.Erased:
		return false, ErrErased
	case !force || d.State.Live():
		if err := d.CanRedrive(p, now); err != nil {
			return false, err
		}
	case d.pastDeadline(now):
		d.Deadline = time.Time{}
	}
	d.Redrives++
	d.revive(now, false)
	return true, nil
}

func (d *Delivery) revive(now time.Time, yields bool) {
	d.Fenced = true
	d.Budget, d.ReleasedBy = Budget{}, 0
	d.enter(Retrying)
	d.DueAt, d.Yields = now, yields
}

func (d *Delivery) closeDead(state State, reason Reason, now time.Time) (changed bool, err error) {
	if d.State == state {
		return false, nil
	}
	if d.State != Dead {
		return false, ErrWrongState
	}
	d.decide(state, reason, now)
	return true, nil
}

func (d *Delivery) decide(state State, reason Reason, now time.Time) {
	d.Fenced = true
	d.finish(state, reason, now)
}

// notes has what can be noted. Each outranks those before it.
var notes = []State{"", Paused, Obsolete, Cancelled}

// note keeps a request for the end of the running attempt.
func (d *Delivery) note(state State) bool {
	if slices.Index(notes, state) <= slices.Index(notes, d.Noted) {
		return false
	}
	d.Noted = state
	return true
}
