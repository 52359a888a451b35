package dispatch

import (
	"context"
	"slices"
	"time"

	"github.com/reknock/reknock/internal/app/catalog"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/store"
)

// RunMaxWait ends the deliveries that have been due for their queues' max_wait, until ctx ends.
// What is published after a look cannot have waited so long before the next, so it needs no news of work.
func (d *Dispatcher) RunMaxWait(ctx context.Context, queues *catalog.Catalog) {
	queues.Attend(ctx, d.log, func(q *catalog.Queue) bool { return q.MaxWait > 0 }, d.endLongWaits)
}

func (d *Dispatcher) endLongWaits(ctx context.Context, queue string) (next time.Duration, _ error) {
	const rest = time.Second // or a backlog that nobody takes would cost a commit for each delivery
	left, err := store.Read(ctx, d.store, func(v *store.View) (*time.Duration, error) { return waitLeft(v, queue) })
	if left == nil || err != nil {
		return 0, err
	} else if *left > 0 {
		return *left, nil
	}
	ended, err := store.Write(ctx, d.store, func(tx *store.Tx) ([]*store.Delivery, error) { return stopWaiting(tx, queue) })
	d.logUnattempted(ctx, ended)
	if len(ended) >= limit.Batch {
		return time.Millisecond, err
	}
	return rest, err
}

// waitLeft returns how soon the first of a queue's deliveries may have waited too long, or nil for never.
func waitLeft(v *store.View, queue string) (*time.Duration, error) {
	q, err := catalog.In(v).QueueOrDefault(queue)
	if err != nil || q.MaxWait == 0 {
		return nil, err
	}
	due, err := v.FirstDue(queue)
	if due.IsZero() || due.After(v.Now) {
		due = v.Now
	}
	return new(due.Add(q.MaxWait.Std()).Sub(v.Now)), err
}

func stopWaiting(tx *store.Tx, queue string) ([]*store.Delivery, error) {
	q, err := catalog.In(&tx.View).QueueOrDefault(queue)
	if err != nil || q.MaxWait == 0 {
		return nil, err
	}
	policy := q.Policy()
	old, err := tx.DueBy(queue, tx.Now.Add(-policy.MaxWait), limit.Batch)
	if err != nil {
		return nil, err
	}
	old = slices.DeleteFunc(old, func(w *store.Delivery) bool { return !w.StopWaiting(policy, tx.Now) })
	return old, tx.Save(old...)
}
