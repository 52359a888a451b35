package dispatch

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/app/catalog"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/store"
)

// Settle applies one op. When it returns, the change is on disk. Ops that arrive together are applied as one batch.
func (d *Dispatcher) Settle(ctx context.Context, who auth.Caller, op Op) (none client.Settled, _ error) {
	part, err := d.settles.Write(ctx, callersOp{who, op})
	if err != nil {
		return none, err
	}
	d.logSettled(ctx, part.batch)
	if part.Error != nil {
		return none, part.Error
	}
	return part.Settled, nil
}

// SettleBatch applies or refuses each op by itself, in order. An error is the store's.
func (d *Dispatcher) SettleBatch(ctx context.Context, who auth.Caller, ops []Op) ([]client.Settled, error) {
	batch := make([]callersOp, len(ops))
	for i, op := range ops {
		batch[i] = callersOp{who, op}
	}
	s, err := store.WriteUrgent(ctx, d.store, func(tx *store.Tx) (*settling, error) { return settle(tx, batch) })
	if err != nil {
		return nil, err
	}
	d.logSettled(ctx, s)
	return s.results, nil
}

// logSettled logs a batch once, however many callers had a part in it.
func (d *Dispatcher) logSettled(ctx context.Context, s *settling) {
	s.logged.Do(func() {
		for _, w := range s.ended {
			d.logEnd(ctx, w)
		}
		s.observer.report(ctx, d.log)
	})
}

type callersOp struct {
	who auth.Caller
	Op
}

// settledPart is what one caller gets of a batch that it shared with others.
type settledPart struct {
	client.Settled
	batch *settling
}

func settleParts(tx *store.Tx, ops []callersOp) ([]settledPart, error) {
	s, err := settle(tx, ops)
	if err != nil {
		return nil, err
	}
	parts := make([]settledPart, len(ops))
	for i, result := range s.results {
		parts[i] = settledPart{result, s}
	}
	return parts, nil
}

// settling is one batch of ops on its way through a transaction.
type settling struct {
	tx       *store.Tx
	queues   *catalog.Lookup
	observer *observer
	results  []client.Settled
	changed  []*store.Delivery
	ended    []*delivery.Delivery
	logged   sync.Once
}

func settle(tx *store.Tx, ops []callersOp) (*settling, error) {
	ids := make([]delivery.ID, len(ops))
	for i, op := range ops {
		ids[i] = op.receipt.Delivery
	}
	found, err := tx.Deliveries(ids...)
	if err != nil {
		return nil, err
	}
	s := &settling{tx: tx, queues: catalog.In(&tx.View), observer: newObserver(tx), results: make([]client.Settled, len(ops))}
	for i, op := range ops {
		s.results[i], err = s.apply(op, found[ids[i]])
		s.results[i].Error = refuse.As(err)
		if err != nil && s.results[i].Error == nil {
			return nil, err
		}
	}
	return s, cmp.Or(tx.Save(s.changed...), s.observer.save())
}

func (s *settling) apply(op callersOp, w *store.Delivery) (none client.Settled, err error) {
	if op.refusal != nil {
		return none, op.refusal
	}
	if w == nil {
		return none, stale(delivery.ErrStaleReceipt, op.receipt, nil)
	}
	if op.unlessTaken && w.RequestID != "" {
		return none, nil
	}
	q, err := s.queues.QueueOrDefault(w.Queue)
	if err := cmp.Or(err, op.who.NeedsQueue(w.Queue)); err != nil {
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
