package redrive

import (
	"slices"
	"sort"
)

// Spread is how many deliveries a redrive has selected of each queue. One of which it has refused all has 0.
type Spread map[string]int

// InCanary reports whether what is released now is a canary.
func (r *Redrive) InCanary() bool { return r.Canary > 0 && !r.CanaryPassed }

// Canaries is how many must be delivered before the rest go: as many as were asked for, and at least one for each queue.
func (r *Redrive) Canaries() int {
	queues := 0
	for _, n := range r.Spread {
		queues += min(n, 1)
	}
	return max(r.Canary, queues)
}

// AsksWhichQueues reports whether Tally.Proven has to be filled in: once enough are delivered, and none is out.
func (r *Redrive) AsksWhichQueues(t Tally) bool {
	return r.State == Running && r.InCanary() && len(r.Spread) > 1 && t.Delivered >= r.Canaries() && t.Ended == r.Released
}

// canariesMissing goes on past the number that was asked for while a queue has had none delivered and has more to try.
// It then doubles what it has released, so that it soon gets past a queue whose deliveries have all gone or are obsolete.
func (r *Redrive) canariesMissing(t Tally) int {
	if !r.AsksWhichQueues(t) {
		return max(r.Canaries()-t.Delivered, 0)
	}
	rounds := r.Spread.roundsIn(r.Selected - r.Left())
	for queue, n := range r.Spread {
		if !t.Proven[queue] && n > rounds {
			return r.Released
		}
	}
	return 0
}

// TakeTurns orders a selection for a canary: the first of each queue, then the second of each, and so on.
func TakeTurns[T any](selection []T, queueOf func(T) string) []T {
	var rounds [][]T
	seen := map[string]int{}
	for _, item := range selection {
		round := seen[queueOf(item)]
		if round == len(rounds) {
			rounds = append(rounds, nil)
		}
		rounds[round] = append(rounds[round], item)
		seen[queueOf(item)]++
	}
	return slices.Concat(rounds...)
}

// roundsIn returns how many whole rounds of TakeTurns are among the first so many of the selection.
func (s Spread) roundsIn(taken int) int {
	return sort.Search(taken, func(rounds int) bool {
		size := 0
		for _, n := range s {
			size += min(n, rounds+1)
		}
		return size > taken
	})
}
