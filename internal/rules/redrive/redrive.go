// Package redrive holds the rules for the life of a redrive: how much it may release, when,
// and when it stops. Like package delivery it is pure.
package redrive

import (
	"errors"
	"math"
	"time"

	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/base/millis"
)

// ErrWrongState refuses a transition.
var ErrWrongState = errors.New("the redrive's state does not allow this")

// State is where a redrive stands.
type State string

// The states.
const (
	Planned State = "planned"
	Running State = "running"
	Done    State = "done"
	Stopped State = "stopped"
)

// Cause says what stopped a redrive.
type Cause string

// The causes.
const (
	ByOperator    Cause = "operator"
	CanaryFailed  Cause = "canary_failed"
	TooManyFailed Cause = "too_many_failed"
	PlanExpired   Cause = "plan_expired"
	Restored      Cause = "restored"
)

const (
	// sample is the fewest outcomes from which a share of failures means anything.
	sample = 10
	// tick is about how often a redrive with a rate releases, so that a high rate does not mean a commit each.
	tick = 100 * time.Millisecond
)

// Controls are what an operator may ask of a redrive. Zero fields ask nothing.
type Controls struct {
	Interval      time.Duration // between releases, on average
	Canary        int
	StopIfFailing *float64
}

// Redrive is the part of a redrive that the rules read.
type Redrive struct {
	Controls
	State State
	Cause Cause

	Selected, Released int
	Skipped            int // were no longer as they had been selected
	Late               int // of the skipped: their deadlines had passed
	CanaryPassed       bool
	// Spread has how many are selected of each queue, if the redrive is not of one queue.
	Spread Spread
	// NextAt is when a plan expires, and when a running redrive may next release.
	NextAt time.Time
}

// Plan returns a redrive that has selected some deliveries and releases none until it is applied.
func Plan(c Controls, selected int, now time.Time) Redrive {
	return Redrive{Controls: c, State: Planned, Selected: selected, NextAt: now.Add(limit.Plan)}
}

// Apply starts a plan. For one that has been applied it changes nothing.
func (r *Redrive) Apply(now time.Time) (changed bool, err error) {
	switch {
	case r.State == Stopped && r.Left() == r.Selected: // it was stopped as a plan
		return false, ErrWrongState
	case r.State == Planned:
		r.State, r.NextAt = Running, now
		return true, nil
	}
	return false, nil
}

// Stop ends a plan, or leaves dead what a running redrive has yet to release.
func (r *Redrive) Stop(cause Cause) (changed bool, err error) {
	switch r.State {
	case Done:
		return false, ErrWrongState
	case Stopped:
		return false, nil
	}
	r.State, r.Cause = Stopped, cause
	return true, nil
}

// StoppedByFailures reports whether it has stopped by itself, for what became of those that it released.
func (r *Redrive) StoppedByFailures() bool {
	return r.Cause == CanaryFailed || r.Cause == TooManyFailed
}

// Review draws the consequences of the time, and of how the released deliveries have fared.
func (r *Redrive) Review(t Tally, now time.Time) (changed bool) {
	switch {
	case r.State == Planned && !now.Before(r.NextAt):
		r.State, r.Cause = Stopped, PlanExpired
	case r.State != Running:
		return false
	case r.InCanary() && t.Stumbled > 0:
		r.State, r.Cause = Stopped, CanaryFailed
	case r.StopIfFailing != nil && t.Judged >= sample && float64(t.Stumbled)/float64(t.Judged) > *r.StopIfFailing:
		r.State, r.Cause = Stopped, TooManyFailed
	case r.Left() == 0 && t.Ended == r.Released:
		r.State = Done
	case r.InCanary() && r.canariesMissing(t) == 0 && t.Ended == r.Released:
		r.CanaryPassed = true
	default:
		return false
	}
	return true
}

// Allowance is how many may be released now, after a Review with the same tally.
func (r *Redrive) Allowance(t Tally, now time.Time) int {
	if r.State != Running || now.Before(r.NextAt) {
		return 0
	}
	n, untried := min(r.Left(), limit.Batch), r.Released-t.Ended-t.Retrying
	if r.Interval > 0 {
		n = min(n, int(math.Ceil(float64(tick)/float64(r.Interval))))
	}
	if r.InCanary() { // one that ends as obsolete or cancelled has proved nothing, and another takes its place
		n = min(n, r.canariesMissing(t)-untried)
	}
	if r.StopIfFailing != nil {
		n = min(n, window(t)-untried)
	}
	return max(n, 0)
}

// window is how many deliveries a redrive that stops on failures may have out without an outcome. It starts
// with the sample, and each success adds one, so that it doubles with each round as in TCP's slow start.
func window(t Tally) int {
	n := sample + max(t.Judged-t.Stumbled-t.Obsolete, 0)
	if t.Judged < sample { // a failure frees no place until the sample has shown whether to go on
		n -= t.Stumbled
	}
	return min(n, limit.Batch)
}

// Took moves a redrive on through its selection. It makes up for a timer that was a little
// late, and never for a longer wait, which would end in a burst.
func (r *Redrive) Took(released, skipped int, now time.Time) {
	r.Released, r.Skipped = r.Released+released, r.Skipped+skipped
	if now.Sub(r.NextAt) > tick/2 {
		r.NextAt = now
	}
	r.NextAt = r.NextAt.Add(millis.AtLeast(time.Duration(released) * r.Interval))
}

// Left is how much of the selection has yet to have its turn.
func (r *Redrive) Left() int { return r.Selected - r.Released - r.Skipped }

// Watched reports whether an outcome could stop the redrive, so that each calls for a Review.
func (r *Redrive) Watched() bool {
	return r.State == Running && (r.InCanary() || r.StopIfFailing != nil)
}

// Timed reports whether something may be due at NextAt.
func (r *Redrive) Timed() bool { return r.State == Planned || r.State == Running && r.Left() > 0 }
