package delivery

import "time"

// The transitions in this file are an operator's too, and concern what a delivery carries.

// Correct notes that a delivery at rest has been given a payload of its own. Its state stays.
//
// A provider that remembers keys answers the old key with its old answer, so a new payload
// may need a new one. But that also lets it repeat an effect which may have happened.
func (d *Delivery) Correct(newKey, force bool) error {
	switch {
	case d.Erased:
		return ErrErased
	case !d.State.Waiting() && d.State != Paused && d.State != Dead:
		return ErrWrongState
	case newKey && d.MaybeSent && !force:
		return ErrMaybeSent
	case newKey:
		d.Rekeys++
	}
	d.Corrected = true
	return nil
}

// Erase drops all text that could quote the payload, now and from an attempt that is still
// running, and ends the delivery if it could otherwise be attempted again.
func (d *Delivery) Erase(now time.Time) (changed bool) {
	if d.Erased {
		return false
	}
	d.Erased, d.Corrected, d.Error = true, false, ""
	for i := range d.History {
		a := &d.History[i]
		a.Error, a.Reply, a.Reason = "", "", ""
	}
	_, _ = d.Abandon(now) // it refuses only those that have ended for good
	return true
}
