package delivery

import "time"

// The transitions in this file concern what a delivery carries.

// ClassDamaged is that of a delivery which died because its stored payload had changed.
const ClassDamaged = "damaged_payload"

// FailDamaged ends a delivery that is due, and whose payload is no longer what was published. A correction can mend it.
func (d *Delivery) FailDamaged(p Policy, now time.Time) {
	d.Class, d.Error = ClassDamaged, "its stored payload does not match its checksum; correct it, or restore a backup"
	d.die(DeadPermanent, p, now)
}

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
	d.Erased, d.Corrected, d.Error, d.Progress = true, false, "", ""
	d.RequestID = "" // a repeated claim has no payload to be shown
	for i := range d.History {
		a := &d.History[i]
		a.Error, a.Reply, a.Reason = "", "", ""
	}
	_, _ = d.Abandon(now) // it refuses only those that have ended for good
	return true
}
