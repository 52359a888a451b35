package store

import (
	"slices"
	"time"

	"github.com/reknock/reknock/internal/rules/delivery"
)

// News is what happened, on this node or another, that someone may be waiting for.
// It says where to look, and may come twice or out of order. Its times are spans
// from now, so that a watcher's clock need not agree with the store's.
type News struct {
	// Due holds, for queues with waiting work, how soon the first of it is due.
	Due map[string]time.Duration
	// Sweep is how soon a lease runs out or a deadline passes, or nil.
	Sweep *time.Duration
	// Queues names those that were changed or deleted.
	Queues []string
	// Providers names those that may allow more than they did.
	Providers []string
	// Redrives says that a redrive may have something to do.
	Redrives bool
	// Tick is how soon a schedule has one, or nil.
	Tick *time.Duration
	// Schedules says that this node has changed some.
	Schedules bool
	// Minutes says that their counts have been added to.
	Minutes bool
	// Surveyed says that other nodes may have changed anything. It comes every second while there can be any.
	Surveyed bool
	// Outage says that the database is failing, so that workers may be unable to report.
	Outage bool
	// Ended names deliveries that are no longer live. Of another node's, it has only those that are given to WatchEnd.
	Ended []delivery.ID
	// Commit is what this node has just written, if that is what the news is of. It comes once.
	Commit *Commit
}

// Changes returns those of the commit, if the news is of one.
func (n *News) Changes() []Change {
	if n.Commit == nil {
		return nil
	}
	return n.Commit.Changes
}

// Watch has fn called with all news: that of a commit on this node, before its writers
// are answered. fn holds up all writing, so it must be quick, and must not write.
func (s *Store) Watch(fn func(News)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.watchers = append(s.watchers, fn)
}

func (s *Store) announce(news News) {
	s.ends.ring(news.Ended...)
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, watcher := range s.watchers {
		watcher(news)
	}
}

func (n *News) addDelivery(d *delivery.Delivery, now time.Time) {
	if d.Claimable() {
		n.addDue(d.Queue, d.DueAt.Sub(now))
	} else if !d.State.Live() {
		n.Ended = append(n.Ended, d.ID)
	}
	n.Sweep = sooner(sooner(n.Sweep, d.LeaseUntil, now), d.ExpiresAt(), now)
}

func (n *News) addDue(queue string, in time.Duration) {
	if n.Due == nil {
		n.Due = map[string]time.Duration{}
	}
	if known, ok := n.Due[queue]; !ok || in < known {
		n.Due[queue] = in
	}
}

func (n *News) addProvider(name string) {
	if !slices.Contains(n.Providers, name) {
		n.Providers = append(n.Providers, name)
	}
}
