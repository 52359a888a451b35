package delivery

import "time"

// Allowed says which of an operator's transitions would change a delivery.
type Allowed struct {
	Pause, Resume, Cancel, Resolve, Dismiss, Correct bool
	// Replay needs no force, and ForcedReplay does. They are never both true.
	Replay, ForcedReplay bool
}

// Allows tries each transition on a copy, so that it cannot disagree with them.
func (d *Delivery) Allows(p Policy, now time.Time) Allowed {
	trial := func() *Delivery { return new(*d) }
	works := func(changed bool, err error) bool { return changed && err == nil }
	replay := works(trial().Replay(false, p, now))
	return Allowed{
		Pause:        works(trial().Pause()),
		Resume:       works(trial().Resume()),
		Cancel:       works(trial().Cancel(now)),
		Resolve:      works(trial().Resolve(now)),
		Dismiss:      works(trial().Dismiss(now)),
		Correct:      trial().Correct(false, false) == nil,
		Replay:       replay,
		ForcedReplay: !replay && works(trial().Replay(true, p, now)),
	}
}
