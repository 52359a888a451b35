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

var (
	selectWork = "SELECT d." + strings.ReplaceAll(deliveryColumns, ", ", ", d.") +
		", e.topic, e.payload FROM live d JOIN events e ON e.seq = d.event_seq "

	selectDue  = selectWork + `WHERE queue = $1 AND ` + isWaiting + ` AND due_at <= $2 ORDER BY due_at, d.id LIMIT $3`
	selectHeld = selectWork +
		`WHERE queue = $1 AND request_id = $2 AND request_id <> '' AND lease_until > $3 ORDER BY d.id`
)

const (
	selectNextDue      = `SELECT due_at FROM live WHERE queue = $1 AND ` + isWaiting + ` ORDER BY due_at LIMIT 1`
	selectNextLeaseEnd = `SELECT lease_until FROM live WHERE ` + isLeased + ` ORDER BY lease_until LIMIT 1`
	leasesEndedBy      = `WHERE ` + isLeased + ` AND lease_until <= $1 ORDER BY lease_until LIMIT $2`
)

// Due returns up to n deliveries of a queue that are due, longest due first.
func (v *View) Due(queue string, n int) ([]*Work, error) {
	return v.work(selectDue, queue, v.Now, n)
}

// Held returns the deliveries whose running leases were granted to one request.
func (v *View) Held(queue, requestID string) ([]*Work, error) {
	return v.work(selectHeld, queue, requestID, v.Now)
}

// work stops short of limit.Claim bytes of payloads.
func (v *View) work(sql string, args ...any) ([]*Work, error) {
	var rows []*Work
	size := 0
	err := v.each(sql, args, func(scan scanner) error {
		w := &Work{}
		if err := w.scan(scan, &w.Topic, &w.Payload); err != nil {
			return err
		}
		if size += len(w.Payload); size > limit.Claim {
			return errEnough
		}
		rows = append(rows, w)
		return nil
	})
	return rows, err
}

// NextDue returns when the first waiting delivery of a queue is due, or the zero time.
func (v *View) NextDue(queue string) (due time.Time, err error) {
	_, err = v.one(selectNextDue, []any{queue}, &due)
	return due, err
}

// LeasesEndedBy returns up to n leased deliveries whose leases end at t or before.
func (v *View) LeasesEndedBy(t time.Time, n int) ([]*Delivery, error) {
	return v.load(live, leasesEndedBy, t, n)
}

// NextLeaseEnd returns when the first lease runs out, or the zero time.
func (v *View) NextLeaseEnd() (end time.Time, err error) {
	_, err = v.one(selectNextLeaseEnd, nil, &end)
	return end, err
}
