package store

import (
	"time"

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
