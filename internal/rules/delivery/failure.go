package delivery

import "time"

// Failure is what a worker or a connector reports about a failed attempt.
type Failure struct {
	Kind  Kind
	Class string
	Error string
	Stack string // where it was thrown
	// Reply is an excerpt of what the provider said. It may quote the payload, so
	// it goes into the history and never into Delivery.Error, which lists show.
	Reply      string
	RetryAfter time.Duration // a floor under the backoff
	MaybeSent  bool          // the effect may have happened all the same
	Waited     bool          // it has no backoff, unless its class is given one
}

// fail ends the running attempt with f.
func (d *Delivery) fail(f Failure, p Policy, now time.Time, jitter float64) {
	if d.Erased {
		f.Error, f.Stack, f.Reply = "", "", ""
	}
	kind, retry := p.treat(f)
	a := d.LastAttempt()
	a.Outcome, a.Class, a.Error, a.Reply, a.FinishedAt = Outcome(kind), f.Class, f.Error, f.Reply, now
	d.Class, d.Error, d.Stack, d.ByHand = f.Class, f.Error, f.Stack, false
	a.MaybeSent, d.MaybeSent = f.MaybeSent, d.MaybeSent || f.MaybeSent
	if f.RetryAfter > 0 {
		a.NotBefore = now.Add(f.RetryAfter)
	}

	// A spared failure does not lengthen the wait either: the provider's probes have their own.
	spared, failures := kind == Unavailable && p.ProviderDown, max(d.Budget.Spent, 1)
	if kind == Throttled && p.Pressing {
		failures = max(d.Budget.Throttles, 1)
	} else if !spared {
		failures = d.Budget.charge(kind)
	}
	spent := kind != Throttled && !spared
	wait := max(d.fitDeadline(retry.Backoff(failures, jitter), retry, spent, now), f.RetryAfter)

	var fatal Reason
	switch {
	case kind == Permanent:
		fatal = DeadPermanent
	case f.MaybeSent && p.HoldUnknown:
		fatal = DeadOutcomeUnknown
	case spent && d.Budget.Spent >= retry.MaxAttempts:
		fatal = DeadAttemptsSpent
	}
	d.afterAttempt(fatal, now.Add(wait), p, now)
}

// blame gives a delivery a failure that no attempt has had.
func (d *Delivery) blame(class, text string) { d.Class, d.Error, d.Stack = class, text, "" }

// charge counts a failure, and returns how many of its sort there have been.
// Throttles back off on a count of their own, so that a busy hour does not send
// the first real failure straight to the longest wait.
func (b *Budget) charge(kind Kind) int {
	if kind == Throttled {
		b.Throttles++
		return b.Throttles
	}
	b.Spent++
	return b.Spent
}

// afterAttempt decides where a delivery goes when an attempt ends without an ack.
// fatal is set if the failure itself rules out another attempt.
func (d *Delivery) afterAttempt(fatal Reason, next time.Time, p Policy, now time.Time) {
	if fatal == "" && !d.pastDeadline(next) && next.After(d.Budget.Since.Add(p.GiveUpAfter)) {
		fatal = DeadGaveUp
	}
	switch {
	case d.Noted == Cancelled:
		d.finish(Cancelled, "", now)
	case d.Noted == Obsolete:
		d.giveWay(d.SupersededBy, now)
	case fatal != "": // before a pause, or to resume would send what the failure has stopped
		d.die(fatal, p, now)
	case d.Noted == Paused:
		d.pause(next)
	case d.pastDeadline(next):
		d.finish(Expired, ExpiredNoTimeToRetry, now)
	default:
		d.wait(next)
	}
}

func (d *Delivery) die(reason Reason, p Policy, now time.Time) {
	noted, place := d.Noted, d.Order
	d.finish(Dead, reason, now)
	d.Noted = noted
	if d.OrderKey != "" && p.HoldOrder {
		d.Order, d.HoldsKey = place, true
	}
}
