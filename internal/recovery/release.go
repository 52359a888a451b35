package recovery

import (
	"context"
	"slices"

	"github.com/reknock/reknock/internal/catalog"
	"github.com/reknock/reknock/internal/store"
	"github.com/reknock/reknock/internal/wake"
)

// Run releases what redrives have selected, a batch per commit, until ctx ends.
// All that it needs is in the store, so it carries on after a restart, or on another node.
func (r *Recovery) Run(ctx context.Context) {
	wake.Loop(ctx, r.releaseBell, r.log, func(ctx context.Context) error {
		more, err := store.Write(ctx, r.store, func(tx *store.Tx) (bool, error) {
			redrive, err := tx.OldestUnreleased()
			if redrive == nil {
				return false, err
			}
			return true, release(tx, redrive)
		})
		if more {
			r.releaseBell.Ring()
		}
		return err
	})
}

// release takes the next batch of a redrive's selection, and checks each delivery again.
func release(tx *store.Tx, r *store.Redrive) error {
	selection, err := tx.TakeSelected(r)
	if err != nil {
		return err
	}
	released, err := revive(tx, r.Queue, selection)
	if err != nil {
		return err
	}
	entry := store.AuditEntry{Actor: r.Actor, Action: "redrive", Reason: r.Reason, RedriveID: r.ID}
	return tx.SaveReleased(r, entry, released, len(selection)-len(released))
}

func revive(tx *store.Tx, queue string, selection []store.Selected) (released []*store.Delivery, err error) {
	q, err := catalog.In(&tx.View).QueueOrDefault(queue)
	if err != nil {
		return nil, err
	}
	dead, err := stillDead(tx, selection)
	policy := q.Policy()
	return slices.DeleteFunc(dead, func(d *store.Delivery) bool { return d.Redrive(policy, tx.Now) != nil }), err
}
