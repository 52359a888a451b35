package catalog

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/store"
)

// Purge cancels the live deliveries of a queue, and the dead of the queues whose dead-letter queue it is. It takes a commit
// for each batch, and leaves what comes meanwhile. If it is cut short, it can simply be repeated.
func (c *Catalog) Purge(ctx context.Context, who auth.Caller, name, reason string) error {
	p, err := store.Write(ctx, c.store, func(tx *store.Tx) (purge, error) { return beginPurge(tx, who, name, reason) })
	ctx = context.WithoutCancel(ctx) // a caller who hangs up must not leave half of it
	for err == nil && (p.moreLive || len(p.sources) > 0) {
		p, err = store.Write(ctx, c.store, p.step)
	}
	return err
}

// purge is how far one has come.
type purge struct {
	queue    *Queue
	entry    store.AuditEntry
	began    time.Time
	moreLive bool
	last     delivery.ID
	sources  []string // that may have more dead
}

func beginPurge(tx *store.Tx, who auth.Caller, name, reason string) (purge, error) {
	queues := In(&tx.View)
	q, queueErr := queues.QueueFor(who, name)
	sources, err := queues.Sources(name)
	if err := cmp.Or(queueErr, err, who.NeedsQueues(sources)); err != nil {
		return purge{}, err
	}
	entry := store.AuditEntry{Actor: who.Name, Action: "purge", Reason: reason, Queue: name}
	p := purge{queue: q, entry: entry, began: tx.Now, moreLive: true, sources: sources}
	entry.Result = "purged"
	return p, cmp.Or(tx.ForgetKeys(name), tx.Audit(entry))
}

func (p purge) step(tx *store.Tx) (_ purge, err error) {
	var found []*store.Delivery
	if p.moreLive {
		found, err = tx.LiveAfter(p.entry.Queue, p.last, limit.Batch)
	} else {
		found, err = tx.LongestDead(p.sources[0], limit.Batch)
	}
	if err != nil {
		return p, err
	}
	found = slices.DeleteFunc(found, func(d *store.Delivery) bool { return cmp.Or(d.FinishedAt, d.FirstSeenAt).After(p.began) })
	switch {
	case len(found) == limit.Batch:
		p.last = found[len(found)-1].ID
	case p.moreLive:
		p.moreLive = false
	default:
		p.sources = p.sources[1:]
	}
	_, err = cancelAll(tx, p.queue, p.entry, found)
	return p, err
}
