package store

import (
	"maps"
	"slices"

	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/store/dialect"
)

// lineOf names a line. No queue has a / in its name.
func lineOf(d *Delivery) string { return d.Queue + "/" + d.OrderKey }

var intoLines = dialect.Into("lines", "line, delivery_id")

const headOfLine = `SELECT delivery_id FROM lines WHERE line = value ORDER BY position LIMIT 1`

// moveLines has deliveries that are about to be saved join and leave their lines, and marks
// which of them are blocked. It returns them together with the others that it has unblocked.
func (tx *Tx) moveLines(deliveries []*Delivery) ([]*Delivery, error) {
	var joining [][]any
	var leaving []int64
	changed, beheaded := map[string]bool{}, map[string]bool{}
	for _, d := range deliveries {
		if d.InLine() == d.saved.inLine {
			continue
		}
		changed[lineOf(d)] = true
		if d.InLine() {
			joining = append(joining, []any{lineOf(d), int64(d.ID)})
		} else if leaving = append(leaving, int64(d.ID)); !d.saved.blocked {
			beheaded[lineOf(d)] = true
		}
	}
	if len(changed) == 0 {
		return deliveries, nil
	}
	if err := tx.writeLines(joining, leaving); err != nil {
		return nil, err
	}
	heads, err := tx.heads(slices.Collect(maps.Keys(changed)))
	if err != nil {
		return nil, err
	}
	for _, d := range deliveries {
		if head, ok := heads[lineOf(d)]; ok && d.InLine() {
			if d.Blocked = head != d.ID; !d.Blocked {
				delete(beheaded, lineOf(d)) // its new head is at hand
			}
		}
	}
	maps.DeleteFunc(heads, func(line string, _ delivery.ID) bool { return !beheaded[line] })
	return tx.unblock(slices.Collect(maps.Values(heads)), deliveries)
}

func (tx *Tx) writeLines(joining [][]any, leaving []int64) error {
	if err := tx.takeTurn(); err != nil {
		return err
	}
	if len(leaving) > 0 {
		if err := tx.exec(`DELETE FROM lines WHERE delivery_id `+tx.conn.OneOf("$1"), leaving); err != nil {
			return err
		}
	}
	return tx.insert(intoLines, joining...)
}

// unblock adds new heads to deliveries. It does not wait for one that another writer holds: that
// may be an operator's, who waits for this one's turn, and a deadlock would stop everyone for a second.
func (tx *Tx) unblock(ids []delivery.ID, deliveries []*Delivery) ([]*Delivery, error) {
	if len(ids) == 0 {
		return deliveries, nil
	}
	var heads []*Delivery
	for _, table := range deliveryTables {
		found, err := tx.load(table, `WHERE id `+tx.conn.OneOf("$1")+tx.conn.Locking(dialect.SkipLocked), numbers(ids))
		if err != nil {
			return nil, err
		}
		for _, head := range found {
			head.Blocked = false
		}
		if heads = append(heads, found...); len(heads) == len(ids) {
			return slices.Concat(deliveries, heads), nil
		}
	}
	return nil, dialect.ErrConflict
}

// heads returns the first of each line that is not empty.
func (v *View) heads(lines []string) (map[string]delivery.ID, error) {
	heads := make(map[string]delivery.ID, len(lines))
	return heads, v.each(`SELECT value, coalesce((`+headOfLine+`), 0) FROM (`+v.conn.Listed("$1")+`) AS given`, []any{lines}, func(scan dialect.Scanner) error {
		var line string
		var id int64
		if scan(&line, &id); id != 0 {
			heads[line] = delivery.ID(id)
		}
		return nil
	})
}

// HeadOf returns the delivery that a blocked one is behind.
func (v *View) HeadOf(d *Delivery) (*Delivery, error) {
	heads, err := v.heads([]string{lineOf(d)})
	if err != nil {
		return nil, err
	}
	found, err := v.Deliveries(heads[lineOf(d)])
	return found[heads[lineOf(d)]], err
}

// Debounced returns the deliveries that a newer event with one of the keys could supersede. It passes
// over those that another writer holds, which most likely is starting an attempt.
func (tx *Tx) Debounced(keys []string) ([]*Delivery, error) {
	if len(keys) == 0 {
		return nil, nil
	}
	if err := tx.takeTurn(); err != nil {
		return nil, err
	}
	return tx.load(live, `WHERE debounce_key `+tx.conn.OneOf("$1")+` AND debounce_key <> ''`+tx.conn.Locking(dialect.SkipLocked), keys)
}
