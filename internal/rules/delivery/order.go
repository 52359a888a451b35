package delivery

import (
	"slices"
	"time"
)

// Order is a delivery's part in the line of those that have its order key and its queue.
// One joins the tail when it comes to be InLine, and only the head may be claimed, alone or with those that Follow it.
type Order struct {
	OrderKey string
	Blocked  bool // it is in line, and not the head
	HoldsKey bool // it is dead, and keeps its place
}

// InLine reports whether the delivery has a place in a line.
func (d *Delivery) InLine() bool { return d.OrderKey != "" && (d.State.Live() || d.HoldsKey) }

// Line is the deliveries that have one queue and one order key, the head first. It need
// list only those that may leave, and the first of the others: whoever is behind that stays blocked.
type Line []ID

// Join puts a delivery at the tail.
func (l *Line) Join(d *Delivery) {
	d.Blocked = len(*l) > 0
	*l = append(*l, d.ID)
}

// Leave takes a delivery out. If that makes another the head, it returns the one to Unblock.
func (l *Line) Leave(d *Delivery) (head ID, changed bool) {
	i := slices.Index(*l, d.ID)
	if i < 0 {
		return 0, false
	}
	if *l = slices.Delete(*l, i, i+1); i > 0 || len(*l) == 0 {
		return 0, false
	}
	return (*l)[0], true
}

// Unblock is for a delivery that has become the head of its line.
func (d *Delivery) Unblock() { d.Blocked = false }

// Follow is Claim for a delivery that goes to the same consumer as the one ahead of it in line, which has just been claimed.
// It stays blocked, so if its attempt fails first it waits for those ahead.
//
// Such a run has one tenant, in whose turn it is made. Its ids ascend, since a repeated claim lists its leases by id.
func (d *Delivery) Follow(ahead *Delivery, now time.Time, token uint64) error {
	fitsRun := ahead.State == Leased && d.Tenant == ahead.Tenant && d.ID > ahead.ID
	if !fitsRun || !d.State.Waiting() || d.DueAt.After(now) || d.pastDeadline(now) {
		return ErrWrongState
	}
	d.startAttempt(ahead.LeaseUntil, now, token)
	return nil
}
