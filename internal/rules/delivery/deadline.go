package delivery

import "time"

// expiries holds the states that a deadline ends. A running attempt may finish, and the dead stay dead.
var expiries = map[State]Reason{Pending: ExpiredNeverAttempted, Retrying: ExpiredRetrying, Paused: ExpiredPaused}

// ExpiresAt is when Expire will end the delivery if it stays as it is, or zero for never.
func (d *Delivery) ExpiresAt() time.Time {
	if d.Deadline.IsZero() || expiries[d.State] == "" {
		return time.Time{}
	}
	return d.Deadline
}

// Expire ends a waiting or paused delivery whose deadline has passed, and reports whether it did.
func (d *Delivery) Expire(now time.Time) bool {
	if d.ExpiresAt().IsZero() || !d.pastDeadline(now) {
		return false
	}
	d.finish(Expired, expiries[d.State], now)
	return true
}

func (d *Delivery) pastDeadline(t time.Time) bool {
	return !d.Deadline.IsZero() && !t.Before(d.Deadline)
}

// fitDeadline shrinks a wait so that the remaining attempts all start before the
// deadline, with one more share of the time left over as a margin.
//
// After a failure that spent no attempt there are as many shares as before, each a little
// smaller. Those have a floor, or the last second would hold dozens of calls.
func (d *Delivery) fitDeadline(wait time.Duration, retry Retry, spent bool, now time.Time) time.Duration {
	if d.Deadline.IsZero() {
		return wait
	}
	left := d.Deadline.Sub(now)
	share := left / time.Duration(max(retry.MaxAttempts-d.Budget.Spent, 1)+1)
	if !spent {
		share = max(share, min(time.Second, left/2))
	}
	return max(min(wait, share.Truncate(time.Millisecond)), time.Millisecond)
}

// AtRiskFrom is when a live delivery begins to count as unlikely to meet its deadline, or zero if it has none.
// One that fails once, and whose retry is taken when it is due, never does.
func (d *Delivery) AtRiskFrom() time.Time {
	quarterFrom := func(t time.Time) time.Duration { return d.Deadline.Sub(t) / 4 }
	switch {
	case d.Deadline.IsZero():
		return time.Time{}
	case d.State != Leased && d.Attempts < 2 && d.DueAt.Before(d.Deadline): // it waits for its first attempt or retry
		return d.DueAt.Add(quarterFrom(d.DueAt))
	case d.Attempts == 0: // it is due too late ever to be attempted
		return d.FirstSeenAt.Add(quarterFrom(d.FirstSeenAt))
	case d.State == Leased && d.Attempts == 1:
		return d.Deadline.Add(-quarterFrom(d.FirstAttemptAt))
	case d.State == Leased && d.Attempts == 2:
		return d.Deadline
	}
	return d.FirstAttemptAt.Add(quarterFrom(d.FirstAttemptAt)) // it has failed twice
}
