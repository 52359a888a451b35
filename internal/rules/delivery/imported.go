package delivery

import (
	"cmp"
	"slices"
	"time"
)

// Death is one that happened outside Reknock, such as in a broker. Its times are by that clock, and zero if unknown.
type Death struct {
	Class, Error string
	Attempts     int
	First, At    time.Time
	// Round is that of the delivery when Reknock sent the message, if the message says.
	Round *int
}

// Round counts the delivery's fresh starts.
func (d *Delivery) Round() int { return d.Redrives + d.AutoRedrives }

// Import makes a new delivery dead. It is dead since it died there, so that an incident's dead can be selected by time.
func (d *Delivery) Import(death Death, now time.Time) {
	d.noteDeath(death, now)
	a := d.LastAttempt()
	d.FirstSeenAt, d.FirstAttemptAt = earliest(a.StartedAt, now), earliest(a.StartedAt, now)
	d.finish(Dead, DeadImported, earliest(a.FinishedAt, now))
}

// DieAgain makes a delivery dead whose message was accepted by its target, and has died there. Its redrives
// stay counted. A death that is old news changes nothing. One of a live delivery must wait for that to end.
func (d *Delivery) DieAgain(death Death, now time.Time) (changed bool, err error) {
	switch {
	case !d.isNews(death) || d.Erased:
		return false, nil
	case d.State.Live():
		return false, ErrWrongState
	case d.State != Delivered || d.Reason == DeliveredResolved:
		return false, nil
	}
	d.noteDeath(death, now)
	d.finish(Dead, DeadImported, now)
	return true, nil
}

// isNews compares no time of Reknock's with one from outside.
func (d *Delivery) isNews(death Death) bool {
	if death.Round != nil {
		return *death.Round == d.Round()
	}
	for _, a := range slices.Backward(d.History) {
		if a.Outcome == OutcomeImported {
			return death.At.After(a.FinishedAt)
		}
	}
	return !death.At.IsZero()
}

func (d *Delivery) noteDeath(death Death, now time.Time) {
	at := cmp.Or(death.At, death.First, now)
	d.Attempts += max(death.Attempts, 1)
	d.blame(death.Class, death.Error)
	d.record(Attempt{
		Number: d.Attempts, Outcome: OutcomeImported, Class: death.Class, Error: death.Error,
		StartedAt: earliest(cmp.Or(death.First, at), at), FinishedAt: at,
	})
}
