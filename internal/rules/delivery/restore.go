package delivery

import "time"

// ClassRestored is that of a delivery which died because its store was restored.
const ClassRestored = "restored"

// Restore notes that the delivery's record is from a backup, and reports whether it may have run since that was made.
// That goes for all that is due by now, and for what a person could have resumed or redriven.
func (d *Delivery) Restore(p Policy, now time.Time) (inDoubt bool) {
	due := d.State.Queued() && !d.DueAt.After(now)
	if !due && d.State != Leased && d.State != Dead {
		return false
	}
	d.MaybeSent, d.Restored = true, true
	if due && p.HoldUnknown { // one that is leased is held when its lease runs out, unless its worker is still at it
		d.blame(ClassRestored, "it may have run after the backup that the store was restored from")
		d.die(DeadOutcomeUnknown, p, now)
	}
	return true
}
