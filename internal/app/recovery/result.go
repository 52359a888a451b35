package recovery

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/store"
)

// Result returns where a delivery stands and what its handler has returned, once it has ended or died or the wait is over.
// To a caller who may reveal payloads it is one, and is audited like one. A mere publisher is only given its own answer.
func (r *Recovery) Result(ctx context.Context, who auth.Caller, id string, query client.ResultQuery) (none client.DeliveryResult, _ error) {
	if err := refuse.UnlessWithin("wait", query.Wait, 0, limit.Wait); err != nil {
		return none, err
	}
	found, err := r.awaitEnd(ctx, who, id, time.Now().Add(query.Wait.Std()))
	if err != nil || found.result.Result == nil || !who.Has(client.ScopeReveal) {
		return found.result, err
	}
	entry := store.AuditEntry{Actor: who.Name, Action: store.ActionResult, Reason: optionalReason(query.Reason), Result: "revealed"}
	return store.Write(ctx, r.store, func(tx *store.Tx) (client.DeliveryResult, error) {
		return found.result, tx.Audit(entry.About(found.of))
	})
}

type foundResult struct {
	of     *store.Delivery
	result client.DeliveryResult
}

func (r *Recovery) awaitEnd(ctx context.Context, who auth.Caller, id string, until time.Time) (foundResult, error) {
	number, _ := delivery.ParseID(id) // one that is none is not found at the first look
	ended, leave := r.store.WatchEnd(number)
	defer leave()
	for {
		found, err := store.ReadBriefly(ctx, r.store, func(v *store.View) (foundResult, error) { return findResult(v, who, id) })
		if err != nil || !found.of.State.Live() || !time.Now().Before(until) || r.draining.Err() != nil {
			return found, err
		}
		select {
		case <-ended:
		case <-time.After(time.Until(until)):
		case <-r.draining.Done():
		case <-ctx.Done():
			return found, ctx.Err()
		}
	}
}

func findResult(v *store.View, who auth.Caller, id string) (none foundResult, _ error) {
	d, err := loadForResult(v, who, id)
	if err := cmp.Or(who.Recheck(v), err); err != nil {
		return none, err
	}
	result := client.DeliveryResult{State: client.State(d.State), ResultError: d.ResultError, Progress: who.SeesJSON(d.Progress)}
	if d.State != delivery.Delivered {
		result.Class, result.Error = d.Class, who.Sees(d.Error)
	}
	if d.Erased {
		result.ResultError = "it was erased with the payload"
	} else if d.HasResult {
		result.Result, err = v.ResultOf(d)
	}
	if errors.Is(err, store.ErrBadChecksum) {
		result.ResultError, err = "the stored result does not match its checksum", nil
	}
	return foundResult{d, result}, err
}
