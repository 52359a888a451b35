package store

import (
	"strings"
	"time"

	"github.com/reknock/reknock/internal/limit"
)

// A statement reaches a partial index only by repeating its condition word for word.
const (
	isWaiting = "state IN ('pending', 'retrying')"
	isLeased  = "state = 'leased'"
	isDead    = "state = 'dead'"
)

// Work is a live delivery with the parts of its event that a worker needs.
type Work struct {
	Delivery
	Topic   string
	Payload []byte
}

const payloadSize = "CASE WHEN corrected THEN (SELECT octet_length(c.payload) FROM corrections c WHERE delivery_id = d.id) " +
	"ELSE octet_length(payload) END"

var (
	selectWork = "SELECT d." + strings.ReplaceAll(deliveryColumns, ", ", ", d.") +
		", topic, " + payloadSize + ", " + smallPayload + " FROM live d JOIN events e ON e.seq = d.event_seq "

	selectDue  = selectWork + `WHERE queue = $1 AND ` + isWaiting + ` AND due_at <= $2 ORDER BY due_at, d.id LIMIT $3`
	selectHeld = selectWork +
		`WHERE queue = $1 AND request_id = $2 AND request_id <> '' AND lease_until > $3 ORDER BY d.id`
)

const (
	selectNextDue      = `SELECT due_at FROM live WHERE queue = $1 AND ` + isWaiting + ` ORDER BY due_at LIMIT 1`
	selectNextLeaseEnd = `SELECT lease_until FROM live WHERE ` + isLeased + ` ORDER BY lease_until LIMIT 1`
	leasesEndedBy      = `WHERE ` + isLeased + ` AND lease_until <= $1 ORDER BY lease_until LIMIT $2`
)

// Due returns up to n deliveries of a queue that are due, longest due first. It
// passes over those that another writer holds.
func (tx *Tx) Due(queue string, n int) ([]*Work, error) {
	return tx.work(selectDue+tx.conn.locking(forUpdateFree), queue, tx.Now, n)
}

// Held returns the deliveries whose running leases were granted to one request, to be
// shown and not saved. A repeat of the request waits here until this one has ended.
func (tx *Tx) Held(queue, requestID string) ([]*Work, error) {
	if err := tx.conn.lock(queue + "/" + requestID); err != nil {
		return nil, err
	}
	return tx.work(selectHeld, queue, requestID, tx.Now)
}

// work stops short of limit.Claim bytes of payloads.
func (v *View) work(sql string, args ...any) ([]*Work, error) {
	var rows []*Work
	total := 0
	err := v.each(sql, args, func(scan scanner) error {
		w, size := &Work{}, 0
		if err := w.scan(scan, &w.Topic, &size, &w.Payload); err != nil {
			return err
		}
		if total += size; total > limit.Claim {
			return errEnough
		}
		rows = append(rows, w)
		return nil
	})
	for i := 0; i < len(rows) && err == nil; i++ {
		rows[i].Payload, err = v.payloadOf(&rows[i].Delivery, rows[i].Payload)
	}
	return rows, err
}

// NextDue returns how soon the first waiting delivery of a queue is due, or nil.
func (v *View) NextDue(queue string) (*time.Duration, error) {
	return v.until(selectNextDue, queue)
}

// LeasesEndedBy returns up to n leased deliveries whose leases end at t or before.
// It passes over those that another writer holds.
func (tx *Tx) LeasesEndedBy(t time.Time, n int) ([]*Delivery, error) {
	return tx.load(live, leasesEndedBy+tx.conn.locking(forUpdateFree), t, n)
}

// NextLeaseEnd returns how soon the first lease runs out, or nil.
func (v *View) NextLeaseEnd() (*time.Duration, error) {
	return v.until(selectNextLeaseEnd)
}

func (v *View) until(sql string, args ...any) (*time.Duration, error) {
	var at time.Time
	if found, err := v.one(sql, args, &at); !found || err != nil {
		return nil, err
	}
	return new(at.Sub(v.Now)), nil
}
