// Package delivery holds the rules for the life of a delivery: its states, the
// transitions between them, and how long it waits after a failure.
//
// The package is pure. Time and randomness are arguments, and nothing here
// knows how a delivery is stored or who asks for a change. A transition that
// returns an error leaves the state as it was.
package delivery

import (
	"errors"
	"time"
)

// Refusals.
var (
	ErrWrongState   = errors.New("the delivery's state does not allow this")
	ErrLeased       = errors.New("an attempt is running")
	ErrStaleReceipt = errors.New("the receipt is no longer good")
	ErrRedriveLimit = errors.New("the delivery has used all of its redrives")
	ErrPastDeadline = errors.New("the delivery's deadline has passed")
	ErrMaybeSent    = errors.New("an attempt may have had its effect")
	ErrDueTooLate   = errors.New("the delivery would be due after its deadline")
	ErrErased       = errors.New("the delivery's payload was erased")
)

// State is where a delivery stands.
type State string

// The live states, then the finished ones.
const (
	Pending  State = "pending"
	Retrying State = "retrying"
	Leased   State = "leased"
	Paused   State = "paused"

	Dead      State = "dead"
	Delivered State = "delivered"
	Obsolete  State = "obsolete"
	Expired   State = "expired"
	Cancelled State = "cancelled"
	Dismissed State = "dismissed"
)

// States is all of them.
var States = []State{Pending, Retrying, Leased, Paused, Dead, Delivered, Obsolete, Expired, Cancelled, Dismissed}

// Waiting reports whether the delivery waits for an attempt.
func (s State) Waiting() bool { return s == Pending || s == Retrying }

// Queued reports whether the delivery is waiting or paused. Only then does it have a due time.
func (s State) Queued() bool { return s.Waiting() || s == Paused }

// Live reports whether the delivery has yet to end.
func (s State) Live() bool { return s.Queued() || s == Leased }

// Settled reports whether the delivery has ended for good: nothing but force sends it.
func (s State) Settled() bool { return !s.Live() && s != Dead }

// Reason says how a delivery came to its end. What an operator cancelled or dismissed has none: the audit trail has theirs.
type Reason string

// The reasons, by state.
const (
	DeadPermanent      Reason = "permanent"
	DeadAttemptsSpent  Reason = "attempts_spent"
	DeadGaveUp         Reason = "gave_up"
	DeadOutcomeUnknown Reason = "outcome_unknown"
	DeadQueueFull      Reason = "queue_full"
	DeadWaitedTooLong  Reason = "waited_too_long"
	DeadImported       Reason = "imported"

	DeliveredAcked     Reason = "acked"
	DeliveredDuplicate Reason = "duplicate"
	DeliveredResolved  Reason = "resolved"

	ObsoleteUnwanted   Reason = "unwanted"
	ObsoleteSuperseded Reason = "superseded"

	ExpiredPublishedLate  Reason = "published_late"
	ExpiredNeverAttempted Reason = "never_attempted"
	ExpiredPaused         Reason = "paused"
	ExpiredRetrying       Reason = "retrying"
	ExpiredNoTimeToRetry  Reason = "no_time_to_retry"
)

// Reasons has those of the two states in which work ends undone without failing for good.
var Reasons = map[State][]Reason{
	Obsolete: {ObsoleteUnwanted, ObsoleteSuperseded},
	Expired:  {ExpiredPublishedLate, ExpiredNeverAttempted, ExpiredPaused, ExpiredRetrying, ExpiredNoTimeToRetry},
}

// Delivery is one event for one queue. A zero time means "none".
type Delivery struct {
	ID       ID
	Queue    string
	EventID  string
	Entity   string
	Tenant   string
	Priority int  // 0 for the usual one
	Own      bool // the server published its event, so no publisher has a say in it

	State        State
	Attempts     int // leases ever granted; never restarts
	Redrives     int // by a person
	AutoRedrives int
	Budget       Budget
	History      []Attempt

	// These two go when the lease does. RequestID is that of the claim which holds it, and Progress is JSON from its worker.
	// A dead delivery has the RequestID of its last View.
	RequestID string
	Progress  string
	// ReleasedBy is the number of the redrive that counts how the delivery fares, or 0. Another
	// fresh start ends that, and the redrive goes on counting the delivery as it had ended.
	ReleasedBy int64

	Class     string // of the last failure
	Error     string
	Stack     string
	MaybeSent bool // some attempt ended without a known outcome
	Restored  bool // it may have run between a backup and its restore, and left no record
	Reason    Reason

	// Noted is the state that an operator or a newer event asked for while an attempt was running. A pause
	// that a death came before stays noted, so that the server does not redrive the delivery by itself.
	Noted State
	// Fenced is set once an operator's change, or a nack that came too late, has voided the last attempt's receipt.
	Fenced bool
	// Yields lets the other due work of the queue go first, so that a large redrive holds up no
	// live traffic. It lasts until the delivery ends.
	Yields bool

	Corrected bool // it has a payload of its own, in the place of the event's
	// ByHand says that its payload was corrected by itself, and has not failed since. A bulk correction is not meant for it.
	ByHand      bool
	Corrections int
	// CorrectedBy has the ids of the latest bulk corrections that it has had, with a space after each.
	CorrectedBy string
	Rekeys      int // corrections that gave it a new key
	Erased      bool

	Order
	Series
	Result
	Viewing

	FirstSeenAt    time.Time
	FirstAttemptAt time.Time
	DueAt          time.Time // while waiting or paused
	LeaseUntil     time.Time // while leased
	Deadline       time.Time
	FinishedAt     time.Time
	RescheduledAt  time.Time // the last time
}

// Budget is what a delivery has used since it was published or last redriven.
type Budget struct {
	Since     time.Time // when its first attempt began
	Spent     int       // failures that count against max_attempts
	Throttles int       // failures that do not
}

// Start makes a new delivery pending. One that is due in the past queues
// behind the work that is already there.
func (d *Delivery) Start(due, now time.Time) {
	d.FirstSeenAt = now
	d.wait(latest(due, now))
	if d.pastDeadline(now) {
		d.finish(Expired, ExpiredPublishedLate, now)
	}
}

// Overflow follows Start for a delivery whose queue is full. It waits in the DLQ, from where it can be redriven.
func (d *Delivery) Overflow(p Policy, now time.Time) {
	if d.State.Waiting() {
		d.blame(string(DeadQueueFull), "its queue had reached max_backlog")
		d.die(DeadQueueFull, p, now)
	}
}

// StopWaiting ends a delivery that has been due for longer than its policy allows, and reports whether it did.
func (d *Delivery) StopWaiting(p Policy, now time.Time) bool {
	if p.MaxWait == 0 || !d.State.Waiting() || d.DueAt.Add(p.MaxWait).After(now) {
		return false
	}
	d.blame(string(DeadWaitedTooLong), "nobody took it within its queue's max_wait")
	d.die(DeadWaitedTooLong, p, now)
	return true
}

// CouldHaveStarted reports whether the record fits a Start with this due time.
func (d *Delivery) CouldHaveStarted(due time.Time) bool {
	if !d.RescheduledAt.IsZero() {
		return true
	} else if !d.FirstAttemptAt.IsZero() {
		return !d.FirstAttemptAt.Before(due)
	}
	return d.DueAt.IsZero() || d.DebounceKey != "" || d.DueAt.Equal(latest(due, d.FirstSeenAt))
}

// Claimable reports whether a claim may take the delivery once it is due.
func (d *Delivery) Claimable() bool { return d.State.Waiting() && !d.Blocked }

// NextAttemptAt is when a waiting delivery is due, and zero for any other.
func (d *Delivery) NextAttemptAt() time.Time {
	if !d.State.Waiting() {
		return time.Time{}
	}
	return d.DueAt
}

func (d *Delivery) wait(due time.Time) {
	if d.Attempts == 0 {
		d.enter(Pending)
	} else {
		d.enter(Retrying)
	}
	d.DueAt = due
}

func (d *Delivery) pause(due time.Time) {
	d.enter(Paused)
	d.DueAt = due
}

func (d *Delivery) finish(state State, reason Reason, now time.Time) {
	d.enter(state)
	d.Reason, d.FinishedAt = reason, now
}

// enter is the only place that sets State. It clears what belonged to the old one.
func (d *Delivery) enter(state State) {
	d.State = state
	d.Noted, d.Reason, d.RequestID, d.Progress, d.SupersededBy, d.Result = "", "", "", "", "", Result{}
	d.Viewing = Viewing{}
	d.Yields, d.Blocked, d.HoldsKey = d.Yields && state.Live(), d.Blocked && state.Live(), false
	if state != Pending && state != Paused {
		d.DebounceKey, d.SeriesFrom = "", time.Time{}
	}
	d.DueAt, d.LeaseUntil, d.FinishedAt = time.Time{}, time.Time{}, time.Time{}
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

func earliest(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}
