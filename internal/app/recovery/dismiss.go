package recovery

import (
	"cmp"
	"context"
	"slices"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/store"
)

// Dismiss gives up on the dead deliveries that match, longest dead first.
// The audit entry of each says who decided, why, and how long it had been dead.
func (r *Recovery) Dismiss(ctx context.Context, who auth.Caller, queue string, request client.DismissRequest) (result client.Dismissed, err error) {
	reason, reasonErr := refuse.UnlessReason(request.Reason)
	most, boundErr := boundOf(request.Selector, request.Limit, "dismiss")
	if err := cmp.Or(reasonErr, boundErr); err != nil {
		return result, err
	}
	selection, err := readDead(ctx, r, who, queue, request.Selector, func(v *store.View, f store.Filter) (selection []store.Selected, _ error) {
		err := v.EachDead(f, func(d *store.Summary) bool {
			selection = append(selection, selected(d))
			return len(selection) < most
		})
		return selection, err
	})
	if err != nil {
		return result, err
	}
	entry := store.AuditEntry{Actor: who.Name, Action: "dismiss", Reason: reason}
	for batch := range slices.Chunk(selection, limit.Batch) {
		n, err := store.Write(ctx, r.store, func(tx *store.Tx) (int, error) { return dismiss(tx, batch, entry) })
		result.Dismissed += n
		if err != nil {
			return result, err
		}
	}
	return result, nil
}

func dismiss(tx *store.Tx, selection []store.Selected, entry store.AuditEntry) (int, error) {
	dead, err := stillDead(tx, selection)
	dead = slices.DeleteFunc(dead, func(d *store.Delivery) bool { return d == nil })
	for i := 0; i < len(dead) && err == nil; i++ {
		_, err = dead[i].Dismiss(tx.Now)
	}
	if err != nil {
		return 0, err
	}
	return len(dead), tx.SaveAudited(entry, dead...)
}
