package checker

import (
	"cmp"
	"slices"
	"time"

	"github.com/reknock/reknock/client"
)

// The rules in this file are about attempts: one at a time, and each recorded as its worker was told.

const (
	released     = client.Outcome("released")
	leaseExpired = client.Outcome("lease_expired")
)

func isAck(o client.Outcome) bool {
	return o == client.OutcomeDelivered || o == client.OutcomeDuplicate || o == client.OutcomeObsolete
}

// outcome is what the history would say if the report had ended its attempt.
func (r report) outcome() client.Outcome {
	return map[string]client.Outcome{
		"ack": cmp.Or(r.Outcome, client.OutcomeDelivered), "nack": client.Outcome(cmp.Or(r.Kind, client.Transient)), "release": released,
	}[r.Op]
}

func (r *record) attempt(n int) (client.Attempt, bool) {
	return find(r.History, func(a client.Attempt) bool { return a.Attempt == n })
}

// seenBefore reports whether a worker or a provider had had an attempt by then. Its started_at would not prove
// that: it is when a transaction began, and on PostgreSQL that may go on to see what a later one has done.
func (r *record) seenBefore(attempt int, then time.Time) bool {
	at, ok := r.firstSeen(attempt)
	return ok && at.Before(then)
}

func (r *record) firstSeen(attempt int) (time.Time, bool) {
	if l := r.leases[attempt]; l != nil {
		return l.seen, true
	}
	call, ok := find(r.calls, func(call Call) bool { return call.Attempt == attempt })
	return call.at, ok
}

// heldUntil is how long the worker had every right to think that the delivery was its own.
func (r *record) heldUntil(l *lease) time.Time {
	// A repeated claim may show a grace, which the next extend takes back.
	until := slices.MinFunc([]time.Time{l.LeaseUntil.Std(), r.startOf(l).Add(r.queue.Lease.Std())}, time.Time.Compare)
	for _, said := range l.reports {
		if extended := said.answer.LeaseUntil.Std(); said.accepted && extended.After(until) {
			until = extended
		}
	}
	for _, said := range l.reports {
		if said.Op != "extend" && !said.refused && said.sent.Before(until) {
			until = said.sent
		}
	}
	return until
}

func (r *record) startOf(l *lease) time.Time { return l.TimeoutAt.Std().Add(-r.queue.Timeout.Std()) }

func (c *check) attempts(r *record) {
	for _, l := range r.leases {
		c.granted(r, l)
		for _, said := range l.reports {
			if said.accepted {
				c.fenced(r, l, said)
				c.recorded(r, l, said)
			}
		}
	}
	for _, a := range r.History {
		c.reported(r, a)
	}
}

// granted wants a lease to be in the history, and to have been its worker's alone.
func (c *check) granted(r *record, l *lease) {
	a, kept := r.attempt(l.Attempt)
	if l.Attempt > r.Attempts || kept && !a.StartedAt.Std().Equal(r.startOf(l)) {
		c.fault(Loss, "attempt %d of %s is not in its history", l.Attempt, r)
	}
	next, _ := r.attempt(l.Attempt + 1)
	for _, ended := range []client.Time{a.FinishedAt, next.StartedAt} {
		if until := r.heldUntil(l); !ended.IsZero() && ended.Std().Before(until) {
			c.fault(Overlap, "attempt %d of %s held it until %s, and lost it at %s", l.Attempt, r, client.Time(until), ended)
		}
	}
}

// fenced wants no report to be accepted that was sent after a newer attempt, and no ack after an operator's change
// or after its worker had been heard to give the work up.
func (c *check) fenced(r *record, l *lease, said report) {
	if r.seenBefore(l.Attempt+1, said.sent) {
		c.fault(Stale, "the %s of attempt %d of %s came after the next had begun", said.Op, l.Attempt, r)
	}
	if said.Op == "ack" && l.wasGivenUp() {
		c.fault(Stale, "the ack of attempt %d of %s came after its nack or release", l.Attempt, r)
	}
	for _, entry := range r.trail {
		if said.Op == "ack" && changesState(entry) && *entry.Attempts >= l.Attempt && entry.At.Std().Before(said.sent) {
			c.fault(Stale, "the ack of attempt %d of %s came after an operator's %s", l.Attempt, r, entry.Action)
		}
	}
}

// wasGivenUp reports whether the server had heard a nack or a release, in time or not, before the first ack was sent.
func (l *lease) wasGivenUp() bool {
	ack, _ := find(l.reports, func(said report) bool { return said.Op == "ack" })
	return slices.ContainsFunc(l.reports, func(said report) bool {
		heard := said.accepted || said.code == client.CodeStaleReceipt
		return (said.Op == "nack" || said.Op == "release") && heard && !said.answered.After(ack.left)
	})
}

// recorded wants a report that was accepted to stand.
func (c *check) recorded(r *record, l *lease, said report) {
	a, kept := r.attempt(l.Attempt)
	if said.Op == "extend" && said.answer.LeaseUntil.Std().After(l.TimeoutAt.Std()) {
		c.fault(Bound, "attempt %d of %s was extended past its timeout", l.Attempt, r)
	} else if said.Op != "extend" && kept && a.Outcome != said.outcome() {
		c.fault(Loss, "the %s of attempt %d of %s was accepted, and the history says %q", said.Op, l.Attempt, r, a.Outcome)
	}
	done := r.Attempts == l.Attempt && (r.State == client.StateDelivered || r.State == client.StateObsolete)
	if said.Op == "ack" && !done && !r.forcedAfter(l.Attempt) {
		c.fault(Revived, "attempt %d of %s was acked, and it is %s after attempt %d", l.Attempt, r, r.State, r.Attempts)
	}
}

// reported wants each outcome in the history to have come from someone.
func (c *check) reported(r *record, a client.Attempt) {
	said := a.Outcome == "" || a.Outcome == leaseExpired
	if l := r.leases[a.Attempt]; l != nil {
		said = said || slices.ContainsFunc(l.reports, func(r report) bool { return !r.refused && r.outcome() == a.Outcome })
	} else if isAck(a.Outcome) {
		said = slices.ContainsFunc(r.calls, func(call Call) bool { return call.Attempt == a.Attempt && call.Applied })
	} else { // the server hands back what it finds that a worker will not get
		said = said || r.queue.Push != nil || a.Outcome == released
	}
	if !said {
		c.fault(Phantom, "nobody said that attempt %d of %s was %s", a.Attempt, r, a.Outcome)
	}
	if isAck(a.Outcome) && a.Attempt < r.Attempts && !r.forcedAfter(a.Attempt) {
		c.fault(Revived, "attempt %d of %s was acked, and another followed", a.Attempt, r)
	}
}

// honesty wants a call to say maybe_sent if an earlier one had its effect.
func (c *check) honesty(r *record) {
	for _, call := range r.calls {
		repeats := slices.ContainsFunc(r.calls, func(earlier Call) bool {
			return earlier.Attempt < call.Attempt && earlier.Applied && !r.forcedAfter(earlier.Attempt)
		})
		if repeats && call.Applied {
			c.figures.Duplicated++
		}
		if repeats && !call.MaybeSent {
			c.fault(Dishonest, "attempt %d of %s", call.Attempt, r)
		}
		if count(r.calls, func(other Call) bool { return other.Attempt == call.Attempt }) > 1 {
			c.fault(Overlap, "attempt %d of %s was made twice", call.Attempt, r)
		}
	}
}
