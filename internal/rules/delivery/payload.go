package delivery

import (
	"fmt"
	"strings"
	"time"

	"github.com/reknock/reknock/internal/base/limit"
)

// The transitions in this file concern what a delivery carries.

// Damage is the class of a delivery that died because a part of what it carries had changed in the store.
type Damage string

// The parts. A broker's attributes count as headers.
const (
	DamagedPayload Damage = "damaged_payload"
	DamagedHeaders Damage = "damaged_headers"
)

// Explained says what is wrong, and what to do about it.
func (d Damage) Explained() string {
	if d == DamagedHeaders {
		return "its stored headers do not match their checksum; publish it again, or restore a backup"
	}
	return "its stored payload does not match its checksum; correct it, or restore a backup"
}

// FailDamaged ends a delivery that is due, and that no longer carries what was published.
func (d *Delivery) FailDamaged(damage Damage, p Policy, now time.Time) {
	d.blame(string(damage), damage.Explained())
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
	case !d.State.Queued() && d.State != Dead:
		return ErrWrongState
	case newKey && d.MaybeSent && !force:
		return ErrMaybeSent
	case newKey:
		d.Rekeys++
	}
	d.Corrected, d.ByHand = true, true
	d.Corrections++
	return nil
}

// CorrectionIDs returns those of the latest bulk corrections that the delivery has had, oldest first.
func (d *Delivery) CorrectionIDs() []string { return strings.Fields(d.CorrectedBy) }

// NoteCorrection follows a Correct that is a part of a bulk correction.
func (d *Delivery) NoteCorrection(id string) {
	d.ByHand = false
	ids := append(d.CorrectionIDs(), id)
	d.CorrectedBy = strings.Join(ids[max(len(ids)-limit.CorrectionIDs, 0):], " ") + " "
}

// Revision changes with all that bears on an operator's decision: an end, a pause, a redrive, a correction or an erasure.
// It stays the same while the delivery goes from one attempt to the next.
func (d *Delivery) Revision() string {
	state := string(d.State)
	if d.State.Waiting() || d.State == Leased {
		state = "live"
	} else if d.Erased {
		state += "-erased"
	}
	return fmt.Sprintf("%s.%d.%d", state, d.Round(), d.Corrections)
}

// Result is what the record says of the value that came with an ack. The value itself is kept apart, like a payload.
type Result struct {
	HasResult   bool
	ResultError string // why there is none, although the handler had one
}

// KeepResult follows an Ack that has changed the record.
func (d *Delivery) KeepResult(r Result) {
	if !d.Erased {
		d.Result = r
	}
}

// KeepProgress follows an Extend. Without a new value the last one stays.
func (d *Delivery) KeepProgress(progress string) {
	if !d.Erased && progress != "" {
		d.Progress = progress
	}
}

// Erase drops all text that could quote the payload, now and from an attempt that is still
// running, and ends the delivery if it could otherwise be attempted again.
func (d *Delivery) Erase(now time.Time) (changed bool) {
	if d.Erased {
		return false
	}
	d.Erased, d.Corrected, d.Error, d.Stack, d.Progress, d.Result = true, false, "", "", "", Result{}
	d.RequestID = "" // a repeated claim has no payload to be shown
	for i := range d.History {
		a := &d.History[i]
		a.Error, a.Reply, a.Reason = "", "", ""
	}
	_, _ = d.Abandon(now) // it refuses only those that have ended for good
	return true
}
