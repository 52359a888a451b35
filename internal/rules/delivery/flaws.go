package delivery

import "slices"

// shape is what holds for a delivery after any transition.
var shape = []struct {
	rule  string
	holds func(*Delivery) bool
}{
	{"a state is one of the ten", func(d *Delivery) bool { return slices.Contains(States, d.State) }},
	{"only waiting or paused work is due", func(d *Delivery) bool { return d.DueAt.IsZero() != d.State.Queued() }},
	{"only leased work has a lease", func(d *Delivery) bool { return d.LeaseUntil.IsZero() != (d.State == Leased) }},
	{"only finished work has an end", func(d *Delivery) bool { return d.FinishedAt.IsZero() == d.State.Live() }},
	{"each end but an operator's has its reason", func(d *Delivery) bool {
		return (d.Reason == "") == (d.State.Live() || d.State == Cancelled || d.State == Dismissed)
	}},
	{"only leased work has a note, or dead work that of a pause", func(d *Delivery) bool {
		return d.Noted == "" || d.State == Leased || d.State == Dead && d.Noted == Paused
	}},
	{"erased work is never due again", func(d *Delivery) bool {
		return !d.Erased || d.State.Settled() || d.Noted == Cancelled
	}},
	{"erased work has no error text", func(d *Delivery) bool { return !d.Erased || d.Error == "" && d.Stack == "" }},
	{"only live, redriven work yields", func(d *Delivery) bool { return !d.Yields || d.State.Live() && d.Round() > 0 }},
	{"only dead work has been viewed", func(d *Delivery) bool { return d.State == Dead || d.Viewing == Viewing{} }},
	{"pending work was never attempted", func(d *Delivery) bool { return d.State != Pending || d.Attempts == 0 }},
	{"the history ends with the last attempt, which runs only under a lease", func(d *Delivery) bool {
		if len(d.History) == 0 {
			return d.Attempts == 0 && d.State != Leased
		}
		return d.LastAttempt().Number == d.Attempts && (d.LastAttempt().Outcome == "") == (d.State == Leased)
	}},
}

// Flaws returns the rules that a delivery breaks. No transition leaves it with any.
func (d *Delivery) Flaws() (rules []string) {
	for _, s := range shape {
		if !s.holds(d) {
			rules = append(rules, s.rule)
		}
	}
	return rules
}
