// Package retention is the use case of forgetting: it removes deliveries that have ended once
// their queue's retention is up, and the records around them. It never touches live or dead work.
package retention

import (
	"context"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/reknock/reknock/internal/app/catalog"
	"github.com/reknock/reknock/internal/base/wake"
	"github.com/reknock/reknock/internal/store"
)

const (
	// rest is the least time between two rounds, and the longest that one goes on before it looks at all queues again.
	rest = 15 * time.Second

	// A step is one commit, for which other writes wait. Removed payloads are overwritten, so their bytes count too.
	stepRows  = 500
	stepBytes = 4 << 20
	// Under load it grows, up to these.
	mostRows  = 20_000
	mostBytes = 16 << 20
)

// Keeper removes what is no longer to be kept, while Run and RunRecords are running.
type Keeper struct {
	store *store.Store
	audit time.Duration
	log   *slog.Logger
	bell  wake.Bell
	alarm *wake.Alarm
	ended atomic.Int64 // deliveries that this node has ended since the last step began
}

// New returns the keeper of s. audit is how long audit entries and redrives are kept.
func New(s *store.Store, audit time.Duration, log *slog.Logger) *Keeper {
	k := &Keeper{store: s, audit: audit, log: log, bell: wake.NewBell()}
	k.alarm = wake.NewAlarm(k.bell.Ring)
	s.Watch(k.hear)
	return k
}

func (k *Keeper) hear(news store.News) {
	var ended int64
	for _, c := range news.Changes() {
		if !c.State.Live() {
			ended++
		}
	}
	if k.ended.Add(ended); ended > 0 || len(news.Queues) > 0 || news.Surveyed {
		k.alarm.Set(rest)
	}
}

// Run removes deliveries until ctx ends. While nothing happens, it sleeps until the first is due.
func (k *Keeper) Run(ctx context.Context) {
	defer k.alarm.Stop()
	wake.Loop(ctx, k.bell, k.log, k.round)
}

func (k *Keeper) round(ctx context.Context) error {
	a, err := store.Read(ctx, k.store, look)
	if a.next > 0 {
		k.alarm.Set(max(a.next, rest))
	}
	if len(a.due) > 0 {
		k.alarm.Set(rest) // to learn what is next in those queues
	}
	k.ended.Store(0)
	for until := time.Now().Add(rest); len(a.due) > 0 && err == nil && time.Now().Before(until); {
		// Each step removes twice what has ended meanwhile, and so gains on the load.
		s := step{queues: a.due, owed: int(min(2*k.ended.Swap(0), mostRows))}
		a.due, err = store.Write(ctx, k.store, s.run)
	}
	return err
}

// agenda is the queues that have something to remove now, and how soon another will, or 0.
type agenda struct {
	due  []string
	next time.Duration
}

func look(v *store.View) (a agenda, err error) {
	first, err := v.FirstEnded()
	if err != nil {
		return a, err
	}
	// The longest overdue go first, so that a round which is cut short starves no queue.
	slices.SortFunc(first, func(a, b store.Ended) int { return a.FinishedAt.Compare(b.FinishedAt) })
	names := make([]string, len(first))
	for i, e := range first {
		names[i] = e.Queue
	}
	queues, err := catalog.In(v).QueuesOrDefaults(names)
	for i, q := range queues {
		if in := first[i].FinishedAt.Add(q.Retention.Std()).Sub(v.Now); in <= 0 {
			a.due = append(a.due, q.Name)
		} else if a.next == 0 || in < a.next {
			a.next = in
		}
	}
	return a, err
}

// step is one commit's share of a round.
type step struct {
	queues []string
	owed   int // deliveries to take, even beyond a usual step

	taken []store.Ended
	bytes int
}

// run returns the queues that may have more, with the one that filled the step at the back.
func (s step) run(tx *store.Tx) (left []string, err error) {
	for left = s.queues; len(left) > 0 && len(s.queues)-len(left) < stepRows && !s.full(); left = left[1:] {
		if err := s.take(tx, left[0]); err != nil {
			return nil, err
		}
		if s.full() {
			left = append(slices.Clip(left), left[0])
		}
	}
	return left, tx.Remove(s.taken)
}

// take reads the retention afresh, since it may have been lengthened while the round went on.
func (s *step) take(tx *store.Tx, queue string) error {
	q, err := catalog.In(&tx.View).QueueOrDefault(queue)
	if err != nil {
		return err
	}
	found, err := tx.EndedBy(queue, tx.Now.Add(-q.Retention.Std()), max(stepRows, s.owed)-len(s.taken))
	for i := 0; i < len(found) && !s.full(); i++ {
		s.taken, s.bytes = append(s.taken, found[i]), s.bytes+found[i].Size
	}
	return err
}

func (s *step) full() bool {
	return s.bytes >= mostBytes || len(s.taken) >= s.owed && (len(s.taken) >= stepRows || s.bytes >= stepBytes)
}
