package fair

import (
	"time"
)

// leadMost is how many leases a tier has before lower ones that are waiting get one. Without
// that share, a queue that is never empty would never finish a redrive, or its bulk work.
const leadMost = 9

// Lead counts, for each tier, the leases that it has had while lower ones were waiting. It is all that is remembered between claims besides the places.
type Lead [Tiers + 1]int

// Supply is what a flow can give.
type Supply int

// The supplies.
const (
	Nothing   Supply = iota // that is due, and allowed to start
	Elsewhere               // due work that is not at hand, for which the flow keeps its place
	AtHand
)

// Turns says which flow of a queue gets each lease: by tier, and within a tier by deficit round robin. It lasts for one group of claims.
type Turns struct {
	Lead Lead

	rings [Tiers + 1]Ring[*Flow]
	// partial tiers have further flows behind those in their ring. waiting ones have due work outside it.
	partial, waiting [Tiers + 1]bool
}

// Add puts a flow at the back of its tier. Stored ones must come in the order of Compare.
func (t *Turns) Add(f *Flow) { t.rings[f.Tier].Join(f) }

// Partial says that a tier has more flows than were added.
func (t *Turns) Partial(tier int) { t.partial[tier], t.waiting[tier] = true, true }

// Next returns the flow whose turn it is, or nil. One that has nothing at hand is not asked again.
func (t *Turns) Next(supply func(*Flow) Supply) (next *Flow) {
	for tier := First; tier <= Tiers; tier++ {
		f := t.head(tier, supply)
		if f == nil {
			continue
		}
		next = f
		if t.Lead[tier] < leadMost {
			break
		}
	}
	return next
}

func (t *Turns) head(tier int, supply func(*Flow) Supply) *Flow {
	for ring := &t.rings[tier]; ring.Len() > 0; ring.Leave(ring.First()) {
		switch supply(ring.First()) {
		case AtHand:
			return ring.First()
		case Elsewhere:
			t.waiting[tier] = true
		case Nothing:
		}
	}
	return nil
}

// Took counts a lease for the flow that Next has returned.
func (t *Turns) Took(f *Flow, now time.Time) {
	clear(t.Lead[:f.Tier])
	t.Lead[f.Tier] = min(t.Lead[f.Tier]+1, leadMost)
	if !t.anyBelow(f.Tier) {
		t.Lead[f.Tier] = 0
	}
	f.Used++
	if f.Used < f.Weight {
		return
	}
	ring, back := &t.rings[f.Tier], Place{At: now, Round: 1}
	if last := ring.Last(); last.At.Equal(now) {
		back.Round = last.Round + 1
	}
	f.Place = back
	ring.Served(f)
}

func (t *Turns) anyBelow(tier int) bool {
	for tier++; tier <= Tiers; tier++ {
		if t.waiting[tier] || t.rings[tier].Len() > 0 {
			return true
		}
	}
	return false
}

// Shares returns how many of the next n leases each flow would get, if none has more than most. It changes nothing.
//
// In a partial tier nobody gets a second turn, and once each has had one the rest of n stays unshared: it is owed to the flows that are missing.
func (t *Turns) Shares(n int, most func(*Flow) int) map[*Flow]int {
	trial, original := t.clone()
	shares := map[*Flow]int{}
	if len(original) == 1 && t.partial == [Tiers + 1]bool{} { // as in most queues, and a large claim is many steps
		for _, f := range original {
			shares[f] = min(n, most(f))
		}
		return shares
	}
	supply := func(f *Flow) Supply {
		if shares[original[f]] >= most(original[f]) {
			return Nothing
		}
		return AtHand
	}
	for ; n > 0; n-- {
		f := trial.Next(supply)
		if f == nil || trial.owesMissing(f.Tier) {
			break
		}
		shares[original[f]]++
		trial.Took(f, f.At)
		if f.Used == 0 && trial.partial[f.Tier] {
			trial.rings[f.Tier].Leave(f)
		}
	}
	return shares
}

// owesMissing reports whether a lease for a tier would go ahead of a higher one, whose flows are not here.
func (t *Turns) owesMissing(tier int) bool {
	for above := First; above < tier; above++ {
		if t.partial[above] && t.rings[above].Len() == 0 && t.Lead[above] < leadMost {
			return true
		}
	}
	return false
}

func (t *Turns) clone() (_ *Turns, original map[*Flow]*Flow) {
	c, original := &Turns{Lead: t.Lead, partial: t.partial, waiting: t.waiting}, map[*Flow]*Flow{}
	for _, ring := range t.rings {
		for _, f := range ring.order {
			copied := new(*f)
			original[copied] = f
			c.Add(copied)
		}
	}
	return c, original
}
