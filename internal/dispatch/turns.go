package dispatch

import (
	"slices"
	"sync"
	"time"
)

// turnPatience is how long a queue has to claim once it is called, before the next is.
const turnPatience = 250 * time.Millisecond

// turns has the queues that a provider holds back take turns, pulled and pushed alike. Only the
// first in a provider's rota is woken when that may allow more, so a lease costs one claim however
// many queues want it. A provider that holds nothing back costs nothing here.
type turns struct {
	call func(queue string) (listening bool)

	mu      sync.Mutex
	rotas   map[string]*rota // by provider
	rotaOf  map[string]*rota // by queue, for each that has been in it
	heard   int64            // counts the news of providers
	heardOf map[string]int64 // what that count was at the last news of each
}

type rota struct {
	provider string
	queues   []string
	members  []string
	called   bool // the first has been woken, and has yet to report
	timer    *time.Timer
}

func newTurns(call func(queue string) bool) *turns {
	return &turns{call: call, rotas: map[string]*rota{}, rotaOf: map[string]*rota{}, heardOf: map[string]int64{}}
}

// ticket is how things stood before a claim.
type ticket struct {
	outOfTurn bool
	heard     int64
}

func (t *turns) ticket(queue string) ticket {
	t.mu.Lock()
	defer t.mu.Unlock()
	r := t.rotaOf[queue]
	return ticket{outOfTurn: r != nil && r.queues[0] != queue, heard: t.heard}
}

// report moves a queue on after a claim: out of its rota, to the back, or nowhere if it is still owed a lease.
func (t *turns) report(queue string, before ticket, c Claim) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if r := t.rotaOf[queue]; r != nil && r.provider != c.heldBy {
		t.remove(r, queue)
	}
	if c.heldBy == "" {
		return
	}
	r := t.join(c.heldBy, queue, len(c.Leases) > 0)
	switch missedNews := t.heardOf[r.provider] > before.heard; {
	case before.outOfTurn && r.queues[0] != queue:
	case before.outOfTurn || missedNews || c.heldFor != nil && *c.heldFor <= 0:
		t.callFirst(r)
	default:
		r.called = false
		t.after(r, c.heldFor, func() { t.callFirst(r) })
	}
}

func (t *turns) join(provider, queue string, served bool) *rota {
	r := t.rotas[provider]
	if r == nil {
		r = &rota{provider: provider}
		t.rotas[provider] = r
	}
	if t.rotaOf[queue] != r {
		t.rotaOf[queue], r.members = r, append(r.members, queue)
	}
	if served {
		r.queues = slices.DeleteFunc(r.queues, func(name string) bool { return name == queue })
	}
	if !slices.Contains(r.queues, queue) {
		r.queues = append(r.queues, queue)
	}
	return r
}

// leave is for a queue that nobody on this node is waiting on any more.
func (t *turns) leave(queue string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if r := t.rotaOf[queue]; r != nil {
		t.remove(r, queue)
	}
}

func (t *turns) remove(r *rota, queue string) {
	if i := slices.Index(r.queues, queue); i >= 0 {
		if r.queues = slices.Delete(r.queues, i, i+1); i == 0 {
			t.callFirst(r)
		}
	}
}

// hear is for news that a provider may allow more.
func (t *turns) hear(provider string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.heard++
	if t.heardOf[provider] = t.heard; t.rotas[provider] != nil && !t.rotas[provider].called {
		t.callFirst(t.rotas[provider])
	}
}

// waiting returns the provider in whose rota a queue is waiting, or "".
func (t *turns) waiting(queue string) (provider string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if r := t.rotaOf[queue]; r != nil && slices.Contains(r.queues, queue) {
		return r.provider
	}
	return ""
}

// callFirst wakes the first queue that anyone is listening for, and ends a rota that has none.
func (t *turns) callFirst(r *rota) {
	for ; len(r.queues) > 0; r.queues = r.queues[1:] {
		if first := r.queues[0]; t.call(first) {
			r.called = true
			t.after(r, new(turnPatience), func() { t.remove(r, first) })
			return
		}
	}
	t.after(r, nil, nil)
	delete(t.rotas, r.provider)
	for _, queue := range r.members {
		if t.rotaOf[queue] == r {
			delete(t.rotaOf, queue)
		}
	}
}

// after replaces the rota's timer, with none if in is nil.
func (t *turns) after(r *rota, in *time.Duration, do func()) {
	if r.timer != nil {
		r.timer.Stop()
	}
	if r.timer = nil; in == nil {
		return
	}
	var timer *time.Timer
	timer = time.AfterFunc(*in, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if r.timer == timer { // and it was not replaced while this waited for the lock
			do()
		}
	})
	r.timer = timer
}
