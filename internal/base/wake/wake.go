// Package wake has the few parts that let Reknock wait for work without polling.
package wake

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"
)

// RetryInterval is how long background work rests after the store has failed it.
const RetryInterval = time.Second

// Bell wakes one listener. If none is listening it keeps one ring for the next.
type Bell chan struct{}

// NewBell returns a bell that has not been rung.
func NewBell() Bell { return make(Bell, 1) }

// Ring never blocks.
func (b Bell) Ring() {
	select {
	case b <- struct{}{}:
	default:
	}
}

// Names is a bell that also keeps what it was rung for.
type Names struct {
	Bell  Bell
	mu    sync.Mutex
	names map[string]bool
}

// NewNames returns Names that hold none.
func NewNames() *Names { return &Names{Bell: NewBell(), names: map[string]bool{}} }

// Add rings the bell, unless it is given no name.
func (n *Names) Add(names ...string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, name := range names {
		n.names[name] = true
		n.Bell.Ring()
	}
}

// Take returns each name that was added since the last Take, in order.
func (n *Names) Take() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	defer clear(n.names)
	return slices.Sorted(maps.Keys(n.names))
}

// Alarm rings at the earliest of the times it is set for, and forgets the others:
// whoever it wakes must look for the next one, and set it again.
type Alarm struct {
	ring func()

	mu    sync.Mutex
	timer *time.Timer
	at    time.Time
}

// NewAlarm returns an alarm that is not set. It costs no goroutine.
func NewAlarm(ring func()) *Alarm { return &Alarm{ring: ring} }

// Set has the alarm ring after in. If that is not positive, it rings before Set returns.
func (a *Alarm) Set(in time.Duration) {
	if in <= 0 {
		a.ring()
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	at := time.Now().Add(in)
	if !a.at.IsZero() && !at.Before(a.at) {
		return
	}
	a.at = at
	if a.timer == nil {
		a.timer = time.AfterFunc(in, a.fire)
	} else {
		a.timer.Reset(in)
	}
}

// Stop unsets the alarm.
func (a *Alarm) Stop() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.at = time.Time{}
	if a.timer != nil {
		a.timer.Stop()
	}
}

func (a *Alarm) fire() {
	a.mu.Lock()
	a.at = time.Time{}
	a.mu.Unlock()
	a.ring()
}

// Loop runs step at once, then each time that bell rings, until ctx ends.
// A step that fails is logged, and run again after RetryInterval.
func Loop(ctx context.Context, bell Bell, log *slog.Logger, step func(context.Context) error) {
	for ctx.Err() == nil {
		var retry <-chan time.Time
		ring := bell
		if err := step(ctx); err != nil && ctx.Err() == nil {
			log.Error("background work failed, and will be tried again", "error", err)
			retry, ring = time.After(RetryInterval), nil
		}
		select {
		case <-ring:
		case <-retry:
		case <-ctx.Done():
		}
	}
}

// Rest waits for d, or until ctx ends.
func Rest(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
