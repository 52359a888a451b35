package connector

import (
	"slices"

	"github.com/reknock/reknock/internal/limit"
	"github.com/reknock/reknock/internal/wake"
)

// provider shares limit.Pushes slots among the push queues that name it.
type provider struct {
	name     string
	queues   int
	busy     int // queues with a push in flight
	inFlight int
	turns    []*queue // those with due work, in the order that they are served
	claiming bool     // a goroutine is serving turns
}

// queue is one push queue. While it is idle, this and an unset alarm are all that it costs.
type queue struct {
	name     string
	provider *provider
	alarm    *wake.Alarm
	inFlight int
	due      bool // it is in provider.turns
}

func (p *provider) enqueue(q *queue) {
	if !q.due {
		q.due, p.turns = true, append(p.turns, q)
	}
}

// next takes the turn of the first queue that may have slots, and says how many.
func (p *provider) next() (q *queue, slots int) {
	if p.inFlight >= limit.Pushes {
		return nil, 0
	}
	i := slices.IndexFunc(p.turns, func(q *queue) bool { return p.slotsFor(q) > 0 })
	if i < 0 {
		return nil, 0
	}
	q = p.turns[i]
	q.due, p.turns = false, slices.Delete(p.turns, i, i+1)
	return q, p.slotsFor(q)
}

// slotsFor keeps one slot back for each other queue that has none, up to half of
// them all, so that a queue whose endpoint hangs cannot shut its siblings out.
func (p *provider) slotsFor(q *queue) int {
	free, idle := limit.Pushes-p.inFlight, p.queues-p.busy
	if q.inFlight > 0 {
		return free - min(idle, limit.Pushes/2)
	}
	return max(free-min(idle-1, limit.Pushes/2), min(free, 1))
}

// occupy changes the pushes that q has in flight by n.
func (p *provider) occupy(q *queue, n int) {
	if q.inFlight > 0 {
		p.busy--
	}
	q.inFlight, p.inFlight = q.inFlight+n, p.inFlight+n
	if q.inFlight > 0 {
		p.busy++
	}
}
