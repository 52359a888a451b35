package chart

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/reknock/reknock/internal/base/wake"
	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/store"
)

// Lag is how long counts gather in memory. To write them with each commit would cost all
// deliveries a little, and a chart can bear to lose so much when a node is killed.
const Lag = 3 * time.Second

// Recorder counts what this node commits. The counts reach the store while Run is running.
type Recorder struct {
	store *store.Store
	log   *slog.Logger
	bell  wake.Bell
	alarm *wake.Alarm

	mu      sync.Mutex
	pending map[cell]*store.Minute
}

// allQueues has counts of its own, so that a chart of 10,000 queues costs no more than that of one.
const allQueues = ""

type cell struct {
	minute int64
	queue  string
}

// New returns the recorder of s.
func New(s *store.Store, log *slog.Logger) *Recorder {
	r := &Recorder{store: s, log: log, bell: wake.NewBell(), pending: map[cell]*store.Minute{}}
	r.alarm = wake.NewAlarm(r.bell.Ring)
	s.Watch(r.hear)
	return r
}

func (r *Recorder) hear(news store.News) {
	if len(news.Changes()) == 0 {
		return
	}
	r.alarm.Set(Lag)
	r.mu.Lock()
	defer r.mu.Unlock()
	minute := store.MinuteOf(news.Commit.At)
	all := r.countsOf(cell{minute, allQueues})
	own := all
	for _, c := range news.Changes() {
		if own.Queue != c.Queue { // most are of the same queue as the one before
			own = r.countsOf(cell{minute, c.Queue})
		}
		for _, m := range [...]*store.Minute{own, all} {
			countAttempt(m, c, news.Commit.At)
			countState(m, c)
		}
	}
}

func (r *Recorder) countsOf(at cell) *store.Minute {
	m := r.pending[at]
	if m == nil {
		m = &store.Minute{Minute: at.minute, Queue: at.queue}
		r.pending[at] = m
	}
	return m
}

func countAttempt(m *store.Minute, c store.Change, now time.Time) {
	if wait, began := c.Waited(); began {
		m.Attempts++
		m.LongestWaitMS, m.WorkedAtMS = max(m.LongestWaitMS, wait.Milliseconds()), now.UnixMilli()
	}
	switch a := c.EndedAttempt(); {
	case a == nil:
		return
	case a.Outcome == delivery.Outcome(delivery.Throttled):
		m.Throttled++
	case a.Outcome.Failed():
		m.Failed++
	}
	m.WorkedAtMS = now.UnixMilli()
}

func countState(m *store.Minute, c store.Change) {
	if c.Was == "" {
		m.Published++
	}
	switch c.State {
	case delivery.Delivered:
		if m.Delivered++; c.Class != "" {
			m.Recovered++
		}
	case delivery.Obsolete:
		m.Obsolete++
	case delivery.Expired:
		m.Expired++
	case delivery.Dead:
		m.Dead++
	}
}

// Run writes the counts until ctx ends.
func (r *Recorder) Run(ctx context.Context) {
	defer r.alarm.Stop()
	wake.Loop(ctx, r.bell, r.log, r.Flush)
}

// Flush writes the counts now, even if ctx has ended. It drops them if that fails, since the commit may have gone through.
func (r *Recorder) Flush(ctx context.Context) error {
	r.mu.Lock()
	minutes := make([]store.Minute, 0, len(r.pending))
	for _, m := range r.pending {
		minutes = append(minutes, *m)
	}
	clear(r.pending)
	r.mu.Unlock()
	if len(minutes) == 0 {
		return nil
	}
	_, err := store.Write(context.WithoutCancel(ctx), r.store, func(tx *store.Tx) (any, error) { return nil, tx.AddMinutes(minutes) })
	if err != nil {
		return fmt.Errorf("charts may lack the last %s: %w", Lag, err)
	}
	return nil
}
