package dispatch

import (
	"cmp"
	"context"
	"errors"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/app/catalog"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/store"
)

// Settle applies one op. When it returns, the change is on disk.
func (d *Dispatcher) Settle(ctx context.Context, who auth.Caller, op Op) (none client.Settled, _ error) {
	results, err := d.SettleBatch(ctx, who, []Op{op})
	if err != nil {
		return none, err
	} else if results[0].Error != nil {
		return none, results[0].Error
	}
	return results[0], nil
}

// SettleBatch applies or refuses each op by itself, in order. An error is the store's.
func (d *Dispatcher) SettleBatch(ctx context.Context, who auth.Caller, ops []Op) ([]client.Settled, error) {
	s := &settle{who: who, ops: ops, successes: &d.successes}
	if err := d.store.Do(ctx, store.Settling, s.size(), s); err != nil {
		return nil, err
	}
	d.successes.note(s.observer.succeeded)
	for _, a := range s.ended {
		d.logEnd(ctx, a)
	}
	s.observer.report(ctx, d.log)
	return s.results, nil
}

// settle is the store.Command that applies ops.
type settle struct {
	who       auth.Caller
	ops       []Op
	successes *successes

	observer observer
	results  []client.Settled
	ended    []endedAttempt
}

func (s *settle) size() store.Size {
	size := store.Size{Rows: len(s.ops)}
	for i := range s.ops {
		size.Bytes += len(s.ops[i].result)
	}
	return size
}

func (s *settle) Keys(k *store.Keys) {
	for i := range s.ops {
		if s.ops[i].refusal == nil {
			k.Deliveries = append(k.Deliveries, s.ops[i].receipt.Delivery)
		}
	}
}

func (s *settle) Plan(set *store.WorkingSet) {
	s.observer = observer{set: set, successes: s.successes}
	for i := range s.ops {
		op := &s.ops[i]
		w := set.Delivery(op.receipt.Delivery)
		if w == nil || op.refusal != nil || op.heartbeat {
			continue
		}
		set.PlanEnd(w)
		if q, err := catalog.Of(set).QueueOrDefault(w.Queue); err == nil && op.failure != nil {
			s.observer.plan(q, w.Tenant, delivery.Outcome(q.Policy().KindOf(*op.failure)))
		} else if err == nil {
			s.observer.plan(q, w.Tenant, delivery.OutcomeDelivered)
		}
	}
}

func (s *settle) Decide(set *store.WorkingSet) (err error) {
	s.results, s.ended = make([]client.Settled, len(s.ops)), make([]endedAttempt, 0, len(s.ops))
	for i := range s.ops {
		s.results[i], err = s.apply(set, &s.ops[i])
		s.results[i].Error = refuse.As(err)
		if err != nil && s.results[i].Error == nil {
			return err
		}
	}
	return s.observer.save()
}

func (s *settle) apply(set *store.WorkingSet, op *Op) (none client.Settled, err error) {
	w := set.Delivery(op.receipt.Delivery)
	switch {
	case op.refusal != nil:
		return none, op.refusal
	case w == nil:
		return none, stale(delivery.ErrStaleReceipt, op.receipt, nil)
	case op.queue != "" && op.queue != w.Queue:
		return none, errOtherQueue
	case op.unlessTaken && w.RequestID != "":
		return none, nil
	}
	q, err := catalog.Of(set).QueueOrDefault(w.Queue)
	if err := cmp.Or(err, s.who.NeedsQueue(w.Queue)); err != nil {
		return none, err
	}
	changed, wasLeased := false, w.State == delivery.Leased
	err = s.observer.around(q, &w.Delivery, op.retryAfter(), func(policy delivery.Policy) (err error) {
		changed, err = op.apply(subject{&w.Delivery, op.receipt, q, policy, set.Now})
		return err
	})
	if changed {
		set.Save(w)
	}
	if errors.Is(err, delivery.ErrStaleReceipt) {
		return none, stale(err, op.receipt, w)
	}
	if changed && w.HasResult {
		set.SaveResult(w, op.result)
	}
	if changed && w.State != delivery.Leased && (wasLeased || w.LastAttempt().Outcome.Acked()) {
		s.ended = append(s.ended, endOf(w))
	}
	answer := op.answer(&w.Delivery)
	answer.Dropped = op.dropped
	return answer, err
}

// stale words the refusal of a receipt, whose delivery may be nil.
func stale(cause error, r delivery.Receipt, w *store.Delivery) error {
	if w == nil {
		return refuse.With(client.CodeStaleReceipt, "this store holds no delivery %s; drop the work", r.Delivery)
	}
	return refuse.With(client.CodeStaleReceipt,
		"%v: it is for attempt %d of %s, which is %s at attempt %d; stop working on it", cause, r.Attempt, w.ID, w.State, w.Attempts)
}
