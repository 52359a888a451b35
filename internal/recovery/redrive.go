package recovery

import (
	"cmp"
	"context"
	"errors"

	"github.com/google/uuid"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/auth"
	"github.com/reknock/reknock/internal/catalog"
	"github.com/reknock/reknock/internal/delivery"
	"github.com/reknock/reknock/internal/refuse"
	"github.com/reknock/reknock/internal/store"
)

// plan is a redrive that has chosen its deliveries and is not yet recorded.
type plan struct {
	store.Redrive
	selection []store.Selected
}

// StartRedrive freezes a selection of a queue's dead deliveries, longest dead first,
// and releases the first limit.Batch of them. Run releases the rest.
func (r *Recovery) StartRedrive(ctx context.Context, who auth.Caller, queue string, request client.RedriveRequest) (client.Redrive, error) {
	reason, reasonErr := refuse.UnlessReason(request.Reason)
	filter, filterErr := filterOf(queue, request.Selector)
	most, boundErr := boundOf(request.Selector, request.Limit, "redrive")
	if err := cmp.Or(who.NeedsQueue(queue), reasonErr, filterErr, boundErr, checkID(request.ID)); err != nil {
		return client.Redrive{}, err
	}
	id := cmp.Or(request.ID, uuid.Must(uuid.NewV7()).String())

	// The search may be long, so it runs on a snapshot and holds up no live traffic.
	p, err := store.Read(ctx, r.store, func(v *store.View) (plan, error) {
		p := plan{Redrive: store.Redrive{ID: id, Queue: queue, Actor: who.Name, Reason: reason}}
		err := p.choose(v, filter, most)
		return p, err
	})
	if err != nil {
		return client.Redrive{}, err
	}
	started, err := store.Write(ctx, r.store, p.start)
	if err != nil {
		return client.Redrive{}, err
	}
	if started {
		r.log.Info("redrive started", "redrive_id", id, "queue", queue, "actor", who.Name, "selected", len(p.selection))
	}
	return r.Redrive(ctx, who, id)
}

func checkID(id string) error {
	if id == "." || id == ".." {
		return refuse.Invalid("id", "cannot be %q, which a URL cannot carry", id)
	}
	return refuse.UnlessID("id", id)
}

// repeats reports whether the redrive has been started before.
func (p *plan) repeats(v *store.View) (bool, error) {
	known, err := v.Redrive(p.ID)
	if known != nil && known.Queue != p.Queue {
		err = refuse.Invalid("id", "is that of a redrive of another queue; give this one its own")
	}
	return known != nil, err
}

func (p *plan) choose(v *store.View, filter store.Filter, most int) error {
	if repeat, err := p.repeats(v); repeat || err != nil {
		return err
	}
	q, err := catalog.In(v).Queue(p.Queue)
	if err != nil {
		return err
	}
	policy := q.Policy()
	return v.EachDead(filter, func(d *store.Summary) bool {
		switch err := d.CanRedrive(policy, v.Now); {
		case err == nil:
			p.selection = append(p.selection, selected(d))
		case errors.Is(err, delivery.ErrPastDeadline):
			p.PastDeadline++
		default:
			p.OverLimit++
		}
		return len(p.selection) < most
	})
}

// start records the redrive, unless one with its id is there already.
func (p plan) start(tx *store.Tx) (started bool, err error) {
	if repeat, err := p.repeats(&tx.View); repeat || err != nil {
		return false, err
	}
	p.StartedAt = tx.Now
	if err := tx.AddRedrive(&p.Redrive, p.selection); err != nil {
		return false, err
	}
	return true, release(tx, &p.Redrive)
}
