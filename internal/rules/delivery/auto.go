package delivery

import (
	"slices"
	"time"
)

// Auto says which dead deliveries the server may redrive by itself. The zero Auto takes none.
type Auto struct {
	Classes []string
	Wait    time.Duration // from a death to its redrive
	Max     int           // per delivery. It is a budget of its own, which leaves max_redrives to people
}

// AutoRedriveAt returns when the delivery may be redriven automatically, or zero if it never may.
func (d *Delivery) AutoRedriveAt(p Policy) time.Time {
	at := d.FinishedAt.Add(p.Auto.Wait)
	if !d.suitsAuto(p) || d.AutoRedrives >= p.Auto.Max || d.pastDeadline(at) {
		return time.Time{}
	}
	return at
}

// AutoRedrivesSpent reports whether the maximum is all that keeps the delivery from an automatic redrive.
func (d *Delivery) AutoRedrivesSpent(p Policy) bool {
	return d.suitsAuto(p) && d.AutoRedrives >= p.Auto.Max
}

// suitsAuto rules out what no retry can help, what is held for a person to ask the provider about, and what a person has paused.
func (d *Delivery) suitsAuto(p Policy) bool {
	held := d.Reason == DeadOutcomeUnknown || d.MaybeSent && p.HoldUnknown || d.Noted == Paused
	return d.State == Dead && d.Reason != DeadPermanent && !held && slices.Contains(p.Auto.Classes, d.Class)
}

// AutoRedrive is Redrive on the server's own account.
func (d *Delivery) AutoRedrive(p Policy, now time.Time) error {
	if at := d.AutoRedriveAt(p); at.IsZero() || at.After(now) {
		return ErrWrongState
	}
	if d.pastDeadline(now) {
		return ErrPastDeadline
	}
	d.AutoRedrives++
	d.revive(now, true)
	return nil
}
