package delivery

import (
	"fmt"
	"time"
)

// Claim starts an attempt at a delivery that is due. token must be random.
func (d *Delivery) Claim(lease time.Duration, p Policy, now time.Time, token uint64) error {
	if !d.Claimable() || d.DueAt.After(now) {
		return ErrWrongState
	}
	if d.pastDeadline(now) {
		return ErrPastDeadline
	}
	d.startAttempt(now.Add(min(lease, p.Timeout)), now, token)
	return nil
}

func (d *Delivery) startAttempt(leaseUntil, now time.Time, token uint64) {
	d.enter(Leased)
	d.LeaseUntil = leaseUntil
	d.Fenced = false
	d.Attempts++
	d.record(Attempt{Number: d.Attempts, Token: token, StartedAt: now})
	if d.FirstAttemptAt.IsZero() {
		d.FirstAttemptAt = now
	}
	if d.Budget.Since.IsZero() {
		d.Budget.Since = now
	}
}

// Receipt returns the receipt of the last attempt. There must have been one.
func (d *Delivery) Receipt() Receipt {
	return Receipt{Delivery: d.ID, Attempt: d.Attempts, Token: d.LastAttempt().Token}
}

// RunsUnder reports whether r is the receipt of an attempt that is running.
func (d *Delivery) RunsUnder(r Receipt) bool { return d.State == Leased && d.current(r) != nil }

// Wanted reports whether an attempt that was granted a while ago should still begin.
func (d *Delivery) Wanted(now time.Time) bool { return d.Noted == "" && !d.pastDeadline(now) }

// Extend moves the end of a running lease to lease from now, but never past the
// policy's timeout.
func (d *Delivery) Extend(r Receipt, lease time.Duration, p Policy, now time.Time) error {
	if !d.RunsUnder(r) {
		return ErrStaleReceipt
	}
	until := earliest(now.Add(lease), d.TimeoutAt(p))
	if !until.After(now) {
		return fmt.Errorf("%w, as its attempt has reached the queue's timeout", ErrStaleReceipt)
	}
	d.LeaseUntil = until
	return nil
}

// TimeoutAt is as far as heartbeats can stretch the last attempt.
func (d *Delivery) TimeoutAt(p Policy) time.Time { return d.LastAttempt().StartedAt.Add(p.Timeout) }

// Grace keeps a running lease until the given time at least, for a worker that
// had no server to report to.
func (d *Delivery) Grace(until time.Time) {
	if d.State == Leased {
		d.LeaseUntil = latest(d.LeaseUntil, until)
	}
}

// LoseLease ends an attempt whose lease has run out. Nobody knows what the worker
// did, and the attempt is spent, so that work which kills its worker ends up dead.
//
// Until this is called the receipt stays good, whatever the clock says.
func (d *Delivery) LoseLease(p Policy, now time.Time, jitter float64) error {
	if d.State != Leased || d.LeaseUntil.After(now) {
		return ErrWrongState
	}
	d.fail(d.lapse(p), p, now, (1+jitter)/2) // the lease has been a wait already, so this one is from the short side
	d.LastAttempt().Outcome = OutcomeLeaseExpired
	return nil
}

// lapse is the failure of an attempt whose lease has run out.
func (d *Delivery) lapse(p Policy) Failure {
	if d.LastAttempt().Visibility {
		return notDeleted
	}
	cause := "the lease ran out"
	if !d.LeaseUntil.Before(d.TimeoutAt(p)) {
		cause = "the attempt reached the queue's timeout"
	}
	return Failure{Kind: Transient, Class: string(OutcomeLeaseExpired), Error: cause + " before the worker reported an outcome", MaybeSent: true}
}

// current returns the attempt of r, unless a newer attempt or an operator has voided r.
func (d *Delivery) current(r Receipt) *Attempt {
	if r.Attempt != d.Attempts || d.Fenced {
		return nil
	}
	return d.attemptOf(r)
}
