// Package fair holds the rules for who goes next, wherever many want what few can have: tenants and priorities in a
// queue, queues on a provider, and pushes on a node.
//
// Like package delivery it is pure.
package fair

import (
	"cmp"
	"time"
)

// The priorities run from First to Last. Redriven work has a tier of its own behind them.
const (
	First    = 1
	Usual    = 3
	Last     = 5
	Yielding = 6

	// Tiers is how many there are. They are numbered from 1.
	Tiers = Yielding
)

// TierOf returns that of work with a priority, which is 0 for the usual one.
func TierOf(priority int, yields bool) int {
	if yields {
		return Yielding
	}
	return cmp.Or(priority, Usual)
}

// Flow is the waiting work of one tenant in one tier of a queue. Within it, work goes by due time.
type Flow struct {
	Tier   int
	Tenant string
	Weight int // leases in a turn
	Place
}

// Place is where a flow stands in the round robin of its tier. Since it is a time, a flow whose work
// is not due yet needs no other list: it joins at the back when its time comes.
type Place struct {
	At time.Time
	// Round orders the turns within one step of the clock. It is 0 until the flow has had one.
	Round int
	// Used is the leases that it has had of its present turn.
	Used int
}

// Compare orders the flows of a tier.
func Compare(a, b *Flow) int {
	return cmp.Or(a.At.Compare(b.At), cmp.Compare(a.Round, b.Round), cmp.Compare(a.Tenant, b.Tenant))
}
