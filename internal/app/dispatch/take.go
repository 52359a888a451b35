package dispatch

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/app/catalog"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/store"
)

var errUnwanted = errors.New("the delivery was paused or cancelled, or reached its deadline, while its wake-up was on the way")

// take gives the lease of a wake-up to the first request that asks for it. A broker may hand one message to several consumers.
func (d *Dispatcher) take(ctx context.Context, who auth.Caller, request client.ConsumeRequest) (none client.Leases, _ error) {
	receipt, err := parseReceipt(request.Receipt)
	if err != nil {
		return none, err
	}
	leases, err := store.Write(ctx, d.store, func(tx *store.Tx) (client.Leases, error) { return takeLease(tx, receipt, request) })
	if errors.Is(err, errUnwanted) {
		_, err = d.Settle(ctx, who, Release(client.Release{Receipt: request.Receipt}).UnlessTaken())
	}
	if client.CodeOf(err) == client.CodeStaleReceipt {
		return none, nil
	}
	return leases, err
}

func takeLease(tx *store.Tx, receipt delivery.Receipt, request client.ConsumeRequest) (none client.Leases, _ error) {
	q, queueErr := catalog.In(&tx.View).Queue(request.Queue)
	found, err := tx.Deliveries(receipt.Delivery)
	w := found[receipt.Delivery]
	switch err = cmp.Or(queueErr, err); {
	case err != nil || w == nil || !w.RunsUnder(receipt):
		return none, err
	case w.Queue != q.Name:
		return none, refuse.Invalid("receipt", "is from a wake-up of another queue than %s", q.Name)
	case w.RequestID != "" && w.RequestID != request.RequestID:
		return none, nil
	case w.RequestID == "" && !w.Wanted(tx.Now):
		return none, errUnwanted
	}
	if err := w.Extend(receipt, cmp.Or(request.Lease, q.Lease).Std(), q.Policy(), tx.Now); err != nil {
		return none, stale(err, receipt, w)
	}
	w.RequestID = request.RequestID
	if err := tx.Save(w); err != nil {
		return none, err
	}
	leases, err := heldBy(tx, q, request.RequestID)
	leases.Items = slices.DeleteFunc(leases.Items, func(l client.Lease) bool { return l.Receipt != receipt.String() })
	return leases, err
}
