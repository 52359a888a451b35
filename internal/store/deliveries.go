package store

import (
	"slices"

	"github.com/reknock/reknock/internal/delivery"
)

// Delivery is a delivery that was read whole, and so may be changed and saved.
type Delivery struct {
	delivery.Delivery
	// RequestID is that of the claim which holds the lease. It goes when the lease does.
	RequestID string

	eventSeq   int64
	redriveSeq int64          // of the redrive that last released it, or 0
	saved      delivery.State // as the row has it; empty for a new delivery
	savedSeq   int64          // redriveSeq as the row has it
}

// The columns of a delivery, in the order of fields. History comes after them.
const (
	fixedColumns    = "id, queue, event_seq, event_id, entity, first_seen_at"
	changingColumns = "state, attempts, redrives, budget_since, spent, throttles, class, error, maybe_sent, " +
		"dead_reason, noted, fenced, first_attempt_at, due_at, lease_until, deadline, finished_at, request_id, redrive_seq"
	summaryColumns  = fixedColumns + ", " + changingColumns
	deliveryColumns = summaryColumns + ", history"
)

func (d *Delivery) fields() []any {
	return d.appendChanging([]any{(*int64)(&d.ID), &d.Queue, &d.eventSeq, &d.EventID, &d.Entity, &d.FirstSeenAt})
}

func (d *Delivery) appendChanging(fields []any) []any {
	const room = 22 // these, the history, and two of an event
	return append(slices.Grow(fields, room),
		(*string)(&d.State), &d.Attempts, &d.Redrives, &d.Budget.Since, &d.Budget.Spent, &d.Budget.Throttles,
		&d.Class, &d.Error, &d.MaybeSent, (*string)(&d.DeadReason), (*string)(&d.Noted), &d.Fenced,
		&d.FirstAttemptAt, &d.DueAt, &d.LeaseUntil, &d.Deadline, &d.FinishedAt, &d.RequestID, &d.redriveSeq)
}

// deliveryTable is the statements for one of the two tables of deliveries.
type deliveryTable struct{ name, insert, update, remove string }

var live, finished = newDeliveryTable("live"), newDeliveryTable("finished")

func newDeliveryTable(name string) *deliveryTable {
	return &deliveryTable{
		name:   name,
		insert: insertInto(name, deliveryColumns),
		update: updateByID(name, changingColumns+", history"),
		remove: "DELETE FROM " + name + " WHERE id = $1",
	}
}

func tableOf(state delivery.State) *deliveryTable {
	if state.Live() {
		return live
	}
	return finished
}

// Save writes deliveries as the rules left them. It is the only way that one
// changes, and so it also keeps the counts and tells those who are waiting.
func (tx *Tx) Save(deliveries ...*Delivery) error {
	for _, d := range deliveries {
		if d.State != delivery.Leased {
			d.RequestID = ""
		}
		if err := tx.write(d); err != nil {
			return err
		}
		tx.counts.add(d)
		tx.news.addDelivery(&d.Delivery, tx.Now)
		d.saved, d.savedSeq = d.State, d.redriveSeq
	}
	return nil
}

func (tx *Tx) write(d *Delivery) error {
	history, err := encodeHistory(d.History)
	if err != nil {
		return err
	}
	table := tableOf(d.State)
	if d.saved != "" {
		was := tableOf(d.saved)
		if was == table {
			return tx.exec(table.update, append(d.appendChanging([]any{(*int64)(&d.ID)}), &history)...)
		}
		if err := tx.exec(was.remove, int64(d.ID)); err != nil {
			return err
		}
	}
	return tx.exec(table.insert, append(d.fields(), &history)...)
}

// Deliveries returns those of ids that exist.
func (v *View) Deliveries(ids ...delivery.ID) (map[delivery.ID]*Delivery, error) {
	found := make(map[delivery.ID]*Delivery, len(ids))
	for _, table := range []*deliveryTable{live, finished} {
		missing := slices.DeleteFunc(numbers(ids), func(id int64) bool { return found[delivery.ID(id)] != nil })
		if len(missing) == 0 {
			break
		}
		rows, err := v.load(table, `WHERE id `+v.conn.oneOf("$1"), missing)
		if err != nil {
			return nil, err
		}
		for _, d := range rows {
			found[d.ID] = d
		}
	}
	return found, nil
}

// Uncancelled returns up to n live deliveries of a queue that have no cancel noted, by id from after.
func (v *View) Uncancelled(queue string, after delivery.ID, n int) ([]*Delivery, error) {
	return v.load(live, `WHERE id > $1 AND queue = $2 AND noted <> $3 ORDER BY id LIMIT $4`,
		int64(after), queue, string(delivery.Cancelled), n)
}

// LongestDead returns up to n dead deliveries of a queue.
func (v *View) LongestDead(queue string, n int) ([]*Delivery, error) {
	return v.load(finished, `WHERE queue = $1 AND `+isDead+` ORDER BY finished_at, id LIMIT $2`, queue, n)
}

func (v *View) load(table *deliveryTable, clauses string, args ...any) ([]*Delivery, error) {
	var rows []*Delivery
	err := v.each("SELECT "+deliveryColumns+" FROM "+table.name+" "+clauses, args, func(scan scanner) error {
		d := &Delivery{}
		rows = append(rows, d)
		return d.scan(scan)
	})
	return rows, err
}

// scan reads deliveryColumns into d, and any further columns into more.
func (d *Delivery) scan(scan scanner, more ...any) (err error) {
	var history []byte
	scan(append(append(d.fields(), &history), more...)...)
	d.saved, d.savedSeq = d.State, d.redriveSeq
	d.History, err = decodeHistory(history)
	return err
}

func numbers(ids []delivery.ID) []int64 {
	list := make([]int64, len(ids))
	for i, id := range ids {
		list[i] = int64(id)
	}
	return list
}
