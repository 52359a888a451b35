package store

import (
	"time"

	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/store/dialect"
)

const (
	isLeased  = "lease_until IS NOT NULL"
	canExpire = "deadline IS NOT NULL AND lease_until IS NULL"

	leasesEndedBy = `WHERE ` + isLeased + ` AND lease_until <= $1 ORDER BY lease_until LIMIT $2`
	pastDeadline  = `WHERE ` + canExpire + ` AND deadline <= $1 ORDER BY deadline LIMIT $2`

	selectNextLeaseEnd = `SELECT lease_until FROM live WHERE ` + isLeased + ` ORDER BY lease_until LIMIT 1`
	selectNextDeadline = `SELECT deadline FROM live WHERE ` + canExpire + ` ORDER BY deadline LIMIT 1`
)

// LeasesEndedBy returns up to n leased deliveries whose leases end at t or before.
// It passes over those that another writer holds.
func (tx *Tx) LeasesEndedBy(t time.Time, n int) ([]*Delivery, error) {
	return tx.load(live, leasesEndedBy+tx.conn.Locking(dialect.SkipLocked), t, n)
}

// PastDeadline returns up to n waiting or paused deliveries whose deadlines have passed.
// It passes over those that another writer holds.
func (tx *Tx) PastDeadline(n int) ([]*Delivery, error) {
	return tx.load(live, pastDeadline+tx.conn.Locking(dialect.SkipLocked), tx.Now, n)
}

// NextSweep returns how soon a lease runs out or a deadline passes, or nil.
func (v *View) NextSweep() (*time.Duration, error) {
	var leaseEnd, deadline time.Time
	_, err := v.one(`SELECT (`+selectNextLeaseEnd+`), (`+selectNextDeadline+`)`, nil, &leaseEnd, &deadline)
	return v.untilFirst(leaseEnd, deadline), err
}

// FirstDue returns when the first of a queue's deliveries that a claim could take is due, or zero.
func (v *View) FirstDue(queue string) (due time.Time, err error) {
	_, err = v.one(`SELECT due_at FROM live WHERE queue = $1 AND `+isClaimable+` ORDER BY due_at LIMIT 1`, []any{queue}, &due)
	return due, err
}

// isBlocked picks those of queue $1 that wait behind another in their line.
const isBlocked = `queue = $1 AND ` + isUnclaimable + ` AND request_id = '' AND state IN ('pending', 'retrying')`

// DueBy returns up to n of a queue's deliveries that were due at t and that a claim could take, and as many that are blocked.
// It passes over those that another writer holds.
func (tx *Tx) DueBy(queue string, t time.Time, n int) ([]*Delivery, error) {
	lock := tx.conn.Locking(dialect.SkipLocked)
	heads, err := tx.load(live, `WHERE queue = $1 AND `+isClaimable+` AND due_at <= $2 ORDER BY due_at LIMIT $3`+lock, queue, t, n)
	if err != nil {
		return nil, err
	}
	// Only the oldest are looked at, or each call would read all that are blocked.
	oldest := `SELECT id FROM live` + tx.conn.Via("live_by_request", false) + ` WHERE ` + isBlocked + ` ORDER BY id LIMIT $3`
	blocked, err := tx.load(live, `WHERE id `+tx.conn.AmongRows(oldest)+` AND due_at <= $2 ORDER BY id`+lock, queue, t, n)
	return append(heads, blocked...), err
}

// NotYetDue counts the waiting deliveries of a queue that are due later. Of those that are blocked it looks at the newest limit.Counted.
func (v *View) NotYetDue(queue string) (n int, err error) {
	newest := `SELECT due_at FROM live` + v.conn.Via("live_by_request", true) + ` WHERE ` + isBlocked + ` ORDER BY id DESC LIMIT $3`
	_, err = v.one(`SELECT (SELECT count(*) FROM live WHERE queue = $1 AND `+isClaimable+` AND due_at > $2) + (SELECT count(*) FROM (`+newest+`) AS blocked WHERE due_at > $2)`,
		[]any{queue, v.Now, limit.Counted}, &n)
	return n, err
}
