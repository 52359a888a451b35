package store

import (
	"slices"

	"github.com/reknock/reknock/internal/rules/delivery"
)

// leased has deliveries as the claims and heartbeats of a lone writer have left them, so that their settles need not read them back.
// Each write of a delivery replaces or removes its entry, and an entry counts only once its transaction is committed.
// It is nil where there are other writers.
type leased map[delivery.ID]leasedRow

type leasedRow struct {
	*Delivery // which nobody changes any more, since its claim may still be reading it
	committed *bool
}

// These bound the memory. Any other lease is read from the table.
const (
	mostLeased        = 1 << 14
	longestLeasedPast = 3 // attempts
)

// noteWritten is called for each delivery that a transaction writes.
func (tx *Tx) noteWritten(d *Delivery) {
	delete(tx.leased, d.ID)
	// A closure could go on changing its deliveries.
	if tx.leased != nil && tx.ofCommands && d.State == delivery.Leased && len(d.History) <= longestLeasedPast && len(tx.leased) < mostLeased {
		tx.leased[d.ID] = leasedRow{d, tx.committed}
	}
}

// copyInto gives a set those of some deliveries that are known, and returns the ids of the others.
func (l leased) copyInto(set *WorkingSet, ids []delivery.ID) (unknown []delivery.ID) {
	for _, id := range ids {
		row, known := l[id]
		if !known || !*row.committed {
			unknown = append(unknown, id)
			continue
		}
		d := new(*row.Delivery)
		d.History = slices.Clone(d.History)
		set.adopt(d)
	}
	return unknown
}
