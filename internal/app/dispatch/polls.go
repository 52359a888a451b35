package dispatch

import (
	"sync"
	"time"

	"github.com/reknock/reknock/internal/base/wake"
	"github.com/reknock/reknock/internal/store"
)

// polls knows the queues on which workers are waiting. Any other queue costs nothing.
type polls struct {
	mu      sync.Mutex
	byQueue map[string]*poll
}

// poll is shared by the workers that wait on one queue. Its bell wakes only one of
// them, who claims and then sets the alarm for whatever is left. So a publish costs
// one claim, however many are waiting.
type poll struct {
	bell  wake.Bell
	alarm *wake.Alarm
	// offers is where they offer their claims to a group that publishes work, which then rings no bell for it.
	offers  chan *store.Request
	waiting int
}

// offersIf returns nil, on which no offer is ever taken, for a claim that would be made in vain.
func (p *poll) offersIf(free bool) chan<- *store.Request {
	if free {
		return p.offers
	}
	return nil
}

// join must come before the first claim, or work published in between would wake nobody.
func (ps *polls) join(queue string) (p *poll, leave func()) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	p = ps.byQueue[queue]
	if p == nil {
		p = &poll{bell: wake.NewBell(), offers: make(chan *store.Request)}
		p.alarm = wake.NewAlarm(p.bell.Ring)
		ps.byQueue[queue] = p
	}
	p.waiting++
	return p, func() {
		ps.mu.Lock()
		defer ps.mu.Unlock()
		if p.waiting--; p.waiting == 0 {
			p.alarm.Stop()
			delete(ps.byQueue, queue)
		}
	}
}

func (ps *polls) has(queue string) bool {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	return ps.byQueue[queue] != nil
}

func (ps *polls) offers(queue string) <-chan *store.Request {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if p := ps.byQueue[queue]; p != nil {
		return p.offers
	}
	return nil
}

func (ps *polls) wake(queue string, in time.Duration) (listening bool) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	p := ps.byQueue[queue]
	if p != nil {
		p.alarm.Set(in)
	}
	return p != nil
}
