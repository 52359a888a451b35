package store

// Save writes deliveries as the rules left them; each may be given only once. It is the
// only way that one changes, and so it also keeps the lines and the counts, follows up, and tells those who are waiting.
func (tx *Tx) Save(deliveries ...*Delivery) error {
	deliveries, err := tx.moveLines(deliveries)
	if err != nil {
		return err
	}
	writes := map[*deliveryTable]*tableWrite{live: {}, finished: {}}
	for _, d := range deliveries {
		if d.derive(); tx.arrivals.keep(d, &tx.View) {
			tx.changes++
			continue
		}
		row, err := d.row()
		if err != nil {
			return err
		}
		to, from := writes[tableOf(d.State)], writes[tx.takeRowOf(d)]
		if to == from {
			to.staying = append(to.staying, row)
		} else if to.entering = append(to.entering, row); from != nil {
			from.leaving = append(from.leaving, int64(d.ID))
		}
	}
	for _, table := range deliveryTables {
		if err := tx.write(table, writes[table]); err != nil {
			return err
		}
	}
	return tx.noteChanges(deliveries)
}

// takeRowOf returns the table that has the row of a delivery that is about to be written, or nil.
func (tx *Tx) takeRowOf(d *Delivery) *deliveryTable {
	if d.event = nil; d.saved.state == "" || tx.arrivals.drop(d) {
		return nil
	}
	return tableOf(d.saved.state)
}

func (d *Delivery) row() ([]any, error) {
	history, err := encodeHistory(d.History)
	return d.fields(&history), err
}

// tableWrite is the deliveries that enter a table, stay in it or leave it.
type tableWrite struct {
	entering, staying [][]any
	leaving           []int64
}

func (tx *Tx) write(table *deliveryTable, w *tableWrite) error {
	if len(w.leaving) > 0 {
		if err := tx.exec("DELETE FROM "+table.name+" WHERE id "+tx.conn.OneOf("$1"), w.leaving); err != nil {
			return err
		}
	}
	if err := tx.insert(table.put, w.staying...); err != nil {
		return err
	}
	return tx.insert(table.add, w.entering...)
}
