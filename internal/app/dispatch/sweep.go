package dispatch

import (
	"context"
	"slices"
	"time"

	"github.com/reknock/reknock/internal/app/catalog"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/base/wake"
	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/store"
)

// grace is how long workers get to report back, after a time when they could not.
const grace = 5 * time.Second

// GrantGrace lets no running lease end within the next few seconds. A server calls
// it as it starts, before it serves requests, so that new leases get none.
func (d *Dispatcher) GrantGrace(ctx context.Context) error {
	until, err := store.Read(ctx, d.store, func(v *store.View) (time.Time, error) { return v.Now.Add(grace), nil })
	for more := true; more && err == nil; {
		more, err = store.Write(ctx, d.store, func(tx *store.Tx) (bool, error) {
			short, err := tx.LeasesEndedBy(until.Add(-time.Millisecond), limit.Batch)
			if err != nil {
				return false, err
			}
			for _, w := range short {
				w.Grace(until)
			}
			return len(short) == limit.Batch, tx.Save(short...)
		})
	}
	return err
}

// Run ends leases as they run out and deliveries as their deadlines pass, until ctx ends. It sleeps in between.
func (d *Dispatcher) Run(ctx context.Context) {
	defer d.sweepAlarm.Stop()
	wake.Loop(ctx, d.sweepBell, d.log, func(ctx context.Context) error {
		// This fails until the outage is over, and so the grace runs from its end.
		if d.graceOwed.Swap(false) {
			if err := d.GrantGrace(ctx); err != nil {
				d.graceOwed.Store(true)
				return err
			}
		}
		return d.sweep(ctx)
	})
}

func (d *Dispatcher) sweep(ctx context.Context) error {
	s, err := store.Write(ctx, d.store, func(tx *store.Tx) (s *sweep, err error) {
		s = &sweep{successes: &d.successes}
		if s.lost, err = tx.LeasesEndedBy(tx.Now, limit.Batch); err != nil {
			return nil, err
		}
		if s.late, err = tx.PastDeadline(limit.Batch); err != nil {
			return nil, err
		}
		if err := tx.Run(s); err != nil {
			return nil, err
		}
		s.next, err = tx.NextSweep()
		return s, err
	})
	if err != nil {
		return err
	}
	for _, w := range s.lost {
		d.logEnd(ctx, endOf(w))
	}
	d.logUnattempted(ctx, s.late)
	if next := unlessHeld(s.next, len(s.lost)+len(s.late)); next != nil {
		d.sweepAlarm.Set(*next)
	}
	return nil
}

// sweep is the store.Command that ends leases which have run out, and deliveries whose deadlines have passed.
type sweep struct {
	lost, late []*store.Delivery
	successes  *successes
	observer   observer
	next       *time.Duration
}

func (s *sweep) Keys(k *store.Keys) { k.Loaded = slices.Concat(k.Loaded, s.lost, s.late) }

func (s *sweep) Plan(set *store.WorkingSet) {
	s.observer = observer{set: set, successes: s.successes}
	for _, w := range slices.Concat(s.lost, s.late) {
		set.PlanEnd(w)
	}
	for _, w := range s.lost {
		if q, err := catalog.Of(set).QueueOrDefault(w.Queue); err == nil {
			s.observer.plan(q, w.Tenant, delivery.OutcomeLeaseExpired)
		}
	}
}

func (s *sweep) Decide(set *store.WorkingSet) error {
	for _, w := range s.lost {
		q, err := catalog.Of(set).QueueOrDefault(w.Queue)
		if err != nil {
			return err
		}
		lose := func(policy delivery.Policy) error { return w.LoseLease(policy, set.Now, random.Float64()) }
		if err := s.observer.around(q, &w.Delivery, 0, lose); err != nil {
			return err
		}
		set.Save(w)
	}
	s.late = slices.DeleteFunc(s.late, func(w *store.Delivery) bool { return !w.Expire(set.Now) })
	for _, w := range s.late {
		set.Save(w)
	}
	return s.observer.save()
}
