package catalog

import (
	"cmp"
	"context"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/store"
)

// deletion is one call of Delete.
type deletion struct {
	entry store.AuditEntry
	force bool
}

// Delete deletes a queue. With force it first closes the queue to new work, and then cancels its live and dead
// work, a batch per commit, so that other queues are not kept waiting. If this is cut short, it can simply be repeated.
func (c *Catalog) Delete(ctx context.Context, who auth.Caller, name string, request client.DeleteQueueRequest) (result client.DeletedQueue, _ error) {
	reason, err := refuse.UnlessReason(request.Reason)
	if err := cmp.Or(who.NeedsQueue(name), err); err != nil {
		return result, err
	}
	d := deletion{entry: store.AuditEntry{Actor: who.Name, Reason: reason, Queue: name}, force: request.Force}
	for { // again if a redrive or a lost lease has put work behind the search
		if removed, err := store.Write(ctx, c.store, d.removeOrClose); removed || err != nil {
			return result, err
		}
		ctx = context.WithoutCancel(ctx) // a caller who hangs up must not leave the queue half deleted
		for b := (batch{more: true}); b.more; result.Cancelled += b.cancelled {
			if b, err = store.Write(ctx, c.store, func(tx *store.Tx) (batch, error) { return d.cancelAfter(tx, b.last) }); err != nil {
				return result, err
			}
		}
	}
}

// removeOrClose waits for no delivery, since whoever holds one may be waiting for the queue.
func (d deletion) removeOrClose(tx *store.Tx) (removed bool, _ error) {
	q, err := lockQueue(tx, d.entry.Queue)
	if q == nil {
		return false, cmp.Or(err, noSuchQueue(d.entry.Queue))
	}
	some, err := hasWork(&tx.View, q.Name)
	switch err = cmp.Or(checkUnmanaged(q), err); {
	case err != nil:
		return false, err
	case !some:
		d.entry.Action, d.entry.Result = "delete", "deleted"
		return true, cmp.Or(tx.DeleteQueue(q.Name), tx.Audit(d.entry))
	case !d.force:
		return false, refuse.With(client.CodeQueueNotEmpty,
			"queue %s still has live or dead deliveries; let them finish, or delete it with force to cancel them", q.Name)
	}
	q.Deleting, q.Paused = true, true
	return false, save(tx, q)
}

// hasWork does not count an attempt that is running with a cancel noted.
func hasWork(v *store.View, queue string) (some bool, _ error) {
	all, err := v.Counts(queue)
	counts := all[queue]
	if err != nil || counts.Waiting()+counts[delivery.Paused]+counts[delivery.Dead] > 0 {
		return true, err
	}
	err = v.EachRunning(queue, func(d *store.Summary) bool {
		some = d.Noted != delivery.Cancelled
		return !some
	})
	return some, err
}

// batch is what one commit has cancelled.
type batch struct {
	cancelled int
	last      delivery.ID // where the search for live work goes on
	more      bool
}

func (d deletion) cancelAfter(tx *store.Tx, after delivery.ID) (batch, error) {
	live, liveErr := tx.LiveAfter(d.entry.Queue, after, limit.Batch)
	dead, deadErr := tx.LongestDead(d.entry.Queue, limit.Batch)
	q, queueErr := In(&tx.View).find(d.entry.Queue)
	if err := cmp.Or(liveErr, deadErr, queueErr); err != nil || q == nil {
		return batch{}, err
	} else if !q.Deleting {
		return batch{}, refuse.With(client.CodeWrongState, "queue %s was resumed while it was being deleted, and keeps the rest of its work", q.Name)
	}
	b := batch{last: after, more: len(live) == limit.Batch || len(dead) == limit.Batch}
	if len(live) > 0 {
		b.last = live[len(live)-1].ID
	}
	var err error
	b.cancelled, err = cancelAll(tx, q, d.entry, append(dead, live...))
	return b, err
}

// cancelAll takes the live deliveries of a queue and any that are dead, and returns how many it has cancelled.
func cancelAll(tx *store.Tx, q *Queue, entry store.AuditEntry, all []*store.Delivery) (int, error) {
	var cancelled, noted []*store.Delivery
	for _, w := range all {
		changed, _ := w.Abandon(tx.Now) // it refuses none that is live or dead
		ended := w.EndVisibility(q.Policy(), tx.Now)
		if ended {
			tx.WakeProvider(q.Provider)
		}
		if changed {
			cancelled = append(cancelled, w)
		} else if ended {
			noted = append(noted, w)
		}
	}
	entry.Action = "cancel"
	return len(cancelled), cmp.Or(tx.SaveAudited(entry, cancelled...), tx.Save(noted...))
}
