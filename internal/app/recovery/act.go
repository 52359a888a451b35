package recovery

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/app/catalog"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/store"
)

// Action is one thing that an operator may do to a delivery.
type Action struct {
	entry   store.AuditEntry
	from    string // the states that allow it, for a refusal
	refusal error
	apply   func(tx *store.Tx, d *store.Delivery) (changed bool, err error)
}

func newAction(verb, reason, from string, apply func(*store.Tx, *store.Delivery) (bool, error)) Action {
	reason, err := refuse.UnlessReason(reason)
	return Action{entry: store.AuditEntry{Action: verb, Reason: reason}, from: from, refusal: err, apply: apply}
}

// Pause holds a waiting delivery back.
func Pause(a client.Action) Action {
	return newAction("pause", a.Reason, "pending, retrying or leased",
		func(_ *store.Tx, d *store.Delivery) (bool, error) { return d.Pause() })
}

// Resume undoes Pause.
func Resume(a client.Action) Action {
	return newAction("resume", a.Reason, "paused", func(_ *store.Tx, d *store.Delivery) (bool, error) { return d.Resume() })
}

// Cancel ends a live delivery.
func Cancel(a client.Action) Action {
	return newAction("cancel", a.Reason, "pending, retrying, paused or leased; a dead one is dismissed instead",
		func(tx *store.Tx, d *store.Delivery) (bool, error) { return d.Cancel(tx.Now) })
}

// Resolve records that a dead delivery did arrive.
func Resolve(a client.Action) Action {
	return newAction("resolve", a.Reason, "dead", func(tx *store.Tx, d *store.Delivery) (bool, error) { return d.Resolve(tx.Now) })
}

// Replay makes a delivery due now.
func Replay(request client.ReplayRequest) Action {
	a := newAction("replay", request.Reason, "pending, retrying or dead; resume a paused one, and use force for one that has ended",
		func(tx *store.Tx, d *store.Delivery) (bool, error) {
			q, err := catalog.In(&tx.View).Queue(d.Queue) // without its queue it would wait for ever
			if err != nil {
				return false, err
			}
			return d.Replay(request.Force, q.Policy(), tx.Now)
		})
	a.entry.Detail = options(false, request.Force)
	return a
}

// Correct gives a delivery a payload of its own.
func Correct(c client.Correction) Action {
	a := newAction("correct", c.Reason, "pending, retrying, paused or dead", func(tx *store.Tx, d *store.Delivery) (bool, error) {
		if err := d.Correct(c.NewKey, c.Force); err != nil {
			return false, err
		}
		return true, tx.SaveCorrection(d, c.Payload)
	})
	a.refusal = cmp.Or(a.refusal, refuse.UnlessPayload(c.Payload))
	a.entry.Result, a.entry.Detail = "corrected", options(c.NewKey, c.Force)
	return a
}

func options(newKey, force bool) string {
	var used []string
	if newKey {
		used = append(used, "with a new key")
	}
	if force {
		used = append(used, "forced")
	}
	return strings.Join(used, ", ")
}

// Act applies an action to one delivery. One that changes nothing leaves no audit entry.
func (r *Recovery) Act(ctx context.Context, who auth.Caller, id string, a Action) (client.Delivery, error) {
	a.entry.Actor = who.Name
	if a.refusal != nil {
		return client.Delivery{}, a.refusal
	}
	return store.Write(ctx, r.store, func(tx *store.Tx) (client.Delivery, error) {
		d, err := loadDelivery(&tx.View, who, id)
		if err != nil {
			return client.Delivery{}, err
		}
		changed, err := a.apply(tx, d)
		if changed && err == nil {
			err = tx.SaveAudited(a.entry, d)
		}
		return showDelivery(&d.Delivery, who), a.explain(err, &d.Delivery)
	})
}

// explain words a rule's refusal for the operator.
func (a Action) explain(err error, d *delivery.Delivery) error {
	switch {
	case errors.Is(err, delivery.ErrWrongState):
		return refuse.With(client.CodeWrongState, "delivery %s is %s, and %s needs one that is %s", d.ID, d.State, a.entry.Action, a.from)
	case errors.Is(err, delivery.ErrLeased):
		return refuse.With(client.CodeLeased, "attempt %d of delivery %s is running; wait for its outcome", d.Attempts, d.ID)
	case errors.Is(err, delivery.ErrRedriveLimit):
		return refuse.With(client.CodeRedriveLimit, "delivery %s has used all of its queue's max_redrives; use force, or raise that", d.ID)
	case errors.Is(err, delivery.ErrPastDeadline):
		return refuse.With(client.CodeWrongState, "the deadline of delivery %s has passed; force drops it", d.ID)
	case errors.Is(err, delivery.ErrMaybeSent):
		return refuse.With(client.CodeWrongState, "delivery %s is maybe_sent, so a new key could make its effect happen twice; "+
			"ask the provider about %s, then use force", d.ID, d.Key())
	case errors.Is(err, delivery.ErrErased):
		return refuse.With(client.CodeWrongState, "the payload of delivery %s was erased; publish a new event instead", d.ID)
	}
	return err
}

// CancelEvent cancels the live and dead deliveries of an event, of those that are the caller's.
func (r *Recovery) CancelEvent(ctx context.Context, who auth.Caller, request client.CancelEventRequest) (client.CancelledEvent, error) {
	reason, err := refuse.UnlessReason(request.Reason)
	if err != nil {
		return client.CancelledEvent{}, err
	}
	return store.Write(ctx, r.store, func(tx *store.Tx) (result client.CancelledEvent, err error) {
		_, deliveries, err := loadEvent(&tx.View, who, request.ID)
		if err != nil {
			return result, err
		}
		var cancelled []*store.Delivery
		for _, d := range deliveries {
			if changed, _ := d.Abandon(tx.Now); changed { // it refuses those that have ended for good
				cancelled = append(cancelled, d)
				countCancelled(&result, d)
			}
		}
		return result, tx.SaveAudited(store.AuditEntry{Actor: who.Name, Action: "cancel", Reason: reason}, cancelled...)
	})
}

func countCancelled(result *client.CancelledEvent, d *store.Delivery) {
	if d.State == delivery.Leased {
		result.Noted++
	} else {
		result.Cancelled++
	}
}
