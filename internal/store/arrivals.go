package store

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/reknock/reknock/internal/rules/delivery"
)

// arrivals are the new deliveries of a transaction that are due at once, by queue and in the order of their ids.
// Their rows are put off until the commit, so that one which is claimed before then is written once, with its lease.
//
// A statement that names their table has them written first. So only those that go by way of written need to know.
type arrivals map[string][]*Delivery

// keep reports whether the row of a delivery that is being saved is put off.
func (a arrivals) keep(d *Delivery, v *View) bool {
	if d.event == nil || d.saved.state != "" || !d.State.Waiting() || d.Blocked || d.Yields || d.DueAt.After(v.Now) {
		return false
	}
	a[d.Queue] = append(a[d.Queue], d)
	return true
}

// drop reports whether a delivery that is being saved had no row yet.
func (a arrivals) drop(d *Delivery) bool {
	i, found := slices.BinarySearchFunc(a[d.Queue], d.ID, func(kept *Delivery, id delivery.ID) int { return cmp.Compare(kept.ID, id) })
	if found {
		a[d.Queue] = slices.Delete(a[d.Queue], i, i+1)
	}
	return found
}

// work returns copies of the first of a queue, as far as they are wanted.
func (a arrivals) work(queue string, leases, bytes int) (work []*Work) {
	for _, d := range a[queue][:min(leases, len(a[queue]))] {
		e := d.event
		if bytes -= len(e.Payload) + e.MetadataSize(); bytes < 0 {
			break
		}
		work = append(work, &Work{Delivery: *d, Topic: e.Topic, Trace: e.Trace, Payload: e.Payload, Metadata: e.Metadata})
	}
	return work
}

func (a arrivals) queues() []string { return slices.Sorted(maps.Keys(a)) }

// written is a view that leaves the arrivals out, and unwritten.
func (tx *Tx) written() *View {
	v := tx.View
	v.before = nil
	return &v
}

// writeArrivalsFor goes by the text of a statement. To be wrong about "delivery_id" costs only the saving.
func (tx *Tx) writeArrivalsFor(sql string) error {
	if len(tx.arrivals) == 0 || !strings.Contains(sql, live.name) {
		return nil
	}
	return tx.writeArrivals()
}

// writeArrivals counts no change. Those are of the writes that added them, and not of the one that happens to look.
func (tx *Tx) writeArrivals() error {
	var rows [][]any
	for _, queue := range tx.arrivals.queues() {
		for _, d := range tx.arrivals[queue] {
			row, err := d.row()
			if err != nil {
				return err
			}
			rows = append(rows, row)
			tx.news.addDelivery(&d.Delivery, tx.Now)
		}
	}
	if len(rows) > 0 {
		if err := tx.conn.Insert(live.add, rows); err != nil {
			return err
		}
	}
	clear(tx.arrivals)
	return nil
}
