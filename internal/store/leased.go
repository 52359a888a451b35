package store

import (
	"slices"

	"github.com/reknock/reknock/internal/rules/delivery"
)

// mostLeased bounds the memory, to some 15 MB.
const mostLeased = 20_000

// leased has the rows of first attempts that are running, so that their settles need not read them.
// It is for a store with one writer, which then knows of every change. Otherwise it is nil, and keeps nothing.
type leased map[delivery.ID]*Delivery

// note follows a row that was written.
func (l leased) note(d *Delivery) {
	delete(l, d.ID)
	if l != nil && d.State == delivery.Leased && d.Attempts == 1 && len(l) < mostLeased {
		row := *d
		row.History = slices.Clone(d.History)
		l[d.ID] = &row
	}
}

// take hands a row over, or nil. It cannot stay, since the caller may change it and not save it.
func (l leased) take(id delivery.ID) *Delivery {
	d := l[id]
	delete(l, id)
	return d
}
