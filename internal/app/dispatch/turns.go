package dispatch

import (
	"cmp"
	"sync"
	"time"

	"github.com/reknock/reknock/internal/rules/fair"
)

const (
	// turnPatience is how long a queue has to claim once it is called, before the next is.
	turnPatience = 250 * time.Millisecond
	// slotPatience bounds the wait for a slot. One can come free without news of the provider: its holder's queue may have left.
	slotPatience = 5 * time.Second
	// raceRest is how long a node puts off another's news of a provider, once such news has cost it a claim for nothing.
	// The node on which an attempt ends hears first, and while that has work it takes the slot itself.
	raceRest = 40 * time.Millisecond
)

// turns has the queues that a provider holds back take turns, pulled and pushed alike. Only the
// first in a provider's ring is woken when that may allow more, so a lease costs one claim however
// many queues want it. A provider that holds nothing back costs nothing here.
type turns struct {
	call func(queue string) (listening bool)

	mu      sync.Mutex
	rings   map[string]*ring // by provider
	ringOf  map[string]*ring // by queue, for each that has been in it
	heard   int64            // counts the news of providers
	heardOf map[string]int64 // what that count was at the last news of each
	claims  map[string]int   // by queue, the tickets that have yet to be reported
}

// ring is the round robin of one provider.
type ring struct {
	provider string
	queues   fair.Ring[string]
	members  []string
	called   bool // the first has been woken, and has yet to report
	timer    *time.Timer

	racing           bool // the first was called on another node's news
	resting, pending bool // see raceRest; and whether such news has come meanwhile
}

func newTurns(call func(queue string) bool) *turns {
	return &turns{call: call, rings: map[string]*ring{}, ringOf: map[string]*ring{}, heardOf: map[string]int64{}, claims: map[string]int{}}
}

// ticket is how things stood before a claim.
type ticket struct {
	outOfTurn bool
	heard     int64
}

// ticket must be followed by report.
func (t *turns) ticket(queue string) ticket {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.claims[queue]++
	r := t.ringOf[queue]
	return ticket{outOfTurn: r != nil && r.queues.First() != queue, heard: t.heard}
}

// wouldCutIn reports whether a queue that has never been held back has others waiting ahead of it.
// One that asks for just what the provider allows, each time that it does, would otherwise never join them.
func (t *turns) wouldCutIn(provider, queue string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.rings[provider] != nil && t.ringOf[queue] == nil
}

// report moves a queue on after a claim: out of its ring, to the back, or nowhere if it is still owed a lease.
func (t *turns) report(queue string, before ticket, c Claim) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.claims[queue]--; t.claims[queue] == 0 {
		delete(t.claims, queue)
	}
	if r := t.ringOf[queue]; r != nil && r.provider != c.heldBy {
		t.remove(r, queue)
	}
	if c.heldBy == "" {
		return
	}
	r := t.join(c.heldBy, queue, len(c.Leases) > 0)
	if r.racing && len(c.Leases) == 0 {
		t.rest(r)
	}
	r.racing = false
	if before.outOfTurn && r.queues.First() != queue {
		return // those ahead of it keep the ring going
	}
	in := *cmp.Or(c.heldFor, new(slotPatience))
	if missedNews := t.heardOf[r.provider] > before.heard; before.outOfTurn || missedNews || in <= 0 {
		t.callFirst(r)
		return
	}
	r.called = false
	r.after(&t.mu, in, func() { t.callFirst(r) })
}

func (t *turns) join(provider, queue string, served bool) *ring {
	r := t.rings[provider]
	if r == nil {
		r = &ring{provider: provider}
		t.rings[provider] = r
	}
	if t.ringOf[queue] != r {
		t.ringOf[queue], r.members = r, append(r.members, queue)
	}
	if served {
		r.queues.Served(queue)
	}
	r.queues.Join(queue)
	return r
}

// leave takes a queue out of its ring, unless someone has begun to wait on it again.
func (t *turns) leave(queue string, awaited func() bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if r := t.ringOf[queue]; r != nil && !awaited() {
		t.remove(r, queue)
	}
}

func (t *turns) remove(r *ring, queue string) {
	wasFirst := r.queues.Has(queue) && r.queues.First() == queue
	r.queues.Leave(queue)
	if wasFirst {
		t.callFirst(r)
	}
}

// hear is for news that a provider may allow more.
func (t *turns) hear(provider string, remote bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	r := t.rings[provider]
	if remote && r != nil && r.resting {
		r.pending = true
		return
	}
	t.heard++
	t.heardOf[provider] = t.heard
	if r != nil && !r.called {
		r.racing = remote
		t.callFirst(r)
	}
}

func (t *turns) rest(r *ring) {
	r.resting, r.pending = true, false
	time.AfterFunc(raceRest, func() {
		t.mu.Lock()
		r.resting = false
		pending := r.pending
		t.mu.Unlock()
		if pending {
			t.hear(r.provider, true)
		}
	})
}

// waiting returns the provider in whose ring a queue is waiting, or "". One with a claim under way
// is not: that claim may have come too early for the news, and take the queue out of its ring.
func (t *turns) waiting(queue string) (provider string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if r := t.ringOf[queue]; r != nil && t.claims[queue] == 0 && r.queues.Has(queue) {
		return r.provider
	}
	return ""
}

// callFirst wakes the first queue that anyone is listening for, and ends a ring that has none.
func (t *turns) callFirst(r *ring) {
	for ; r.queues.Len() > 0; r.queues.Leave(r.queues.First()) {
		if first := r.queues.First(); t.call(first) {
			r.called = true
			r.after(&t.mu, turnPatience, func() { t.remove(r, first) })
			return
		}
	}
	r.stop()
	delete(t.rings, r.provider)
	for _, queue := range r.members {
		if t.ringOf[queue] == r {
			delete(t.ringOf, queue)
		}
	}
}

// after replaces the ring's timer. mu is held now, and will be for do.
func (r *ring) after(mu *sync.Mutex, in time.Duration, do func()) {
	r.stop()
	var timer *time.Timer
	timer = time.AfterFunc(in, func() {
		mu.Lock()
		defer mu.Unlock()
		if r.timer == timer { // and it was not replaced while this waited for the lock
			do()
		}
	})
	r.timer = timer
}

func (r *ring) stop() {
	if r.timer != nil {
		r.timer.Stop()
		r.timer = nil
	}
}
