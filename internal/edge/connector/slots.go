package connector

import (
	"cmp"
	"slices"

	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/base/wake"
)

// sharing divides slots among takers that come and go. A taker must leave keep slots free
// for every take that it holds. So those that hang leave room for one that does not.
type sharing struct{ take, keep int }

var (
	amongQueues    = sharing{take: 3, keep: 1}
	amongProviders = sharing{take: 1, keep: 16}
	amongLarge     = sharing{take: 1, keep: 1} // for providers that are set to many
)

// more is how many of the free slots a taker may add to those that it holds.
func (s sharing) more(free, held int) int {
	n := (free*s.take - held*s.keep) / (s.take + s.keep)
	if held == 0 {
		return max(n, min(free, 1))
	}
	return n
}

// slots shares the server's limit.AllPushes among providers, and each one's own among its queues.
type slots struct {
	inFlight int
	starved  []*provider // those that found no slot at all, and have no push whose end would wake them
}

// provider is the push queues that name it.
type provider struct {
	name     string
	queues   int
	most     int // its max_in_flight as of its last claim, or 0
	inFlight int
	bytes    int      // of its pushes in flight, and what its claim may add
	turns    []*queue // those with due work, in the order that they are served
	claiming bool     // a goroutine is serving turns
	starved  bool     // it is in slots.starved
}

// queue is one push queue. While it is idle, this and an unset alarm are all that it costs.
type queue struct {
	name     string
	provider *provider
	alarm    *wake.Alarm
	inFlight int
	needs    int  // bytes, while it is in memory.waiting
	due      bool // it is in provider.turns
}

func (p *provider) enqueue(q *queue) {
	if !q.due {
		q.due, p.turns = true, append(p.turns, q)
	}
}

func (p *provider) slotsFor(q *queue) int {
	free := cmp.Or(p.most, limit.Pushes) - p.inFlight
	switch {
	case p.queues > 1:
		return min(amongQueues.more(free, q.inFlight), limit.Batch)
	case p.most > 0:
		free++ // a claim keeps to a set limit by itself, and one that is held back hears when that is raised
	}
	return min(free, limit.Batch)
}

func (p *provider) sharing() sharing {
	if p.most > limit.Pushes {
		return amongLarge
	}
	return amongProviders
}

// take gives slots to the first of p's queues that has its turn and may have some.
func (s *slots) take(p *provider) (q *queue, n int) {
	i := slices.IndexFunc(p.turns, func(q *queue) bool { return p.slotsFor(q) > 0 })
	if i < 0 {
		return nil, 0
	}
	n = min(p.slotsFor(p.turns[i]), p.sharing().more(limit.AllPushes-s.inFlight, p.inFlight))
	if n <= 0 {
		if p.inFlight == 0 && !p.starved {
			p.starved, s.starved = true, append(s.starved, p)
		}
		return nil, 0
	}
	q = p.turns[i]
	q.due, p.turns = false, slices.Delete(p.turns, i, i+1)
	s.occupy(q, n)
	return q, n
}

// occupy changes the slots that q holds by n.
func (s *slots) occupy(q *queue, n int) {
	q.inFlight += n
	q.provider.inFlight += n
	s.inFlight += n
}

// nextStarved returns the provider that has waited longest, if there is a slot for it.
func (s *slots) nextStarved() (p *provider) {
	if len(s.starved) > 0 && s.inFlight < limit.AllPushes {
		p, s.starved = s.starved[0], s.starved[1:]
		p.starved = false
	}
	return p
}
