package store

import (
	"time"

	"github.com/reknock/reknock/internal/delivery"
)

// News is what a commit did that someone may be waiting for. Its times are spans
// from the commit, so that a watcher's clock need not agree with the store's.
type News struct {
	// Due holds, for each queue that gained waiting work, how soon the first of it is due.
	Due map[string]time.Duration
	// LeaseEnds is how soon the first lease that was granted or moved runs out, or nil.
	LeaseEnds *time.Duration
	// Queues holds each queue that was changed, or nil for one that was deleted.
	Queues map[string]*Queue
}

// Watch has fn called after each commit, in commit order and before the writers
// are answered. fn holds up all writing, so it must be quick, and must not write.
func (s *Store) Watch(fn func(News)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.watchers = append(s.watchers, fn)
}

func (s *Store) announce(news News) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, watcher := range s.watchers {
		watcher(news)
	}
}

func (n *News) addDelivery(d *delivery.Delivery, now time.Time) {
	switch {
	case d.State.Waiting():
		if n.Due == nil {
			n.Due = map[string]time.Duration{}
		}
		if known, ok := n.Due[d.Queue]; !ok || d.DueAt.Sub(now) < known {
			n.Due[d.Queue] = d.DueAt.Sub(now)
		}
	case d.State == delivery.Leased:
		if in := d.LeaseUntil.Sub(now); n.LeaseEnds == nil || in < *n.LeaseEnds {
			n.LeaseEnds = new(in)
		}
	}
}

func (n *News) addQueue(name string, q *Queue) {
	if n.Queues == nil {
		n.Queues = map[string]*Queue{}
	}
	n.Queues[name] = q
}
