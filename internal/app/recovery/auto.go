package recovery

import (
	"context"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/app/catalog"
	"github.com/reknock/reknock/internal/store"
)

// RunAutomatic starts the automatic redrives of the queues that ask for them, until ctx ends.
//
// It looks at such a queue once per wait. That misses nothing, since what dies after a look is not
// due before the next, and so a node needs no news of deaths, whether its own or another's.
func (r *Recovery) RunAutomatic(ctx context.Context, queues *catalog.Catalog) {
	queues.Attend(ctx, r.log, redrivesItself, r.redriveAutomatically)
}

// redrivesItself is false for a paused queue: a person is seeing to that.
func redrivesItself(q *catalog.Queue) bool { return q != nil && q.AutoRedrive != nil && !q.Paused }

// batch is what one look at a queue found.
type batch struct {
	plan
	next time.Duration // until the next look, or 0 for none
}

func (r *Recovery) redriveAutomatically(ctx context.Context, queue string) (next time.Duration, err error) {
	b, err := store.Read(ctx, r.store, func(v *store.View) (b batch, err error) {
		q, rest, err := resting(v, queue)
		b.next = rest
		if q != nil {
			err = b.choose(v, q)
		}
		return b, err
	})
	if err != nil || len(b.chosen) == 0 {
		return b.next, err
	}
	started, err := store.Write(ctx, r.store, func(tx *store.Tx) (*store.Redrive, error) {
		if q, _, err := resting(&tx.View, queue); q == nil { // another node was first
			return nil, err
		}
		row := &store.Redrive{ID: client.NewID(), Queue: queue, Automatic: true, Actor: auth.Server.Name, Reason: "the queue's auto_redrive"}
		return row, b.record(tx, row, false)
	})
	r.logRedrive(ctx, started)
	return b.next, err
}

// resting returns the queue if it may have a batch now, and otherwise how soon it may, or 0 for never.
func resting(v *store.View, queue string) (ready *catalog.Queue, rest time.Duration, err error) {
	q, err := catalog.In(v).QueueOrDefault(queue)
	if !redrivesItself(q) {
		return nil, 0, err
	}
	last, err := v.LastAutomatic(queue)
	if last != nil {
		rest = last.StartedAt.Add(q.AutoRedrive.Wait.Std()).Sub(v.Now)
	}
	if err != nil || rest > 0 {
		return nil, rest, err
	}
	return q, 0, nil
}

func (b *batch) choose(v *store.View, q *catalog.Queue) error {
	policy := q.Policy()
	filter := store.Filter{Queues: []string{q.Name}, Classes: policy.Auto.Classes, NotPermanent: true, AutoRedrivesBelow: policy.Auto.Max}
	b.next = policy.Auto.Wait
	return v.EachDead(filter, func(d *store.Summary) bool {
		at := d.AutoRedriveAt(policy)
		if at.After(v.Now) && len(b.chosen) == 0 {
			b.next = at.Sub(v.Now)
		}
		if d.AutoRedrive(policy, v.Now) == nil { // on a copy, which cannot be saved
			b.add(d)
		}
		return !at.After(v.Now) && len(b.chosen) < q.AutoRedrive.Limit
	})
}
