package store

import (
	"strconv"
	"time"

	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/rules/pace"
	"github.com/reknock/reknock/internal/store/dialect"
)

// A statement reaches a partial index only by repeating its condition word for word.
const (
	isWaiting = "state IN ('pending', 'retrying') AND NOT blocked"
	isLeased  = "state = 'leased'"
	isDead    = "state = 'dead'"
	canExpire = "deadline IS NOT NULL AND state <> 'leased'"
)

// Work is a live delivery with the parts of its event that a worker needs.
type Work struct {
	Delivery
	Topic   string
	Trace   delivery.Trace
	Payload []byte
	Metadata
}

const payloadSize = "CASE WHEN corrected THEN (SELECT octet_length(c.payload) FROM corrections c WHERE delivery_id = d.id) " +
	"ELSE octet_length(payload) END"

var workColumns = forEach(deliveryColumns, "d.@") + ", topic, trace, headers, attributes, " + payloadSize + ", " + smallPayload

func (v *View) selectWork(clauses string) string {
	return "SELECT " + workColumns + " FROM live d" + v.conn.JoinByKey("events", "seq = d.event_seq") + " " + clauses
}

const (
	isDue         = `WHERE queue = $1 AND ` + isWaiting + ` AND due_at <= $2 AND yields = $4`
	longestDue    = isDue + ` ORDER BY due_at, d.id LIMIT $3`
	isHeld        = `WHERE queue = $1 AND request_id = $2 AND request_id <> '' AND lease_until > $3 ORDER BY d.id`
	firstDue      = `SELECT due_at FROM live WHERE queue = $1 AND ` + isWaiting + ` AND yields = `
	selectNextDue = `SELECT (` + firstDue + `$2 ORDER BY due_at LIMIT 1), (` + firstDue + `$3 ORDER BY due_at LIMIT 1)`
)

// Want is what a claim looks for among the due deliveries of a queue.
type Want struct {
	Leases   int
	Bytes    int // of payloads and metadata
	Yielding bool
	// Untried prefers those that are, among the pace.Near that have been due longest, or with Newest shortest.
	Untried, Newest bool
}

// Due returns due deliveries of a queue, longest due first as a rule. It passes over those that another writer holds.
func (tx *Tx) Due(queue string, want Want) ([]*Work, error) {
	args := []any{queue, tx.Now, want.Leases, want.Yielding}
	if !want.Untried {
		work, bytesLeft, err := tx.written().work(want.Bytes, longestDue+tx.conn.Locking(dialect.SkipLocked), args...)
		if !want.Yielding {
			work = append(work, tx.arrivals.work(queue, want.Leases-len(work), bytesLeft)...)
		}
		return work, err
	}
	order := "due_at, id"
	if want.Newest {
		order = "due_at DESC, id DESC"
	}
	// Two statements, since as a join PostgreSQL may run the first again for each row.
	near := `SELECT id, due_at, budget_since FROM live ` + isDue + ` ORDER BY ` + order + ` LIMIT ` + strconv.Itoa(pace.Near)
	ids, err := collect(&tx.View, `SELECT id FROM (`+near+`) AS near ORDER BY budget_since IS NOT NULL, `+order+` LIMIT $3`, args, dialect.Only[int64])
	if err != nil {
		return nil, err
	}
	stillDue := `WHERE d.id ` + tx.conn.OneOf("$1") + ` AND state IN ('pending', 'retrying') AND due_at <= $2`
	work, _, err := tx.work(want.Bytes, stillDue+tx.conn.Locking(dialect.SkipLocked), ids, tx.Now)
	return work, err
}

// Ahead counts, up to most, the due deliveries that a claim would take before d, which is due.
func (v *View) Ahead(d *Delivery, most int) (n int, err error) {
	count := func(lane string) string {
		return `(SELECT count(*) FROM (SELECT 1 FROM live WHERE queue = $1 AND ` + isWaiting + ` AND ` + lane + ` LIMIT $2) AS ahead)`
	}
	sql, args := `SELECT `+count(`yields = $3 AND due_at <= $4 AND (due_at < $4 OR id < $5)`), []any{d.Queue, most, d.Yields, d.DueAt, int64(d.ID)}
	if d.Yields {
		sql, args = sql+` + `+count(`yields = $6 AND due_at <= $7`), append(args, false, v.Now)
	}
	_, err = v.one(sql, args, &n)
	return min(n, most), err
}

// Held returns the deliveries whose running leases were granted to one request, to be
// shown and not saved. A repeat of the request waits here until this one has ended.
func (tx *Tx) Held(queue, requestID string) ([]*Work, error) {
	if err := tx.conn.Lock(Poll{Queue: queue, RequestID: requestID}.name()); err != nil {
		return nil, err
	}
	work, _, err := tx.written().work(limit.Claim, isHeld, queue, requestID, tx.Now)
	return work, err
}

// work stops short of so many bytes of payloads. If it has had to, less than none are left.
func (v *View) work(bytes int, clauses string, args ...any) (rows []*Work, bytesLeft int, err error) {
	var w Work
	var size int
	read := w.reader(&w.Topic, (*string)(&w.Trace), (*string)(&w.Headers), &w.Attributes, &size, &w.Payload)
	err = v.each(v.selectWork(clauses), args, func(scan dialect.Scanner) error {
		if err := read(scan); err != nil {
			return err
		}
		if bytes -= size + w.MetadataSize(); bytes < 0 {
			return dialect.ErrEnough
		}
		rows = append(rows, new(w))
		return nil
	})
	for i := 0; i < len(rows) && err == nil; i++ {
		rows[i].Payload, err = v.payloadOf(&rows[i].Delivery, rows[i].Payload)
	}
	return rows, bytes, err
}

// NextDue returns how soon the first waiting delivery of a queue is due, or nil, and whether one that yields is due now.
func (tx *Tx) NextDue(queue string) (next *time.Duration, yielding bool, err error) {
	var first, firstYielding, arrived time.Time
	if len(tx.arrivals[queue]) > 0 {
		arrived = tx.Now
	}
	_, err = tx.written().one(selectNextDue, []any{queue, false, true}, &first, &firstYielding)
	return tx.untilFirst(first, firstYielding, arrived), !firstYielding.IsZero() && !firstYielding.After(tx.Now), err
}
