package catalog

import (
	"cmp"
	"context"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/store"
)

// Pause stops a queue's new attempts. Events are still accepted, and running attempts finish.
func (c *Catalog) Pause(ctx context.Context, who auth.Caller, name, reason string) (client.Queue, error) {
	return c.setPaused(ctx, who, name, true, false, store.AuditEntry{Action: "pause", Reason: reason, Result: "paused"})
}

// PauseAsGone is Pause for a queue whose target wants nothing more. That is an alert until it is resumed.
func (c *Catalog) PauseAsGone(ctx context.Context, name string) error {
	entry := store.AuditEntry{Action: "pause", Reason: "its target answered that it is gone", Result: "paused"}
	_, err := c.setPaused(ctx, auth.Server, name, true, true, entry)
	return err
}

// Resume undoes Pause.
func (c *Catalog) Resume(ctx context.Context, who auth.Caller, name, reason string) (client.Queue, error) {
	return c.setPaused(ctx, who, name, false, false, store.AuditEntry{Action: "resume", Reason: reason, Result: "resumed"})
}

func (c *Catalog) setPaused(ctx context.Context, who auth.Caller, name string, paused, gone bool, entry store.AuditEntry) (_ client.Queue, err error) {
	entry.Actor = who.Name
	if entry.Reason, err = refuse.UnlessReason(entry.Reason); err != nil {
		return client.Queue{}, err
	} else if err := who.NeedsQueue(name); err != nil {
		return client.Queue{}, err
	}
	return store.Write(ctx, c.store, func(tx *store.Tx) (client.Queue, error) {
		q, err := lockQueue(tx, name)
		if q == nil {
			return client.Queue{}, cmp.Or(err, noSuchQueue(name))
		}
		if q.Paused != paused || gone && !q.Gone {
			q.Paused, q.Gone, q.Deleting = paused, gone, q.Deleting && paused
			err = saveAudited(tx, q, entry)
		}
		if err != nil {
			return client.Queue{}, err
		}
		return show(&tx.View, who, q)
	})
}
