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

// deletion is how far the deleting of a queue has come.
type deletion struct {
	entry     store.AuditEntry
	force     bool
	after     delivery.ID // where the search for live work goes on
	cancelled int
	done      bool
}

// Delete deletes a queue. With force it first cancels the queue's live and dead
// work, a batch per commit, so that other queues are not kept waiting. The queue
// goes with the last batch: if this is cut short, it can simply be repeated.
func (c *Catalog) Delete(ctx context.Context, who auth.Caller, name string, request client.DeleteQueueRequest) (client.DeletedQueue, error) {
	reason, err := refuse.UnlessReason(request.Reason)
	err = cmp.Or(who.NeedsQueue(name), err)
	progress := deletion{entry: store.AuditEntry{Actor: who.Name, Reason: reason, Queue: name}, force: request.Force}
	for err == nil && !progress.done {
		progress, err = store.Write(ctx, c.store, progress.step)
	}
	return client.DeletedQueue{Cancelled: progress.cancelled}, err
}

func (d deletion) step(tx *store.Tx) (deletion, error) {
	live, dead, err := d.remaining(tx)
	if err != nil {
		return d, err
	}
	if err := d.cancel(tx, append(dead, live...)); err != nil {
		return d, err
	}
	d.cancelled += len(live) + len(dead)

	switch {
	case len(live) == limit.Batch:
		d.after = live[len(live)-1].ID
	case len(dead) == limit.Batch || d.after != 0:
		d.after = 0 // a redrive may have put live work behind the search
	default:
		d.done = true
		return d, d.remove(tx)
	}
	return d, nil
}

func (d deletion) remaining(tx *store.Tx) (live, dead []*store.Delivery, err error) {
	q, err := In(&tx.View).Queue(d.entry.Queue)
	if err != nil {
		return nil, nil, err
	}
	if err := checkUnmanaged(q); err != nil {
		return nil, nil, err
	}
	if live, err = tx.Uncancelled(q.Name, d.after, limit.Batch); err != nil {
		return nil, nil, err
	}
	dead, err = tx.LongestDead(q.Name, limit.Batch)
	if err == nil && !d.force && len(live)+len(dead) > 0 {
		err = refuse.With(client.CodeQueueNotEmpty,
			"queue %s still has live or dead deliveries; let them finish, or delete it with force to cancel them", q.Name)
	}
	return live, dead, err
}

func (d deletion) cancel(tx *store.Tx, work []*store.Delivery) error {
	for _, w := range work {
		if _, err := w.Abandon(tx.Now); err != nil {
			return err
		}
	}
	d.entry.Action = "cancel"
	return tx.SaveAudited(d.entry, work...)
}

func (d deletion) remove(tx *store.Tx) error {
	if err := tx.DeleteQueue(d.entry.Queue); err != nil {
		return err
	}
	d.entry.Action, d.entry.Result = "delete", "deleted"
	return tx.Audit(d.entry)
}
