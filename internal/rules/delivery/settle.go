package delivery

import "time"

// The transitions in this file are a worker's. Each reports whether it changed
// the record: a repeat, sent because an answer was lost, changes nothing. One that is
// refused changes no state, but may leave a mark that has to be saved.

// Ack ends the delivery as done.
//
// An ack that comes after its lease ran out is still the truth about the work, so it wins
// unless a newer attempt, a newer event or an operator came first. One that follows the worker's own
// nack or release loses: most likely it comes from a finally block. Win or lose, the history shows it.
func (d *Delivery) Ack(r Receipt, outcome Outcome, reason string, now time.Time) (changed bool, err error) {
	a := d.current(r)
	switch {
	case a != nil && a.Outcome.Acked():
		return false, nil
	case a == nil || a.Outcome.nacked() || a.Outcome == OutcomeReleased || d.State == Paused || d.State == Cancelled || d.State == Obsolete:
		return d.markLateAck(r), ErrStaleReceipt
	}
	if d.Erased {
		reason = ""
	}
	a.LateAck = d.State != Leased
	a.Outcome, a.Reason, a.FinishedAt = outcome, reason, now
	switch outcome {
	case OutcomeObsolete:
		d.finish(Obsolete, ObsoleteUnwanted, now)
	case OutcomeDuplicate:
		d.finish(Delivered, DeliveredDuplicate, now)
	default:
		d.finish(Delivered, DeliveredAcked, now)
	}
	return true, nil
}

func (d *Delivery) markLateAck(r Receipt) bool {
	a := d.attemptOf(r)
	if a == nil || a.LateAck || a.Outcome.Acked() {
		return false
	}
	a.LateAck = true
	return true
}

// forgoLateAck is for a nack or a release of attempt a, which may be nil, that comes too late to count.
// The worker has still said that the work is not done, so its receipt is no longer good for an ack.
func (d *Delivery) forgoLateAck(a *Attempt) (changed bool) {
	if a == nil || a.Outcome != OutcomeLeaseExpired {
		return false
	}
	d.Fenced = true
	return true
}

// Nack ends the attempt as a failure. jitter, in [0, 1), must be random.
func (d *Delivery) Nack(r Receipt, f Failure, p Policy, now time.Time, jitter float64) (changed bool, err error) {
	a := d.current(r)
	switch {
	case a != nil && a.Outcome.nacked():
		return false, nil
	case a == nil || d.State != Leased:
		return d.forgoLateAck(a), ErrStaleReceipt
	}
	d.fail(f, p, now, jitter)
	return true, nil
}

// Release hands work back, and spends no attempt. maybeSent is for work that had been started.
func (d *Delivery) Release(r Receipt, delay time.Duration, maybeSent bool, p Policy, now time.Time) (changed bool, err error) {
	a := d.current(r)
	switch {
	case a != nil && a.Outcome == OutcomeReleased:
		return false, nil
	case a == nil || d.State != Leased:
		return d.forgoLateAck(a), ErrStaleReceipt
	}
	a.Outcome, a.FinishedAt = OutcomeReleased, now
	a.MaybeSent, d.MaybeSent = maybeSent, d.MaybeSent || maybeSent
	var fatal Reason
	if maybeSent && p.HoldUnknown {
		fatal = DeadOutcomeUnknown
	}
	d.afterAttempt(fatal, now.Add(delay), p, now)
	return true, nil
}
