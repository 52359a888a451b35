package recovery

import (
	"errors"
	"fmt"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/app/catalog"
	"github.com/reknock/reknock/internal/base/clean"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/store"
)

// why says what a delivery is waiting for, or why it was not delivered. It returns nil if the state says all.
func why(v *store.View, d *store.Delivery, who auth.Caller) (*client.Why, error) {
	w, err := causeOf(v, d, who)
	if w != nil && !w.Until.Std().After(v.Now) { // time is no longer what it waits for
		w.Until = client.Time{}
	}
	return w, err
}

func causeOf(v *store.View, d *store.Delivery, who auth.Caller) (*client.Why, error) {
	q, err := catalog.In(v).QueueOrDefault(d.Queue)
	switch {
	case err != nil:
		return nil, err
	case d.State == delivery.Leased:
		return whyLeased(d, q), nil
	case d.State == delivery.Dead:
		return whyDead(d, q, v.Now), nil
	case d.State == delivery.Expired || d.State == delivery.Obsolete:
		return whyEnded(d, who), nil
	case d.State == delivery.Paused && d.MaybeSent:
		return because("paused", time.Time{}, "paused until someone resumes it, which may repeat an effect that has happened"), nil
	case d.State == delivery.Paused:
		return because("paused", time.Time{}, "paused until someone resumes it"), nil
	case !d.State.Waiting():
		return nil, nil
	case q.Paused:
		return because("queue_paused", time.Time{}, "held until someone resumes queue %s", q.Name), nil
	case d.Blocked && who.Customer(): // the head may be another tenant's
		return because("order", time.Time{}, "behind an earlier delivery with the same order key"), nil
	case d.Blocked:
		return whyBlocked(v, d)
	}
	return whyWaiting(v, d, q, who)
}

func whyBlocked(v *store.View, d *store.Delivery) (*client.Why, error) {
	head, err := v.HeadOf(d)
	if head == nil {
		return nil, err
	}
	return because("order", time.Time{}, "behind %s of event %s, which has the same order key and is %s", head.ID, head.EventID, head.State), err
}

func because(cause string, until time.Time, format string, args ...any) *client.Why {
	return &client.Why{Cause: cause, Text: fmt.Sprintf(format, args...), Until: client.Time(until)}
}

func whyLeased(d *store.Delivery, q *catalog.Queue) *client.Why {
	if q.SendsWakeUps() && d.RequestID == "" && d.Noted == "" {
		return because("running", d.LeaseUntil, "waiting for a consumer to act on the wake-up of attempt %d", d.Attempts)
	}
	if d.Noted != "" {
		return because("running", d.LeaseUntil, "to be %s unless attempt %d is acked, which is running on a lease", d.Noted, d.Attempts)
	}
	if d.LastAttempt().Visibility {
		return because("running", d.LeaseUntil, "received by an SQS consumer for attempt %d, and hidden from the others", d.Attempts)
	}
	return because("running", d.LeaseUntil, "running attempt %d on a lease", d.Attempts)
}

func whyNotDue(d *store.Delivery) *client.Why {
	switch {
	case d.DebounceKey != "":
		return because("delayed", d.DueAt, "waiting for newer events with its debounce key")
	case !d.RescheduledAt.IsZero() && (d.Attempts == 0 || !d.RescheduledAt.Before(d.LastAttempt().FinishedAt)):
		return because("delayed", d.DueAt, "waiting for the time that it was rescheduled to")
	case d.Attempts == 0:
		return because("delayed", d.DueAt, "delayed by its publisher")
	case d.LastAttempt().Outcome == delivery.OutcomeReleased:
		return because("delayed", d.DueAt, "delayed by the worker that handed it back")
	}
	return because("backing_off", d.DueAt, "backing off after attempt %d (%s, %s)", d.Attempts, d.LastAttempt().Outcome, d.Class)
}

var endedBecause = map[delivery.Reason]string{
	delivery.DeadPermanent:      "its failure was permanent",
	delivery.DeadAttemptsSpent:  "it has spent all of its attempts",
	delivery.DeadGaveUp:         "another attempt would have come after give_up_after",
	delivery.DeadOutcomeUnknown: "nobody knows whether it has had its effect",
	delivery.DeadQueueFull:      "its queue had reached max_backlog",
	delivery.DeadWaitedTooLong:  "nobody took it within max_wait",
	delivery.DeadImported:       "it failed outside Reknock",

	delivery.ObsoleteUnwanted:   "its worker found that it was no longer wanted",
	delivery.ObsoleteSuperseded: "a newer event had its key",

	delivery.ExpiredPublishedLate:  "it was published after its deadline",
	delivery.ExpiredNeverAttempted: "its deadline passed before any attempt began",
	delivery.ExpiredPaused:         "its deadline passed while it was paused",
	delivery.ExpiredRetrying:       "its deadline passed while it waited for another attempt",
	delivery.ExpiredNoTimeToRetry:  "another attempt could not have begun before its deadline",
}

func whyEnded(d *store.Delivery, who auth.Caller) *client.Why {
	reason := endedBecause[d.Reason]
	if d.Reason == delivery.ObsoleteUnwanted && d.LastAttempt().Reason != "" {
		reason += ": " + clean.Line(who.Sees(d.LastAttempt().Reason), limit.Excerpt)
	}
	return because(string(d.State), time.Time{}, "%s, since %s", d.State, reason)
}

func whyDead(d *store.Delivery, q *catalog.Queue, now time.Time) *client.Why {
	policy, reason := q.Policy(), endedBecause[d.Reason]
	if d.Noted == delivery.Paused {
		reason += ", before its pause could take effect"
	}
	if d.HoldsKey {
		reason += ", and holding up its order key"
	}
	if errors.Is(d.CanRedrive(policy, now), delivery.ErrPastDeadline) {
		return because("dead", time.Time{}, "dead, since %s; its deadline has passed, so only a forced replay sends it", reason)
	}
	if d.AutoRedrivesSpent(policy) {
		return because("auto_redrives_spent", time.Time{}, "dead, with all of its automatic redrives used; it needs a person")
	}
	if at := d.AutoRedriveAt(policy); !at.IsZero() && redrivesItself(q) {
		return because("auto_redrive", at, "dead, since %s, and waiting for an automatic redrive", reason)
	}
	return because("dead", time.Time{}, "dead, since %s; it needs a person", reason)
}
