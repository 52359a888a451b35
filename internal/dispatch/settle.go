package dispatch

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/auth"
	"github.com/reknock/reknock/internal/catalog"
	"github.com/reknock/reknock/internal/delivery"
	"github.com/reknock/reknock/internal/refuse"
	"github.com/reknock/reknock/internal/store"
)

// Settle applies one op. When it returns, the change is on disk.
func (d *Dispatcher) Settle(ctx context.Context, who auth.Caller, op Op) (client.Settled, error) {
	results, err := d.SettleBatch(ctx, who, []Op{op})
	if err != nil {
		return client.Settled{}, err
	}
	if refusal := results[0].Error; refusal != nil {
		return client.Settled{}, refusal
	}
	return results[0], nil
}

// SettleBatch applies or refuses each op by itself, in order. An error is the store's.
func (d *Dispatcher) SettleBatch(ctx context.Context, who auth.Caller, ops []Op) ([]client.Settled, error) {
	s, err := store.Write(ctx, d.store, func(tx *store.Tx) (*settling, error) { return settle(tx, who, ops) })
	if err != nil {
		return nil, err
	}
	for _, w := range s.ended {
		d.logEnd(ctx, w)
	}
	s.observer.report(ctx, d.log)
	return s.results, nil
}

// settling is one batch of ops on its way through a transaction.
type settling struct {
	tx       *store.Tx
	who      auth.Caller
	queues   *catalog.Lookup
	observer *observer
	results  []client.Settled
	changed  []*store.Delivery
	ended    []*delivery.Delivery
}

func settle(tx *store.Tx, who auth.Caller, ops []Op) (*settling, error) {
	ids := make([]delivery.ID, len(ops))
	for i, op := range ops {
		ids[i] = op.receipt.Delivery
	}
	found, err := tx.Deliveries(ids...)
	if err != nil {
		return nil, err
	}
	s := &settling{tx: tx, who: who, queues: catalog.In(&tx.View), observer: newObserver(tx), results: make([]client.Settled, len(ops))}
	for i, op := range ops {
		if s.results[i], err = s.apply(op, found[ids[i]]); err != nil {
			if s.results[i].Error = refuse.As(err); s.results[i].Error == nil {
				return nil, err
			}
		}
	}
	return s, cmp.Or(s.observer.save(), tx.Save(s.changed...))
}

func (s *settling) apply(op Op, w *store.Delivery) (none client.Settled, err error) {
	if op.refusal != nil {
		return none, op.refusal
	}
	if w == nil {
		return none, stale(delivery.ErrStaleReceipt, op.receipt, nil)
	}
	q, err := s.queues.QueueOrDefault(w.Queue)
	if err := cmp.Or(err, s.who.NeedsQueue(w.Queue)); err != nil {
		return none, err
	}
	var changed bool
	err = s.observer.around(q, &w.Delivery, op.retryAfter, func(policy delivery.Policy) (err error) {
		changed, err = op.apply(subject{&w.Delivery, op.receipt, q, policy, s.tx.Now})
		return err
	})
	if changed && !slices.Contains(s.changed, w) {
		s.changed = append(s.changed, w)
	}
	if errors.Is(err, delivery.ErrStaleReceipt) {
		return none, stale(err, op.receipt, w)
	}
	if changed && w.State != delivery.Leased {
		s.ended = append(s.ended, &w.Delivery)
	}
	return op.answer(&w.Delivery), err
}

// stale words the refusal of a receipt, whose delivery may be nil.
func stale(cause error, r delivery.Receipt, w *store.Delivery) error {
	if w == nil {
		return refuse.With(client.CodeStaleReceipt, "this store holds no delivery %s; drop the work", r.Delivery)
	}
	return refuse.With(client.CodeStaleReceipt,
		"%v: it is for attempt %d of %s, which is %s at attempt %d; stop working on it", cause, r.Attempt, w.ID, w.State, w.Attempts)
}
