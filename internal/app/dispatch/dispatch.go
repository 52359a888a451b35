// Package dispatch is the use case of working: it grants leases, settles them, ends
// those that run out, expires what is late, and wakes whoever is waiting for work. Remote workers and the
// server's own pushes both come through here.
package dispatch

import (
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/reknock/reknock/internal/base/wake"
	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/rules/fair"
	"github.com/reknock/reknock/internal/store"
)

// Tracer gives an attempt its place in the trace of its event, which may have none.
type Tracer interface {
	Begin(parent delivery.Trace) delivery.Span
}

// Dispatcher hands out work. Leases run out and deliveries expire only while Run is running.
type Dispatcher struct {
	store     *store.Store
	log       *slog.Logger
	tracer    Tracer
	polls     polls
	calls     calls
	leads     leads
	successes successes
	turns     *turns

	// pushes is told of due work as the polls are, once something is there to push it.
	pushes atomic.Pointer[DueWatcher]

	sweepBell  wake.Bell
	sweepAlarm *wake.Alarm
	graceOwed  atomic.Bool

	drain    sync.Once
	draining chan struct{}
}

// New returns the dispatcher of s. tracer may be nil.
func New(s *store.Store, tracer Tracer, log *slog.Logger) *Dispatcher {
	d := &Dispatcher{
		store:     s,
		log:       log,
		tracer:    tracer,
		polls:     polls{byQueue: map[string]*poll{}},
		calls:     calls{latest: map[callKey]*call{}},
		leads:     leads{byQueue: map[string]fair.Lead{}},
		sweepBell: wake.NewBell(),
		draining:  make(chan struct{}),
	}
	d.sweepAlarm = wake.NewAlarm(d.sweepBell.Ring)
	d.turns = newTurns(func(queue string) bool { return d.wake(queue, 0) })
	s.Watch(d.hear)
	s.TakeWaitingClaims(d.polls.offers)
	return d
}

// Drain answers all long polls, and keeps later ones from waiting.
func (d *Dispatcher) Drain() {
	d.drain.Do(func() { close(d.draining) })
}

func (d *Dispatcher) drained() bool {
	select {
	case <-d.draining:
		return true
	default:
		return false
	}
}

// DueWatcher is told that a queue has work to give after a while. It reports whether it will come for
// that as soon as it can be had. store.Watch says what it may do, and it must not call the Dispatcher.
type DueWatcher func(queue string, in time.Duration) (listening bool)

// WatchDue sets the one watcher besides the long polls.
func (d *Dispatcher) WatchDue(watcher DueWatcher) { d.pushes.Store(&watcher) }

func (d *Dispatcher) wake(queue string, in time.Duration) (listening bool) {
	if pushes := d.pushes.Load(); pushes != nil {
		listening = (*pushes)(queue, in)
	}
	return d.polls.wake(queue, in) || listening
}

func (d *Dispatcher) hear(news store.News) {
	for _, queue := range slices.Sorted(maps.Keys(news.Due)) { // in an order that a simulation can replay
		// To wake a queue that waits for its turn would cost a claim for nothing. But on
		// PostgreSQL this is also how a node makes up for a lost notice of the provider.
		if provider := d.turns.waiting(queue); provider != "" {
			d.turns.hear(provider, news.Commit == nil)
		} else {
			d.wake(queue, news.Due[queue])
		}
	}
	for _, provider := range news.Providers {
		d.turns.hear(provider, news.Commit == nil)
	}
	for _, queue := range news.Queues {
		d.polls.wake(queue, 0) // it may have been resumed, or deleted
	}
	if news.Outage {
		d.graceOwed.Store(true)
		d.sweepBell.Ring()
	}
	if news.Sweep != nil {
		d.sweepAlarm.Set(*news.Sweep)
	}
}
