package dispatch

import (
	"cmp"
	"context"
	"errors"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/app/catalog"
	"github.com/reknock/reknock/internal/base/limit"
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
	t := &takeLease{receipt: receipt, request: request}
	err = d.store.Do(ctx, store.Claiming, store.Size{Rows: 1, Bytes: limit.Payload}, t)
	if errors.Is(err, errUnwanted) {
		_, err = d.Settle(ctx, who, Release(client.Release{Receipt: request.Receipt}).UnlessTaken())
	}
	if client.CodeOf(err) == client.CodeStaleReceipt {
		return none, nil
	} else if err != nil {
		return none, err
	}
	return t.leases, nil
}

// takeLease is the store.Command of take.
type takeLease struct {
	receipt delivery.Receipt
	request client.ConsumeRequest

	work   *store.Work // nil if there is no such delivery
	leases client.Leases
}

func (t *takeLease) Keys(k *store.Keys) {
	k.Queues, k.Deliveries = append(k.Queues, t.request.Queue), append(k.Deliveries, t.receipt.Delivery)
}

func (t *takeLease) Plan(set *store.WorkingSet) {
	t.work, t.leases = nil, client.Leases{}
	if w := set.Delivery(t.receipt.Delivery); w != nil && w.RunsUnder(t.receipt) {
		t.work = set.PlanWork(w)
	}
}

func (t *takeLease) Decide(set *store.WorkingSet) error {
	q, err := catalog.Of(set).Queue(t.request.Queue)
	w := t.work
	switch {
	case err != nil || w == nil || !w.RunsUnder(t.receipt):
		return err
	case w.Queue != q.Name:
		return refuse.Invalid("receipt", "is from a wake-up of another queue than %s", q.Name)
	case w.RequestID != "" && w.RequestID != t.request.RequestID:
		return nil
	case w.RequestID == "" && (!w.Wanted(set.Now) || w.Damage() != ""): // the next claim ends one that is damaged
		return errUnwanted
	case w.Damage() != "":
		return nil
	}
	if err := w.Extend(t.receipt, cmp.Or(t.request.Lease, q.Lease).Std(), q.Policy(), set.Now); err != nil {
		return stale(err, t.receipt, w.Delivery)
	}
	w.RequestID = t.request.RequestID
	set.Save(w.Delivery)
	t.leases = client.Leases{Items: []client.Lease{leaseOf(w, q.Policy())}, Now: client.Time(set.Now)}
	return nil
}
