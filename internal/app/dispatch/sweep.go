package dispatch

import (
	"cmp"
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

type swept struct {
	lost, expired []*store.Delivery
	next          *time.Duration
}

func (d *Dispatcher) sweep(ctx context.Context) error {
	s, err := store.Write(ctx, d.store, func(tx *store.Tx) (s swept, err error) {
		if s.lost, err = loseLeases(tx); err != nil {
			return s, err
		}
		if s.expired, err = expire(tx); err != nil {
			return s, err
		}
		s.next, err = tx.NextSweep()
		return s, err
	})
	if err != nil {
		return err
	}
	for _, w := range s.lost {
		d.logEnd(ctx, &w.Delivery)
	}
	d.logExpired(ctx, s.expired)
	if next := unlessHeld(s.next, len(s.lost)+len(s.expired)); next != nil {
		d.sweepAlarm.Set(*next)
	}
	return nil
}

func loseLeases(tx *store.Tx) ([]*store.Delivery, error) {
	lost, err := tx.LeasesEndedBy(tx.Now, limit.Batch)
	if err != nil {
		return nil, err
	}
	queues, observer := catalog.In(&tx.View), newObserver(tx)
	for _, w := range lost {
		q, err := queues.QueueOrDefault(w.Queue)
		if err != nil {
			return nil, err
		}
		lose := func(policy delivery.Policy) error { return w.LoseLease(policy, tx.Now, random.Float64()) }
		if err := observer.around(q, &w.Delivery, 0, lose); err != nil {
			return nil, err
		}
	}
	return lost, cmp.Or(observer.save(), tx.Save(lost...))
}

func expire(tx *store.Tx) ([]*store.Delivery, error) {
	late, err := tx.PastDeadline(limit.Batch)
	if err != nil {
		return nil, err
	}
	late = slices.DeleteFunc(late, func(w *store.Delivery) bool { return !w.Expire(tx.Now) })
	return late, tx.Save(late...)
}
