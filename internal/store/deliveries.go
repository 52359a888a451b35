package store

import (
	"fmt"
	"slices"
	"time"

	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/rules/redrive"
	"github.com/reknock/reknock/internal/store/dialect"
)

// Delivery is a delivery that was read whole. In a write it is locked, and may be changed and saved.
type Delivery struct {
	delivery.Delivery
	// RequestID is that of the claim which holds the lease. It goes when the lease does.
	RequestID string

	eventSeq    int64
	redriveSeq  int64 // of the redrive that last released it, or 0
	errorDigest int64 // while it is dead: what it is grouped by
	saved       saved
	event       *NewEvent // until its row is written
}

// saved is what the row has, of the things whose change others must hear of. It is zero for a new delivery.
type saved struct {
	state           delivery.State
	dueAt           time.Time
	finishedAt      time.Time
	redrives        int
	redriveSeq      int64
	standing        redrive.Standing
	inLine, blocked bool
}

func (d *Delivery) markSaved() {
	d.saved = saved{d.State, d.DueAt, d.FinishedAt, d.Redrives, d.redriveSeq, d.standing(), d.InLine(), d.Blocked}
}

func (d *Delivery) standing() redrive.Standing {
	if d.redriveSeq == 0 {
		return ""
	}
	return redrive.StandingOf(&d.Delivery)
}

// derive brings up to date the columns that follow from what the rules have done.
func (d *Delivery) derive() {
	if d.State != delivery.Leased || d.Erased { // an erased one has no payload to show a repeated claim
		d.RequestID = ""
	}
	if d.Redrives != d.saved.redrives && d.redriveSeq == d.saved.redriveSeq {
		d.redriveSeq = 0 // replayed by itself: its last redrive goes on counting it as it ended
	}
	if d.errorDigest = 0; d.State == delivery.Dead {
		d.errorDigest = digestOfError(d.Error)
	}
}

// The columns of a delivery, in the order of fields. History comes after them.
const (
	fixedColumns    = "id, queue, event_seq, event_id, entity, first_seen_at"
	changingColumns = "state, attempts, redrives, budget_since, spent, throttles, class, error, maybe_sent, " +
		"reason, noted, fenced, first_attempt_at, due_at, lease_until, deadline, finished_at, request_id, redrive_seq, " +
		"corrected, rekeys, erased, auto_redrives, yields, error_digest, " +
		"order_key, blocked, holds_key, debounce_key, series_from, superseded_by, restored"
	summaryColumns  = fixedColumns + ", " + changingColumns
	deliveryColumns = summaryColumns + ", history"
)

// fields returns the fields of summaryColumns, and then more.
func (d *Delivery) fields(more ...any) []any {
	const room = 44 // these, the history, and five of an event
	return append(append(make([]any, 0, room),
		(*int64)(&d.ID), &d.Queue, &d.eventSeq, &d.EventID, &d.Entity, &d.FirstSeenAt,
		(*string)(&d.State), &d.Attempts, &d.Redrives, &d.Budget.Since, &d.Budget.Spent, &d.Budget.Throttles,
		&d.Class, &d.Error, &d.MaybeSent, (*string)(&d.Reason), (*string)(&d.Noted), &d.Fenced,
		&d.FirstAttemptAt, &d.DueAt, &d.LeaseUntil, &d.Deadline, &d.FinishedAt, &d.RequestID, &d.redriveSeq,
		&d.Corrected, &d.Rekeys, &d.Erased, &d.AutoRedrives, &d.Yields, &d.errorDigest,
		&d.OrderKey, &d.Blocked, &d.HoldsKey, &d.DebounceKey, &d.SeriesFrom, &d.SupersededBy, &d.Restored,
	), more...)
}

// deliveryTable is one of the two tables of deliveries.
type deliveryTable struct {
	name string
	// put is an upsert, and no UPDATE joined to a list: so it goes by the primary
	// key, whatever the planner believes about a table that was empty a moment ago.
	add, put *dialect.Insertion
}

var (
	live, finished = newDeliveryTable("live"), newDeliveryTable("finished")
	deliveryTables = []*deliveryTable{live, finished}
)

func newDeliveryTable(name string) *deliveryTable {
	add := dialect.Into(name, deliveryColumns)
	return &deliveryTable{name: name, add: add, put: add.OnConflict("id", replacing(changingColumns+", history"))}
}

func tableOf(state delivery.State) *deliveryTable {
	if state.Live() {
		return live
	}
	return finished
}

// Deliveries returns those of ids that exist.
func (v *View) Deliveries(ids ...delivery.ID) (map[delivery.ID]*Delivery, error) {
	found := make(map[delivery.ID]*Delivery, len(ids))
	var missing []int64
	for _, id := range ids {
		if d := v.leased.take(id); d != nil {
			found[id] = d
		} else if found[id] == nil {
			missing = append(missing, int64(id))
		}
	}
	for i := 0; i < len(deliveryTables) && len(missing) > 0; i++ {
		rows, err := v.load(deliveryTables[i], `WHERE id `+v.conn.OneOf("$1")+` ORDER BY id`+v.conn.Locking(dialect.ForUpdate), missing)
		if err != nil {
			return nil, err
		}
		for _, d := range rows {
			found[d.ID] = d
		}
		missing = slices.DeleteFunc(missing, func(id int64) bool { return found[delivery.ID(id)] != nil })
	}
	return found, v.checkAbsent(missing)
}

// checkAbsent looks at both tables at once. Another writer may have moved a delivery
// to the first while the second was being read.
func (v *View) checkAbsent(ids []int64) error {
	if len(ids) == 0 {
		return nil
	}
	moved, err := v.one(`SELECT id FROM `+both(live.name, finished.name)+` WHERE id `+v.conn.OneOf("$1"), []any{ids}, new(int64))
	if moved {
		return dialect.ErrConflict
	}
	return err
}

// Uncancelled returns up to n live deliveries of a queue that have no cancel noted, by id from after.
func (tx *Tx) Uncancelled(queue string, after delivery.ID, n int) ([]*Delivery, error) {
	// No index serves this, so the usual case is spared a scan of all other queues' work.
	if some, err := tx.Live(queue); some == 0 || err != nil {
		return nil, err
	}
	return tx.load(live, `WHERE id > $1 AND queue = $2 AND noted <> $3 ORDER BY id LIMIT $4`+tx.conn.Locking(dialect.ForUpdate),
		int64(after), queue, string(delivery.Cancelled), n)
}

// LongestDead returns up to n dead deliveries of a queue.
func (tx *Tx) LongestDead(queue string, n int) ([]*Delivery, error) {
	return tx.load(finished, `WHERE queue = $1 AND `+isDead+` ORDER BY finished_at, id LIMIT $2`+tx.conn.Locking(dialect.ForUpdate), queue, n)
}

func (v *View) load(table *deliveryTable, clauses string, args ...any) ([]*Delivery, error) {
	var rows []*Delivery
	var d Delivery
	read := d.reader()
	err := v.each("SELECT "+deliveryColumns+" FROM "+table.name+" d "+clauses, args, func(scan dialect.Scanner) error {
		err := read(scan)
		rows = append(rows, new(d))
		return err
	})
	return rows, err
}

// reader returns what reads a row's deliveryColumns into d, and any further columns into more.
func (d *Delivery) reader(more ...any) func(dialect.Scanner) error {
	var history []byte
	fields := append(d.fields(&history), more...)
	return func(scan dialect.Scanner) (err error) {
		scan(fields...)
		if d.History, err = decodeHistory(history); err != nil {
			return fmt.Errorf("%w: the history of %s cannot be read", ErrDamaged, d.ID) // the decoder would quote it
		}
		d.markSaved()
		return nil
	}
}

func numbers(ids []delivery.ID) []int64 {
	return dialect.Mapped(ids, func(id delivery.ID) int64 { return int64(id) })
}
