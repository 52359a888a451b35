package dispatch

import (
	"cmp"
	"context"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/store"
)

// Begin gives an effect to a running lease, or says why that should leave it alone.
func (d *Dispatcher) Begin(ctx context.Context, who auth.Caller, request client.BeginRequest) (client.Effect, error) {
	r, err := checkEffect(request)
	if err != nil {
		return client.Effect{}, err
	}
	return store.Write(ctx, d.store, func(tx *store.Tx) (none client.Effect, _ error) {
		w, e, err := loadEffect(tx, who, r, request.Key)
		if err != nil {
			return none, err
		} else if !w.RunsUnder(r) {
			return none, stale(delivery.ErrStaleReceipt, r, w)
		}
		holderRuns, err := tx.Runs(e.Holder)
		if err != nil {
			return none, err
		}
		standing := e.Begin(r, holderRuns, w.Restored)
		if standing != delivery.EffectBusy {
			err = cmp.Or(tx.SaveEffect(e), tx.SaveUse(e, r))
		}
		return client.Effect{State: string(standing), Result: e.Result}, err
	})
}

// Finish takes the report of a lease that began an effect, even if that lease is over.
func (d *Dispatcher) Finish(ctx context.Context, who auth.Caller, request client.FinishRequest) (client.Finished, error) {
	r, err := checkEffect(request.BeginRequest)
	if err := cmp.Or(err, checkResult(request)); err != nil {
		return client.Finished{}, err
	}
	return store.Write(ctx, d.store, func(tx *store.Tx) (none client.Finished, _ error) {
		w, e, err := loadEffect(tx, who, r, request.Key)
		if err != nil {
			return none, err
		}
		if began, err := tx.Began(e, r); !began {
			return none, cmp.Or(err, refuse.With(client.CodeWrongState,
				"this receipt has not begun the effect %q; call once/begin first, and go on only if it says fresh or unknown", request.Key))
		}
		result := request.Result
		if w.Erased {
			result = nil
		}
		e.Finish(r, request.Applied, result)
		return client.Finished{Applied: e.Applied}, tx.SaveEffect(e)
	})
}

func checkEffect(request client.BeginRequest) (delivery.Receipt, error) {
	r, err := parseReceipt(request.Receipt)
	return r, cmp.Or(err, refuse.UnlessID("key", request.Key))
}

func checkResult(request client.FinishRequest) error {
	if !request.Applied && len(request.Result) > 0 && string(request.Result) != "null" {
		return refuse.Invalid("result", "is kept only with applied: true")
	}
	return refuse.UnlessValue("result", request.Result)
}

func loadEffect(tx *store.Tx, who auth.Caller, r delivery.Receipt, key string) (*store.Delivery, *store.Effect, error) {
	found, err := tx.Deliveries(r.Delivery)
	w := found[r.Delivery]
	if w == nil {
		return nil, nil, cmp.Or(err, stale(delivery.ErrStaleReceipt, r, nil))
	} else if err := who.NeedsQueue(w.Queue); err != nil {
		return nil, nil, err
	}
	e, err := tx.Effect(w.Queue, key)
	return w, e, err
}
