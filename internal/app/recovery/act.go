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
	entry    store.AuditEntry
	from     string // the states that allow it, for a refusal
	refusal  error
	revision string // that the delivery must have, if any
	retry    bool   // the scope retry is enough for it, on a dead delivery
	apply    func(tx *store.Tx, d *store.Delivery) (changed bool, err error)
}

func newAction(verb, reason, from string, apply func(*store.Tx, *store.Delivery) (bool, error)) Action {
	reason, err := refuse.UnlessReason(reason)
	return Action{entry: store.AuditEntry{Action: verb, Reason: reason}, from: from, refusal: err, apply: apply}
}

// If has the action refused unless the delivery is as it was seen. Without a revision it changes nothing.
func (a Action) If(revision string) Action {
	a.revision = revision
	return a
}

func checkRevision(d *store.Delivery, revision string) error {
	if revision != "" && d.Revision() != revision {
		return refuse.With(client.CodeWrongState, "delivery %s has changed since it was looked at, and is %s; look at it again", d.ID, d.State)
	}
	return nil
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
	a.entry.Detail, a.retry = options(false, request.Force), !request.Force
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

// Acted is a delivery after an action.
type Acted struct {
	client.Delivery
	Changed bool
}

// Act applies an action to one delivery. One that changes nothing leaves no audit entry.
func (r *Recovery) Act(ctx context.Context, who auth.Caller, id string, a Action) (none Acted, _ error) {
	a.entry.Actor = who.Name
	if a.refusal != nil {
		return none, a.refusal
	}
	return store.Write(ctx, r.store, func(tx *store.Tx) (Acted, error) {
		d, err := loadDelivery(&tx.View, who, id)
		if err != nil {
			return none, err
		}
		topics, err := tx.Topics(d)
		if err := cmp.Or(err, a.checkScope(who, d), checkRevision(d, a.revision)); err != nil {
			return none, err
		}
		changed, err := a.apply(tx, d)
		if changed && err == nil {
			err = tx.SaveAudited(a.entry, d)
		}
		return Acted{showDelivery(&d.Delivery, topics.Of(d), who), changed}, a.explain(err, &d.Delivery)
	})
}

// checkScope tells one who may only retry that the delivery is no longer dead, since that is what a second click meets.
func (a Action) checkScope(who auth.Caller, d *store.Delivery) error {
	switch {
	case !a.retry || who.Has(client.ScopeOperate):
		return who.Needs(client.ScopeOperate)
	case d.State != delivery.Dead:
		return refuse.With(client.CodeForbidden, "delivery %s is %s, and without the scope operate only a dead one can be replayed", d.ID, d.State)
	}
	return nil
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
