package recovery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/base/clean"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/store"
)

// Revealed is what a delivery carries.
type Revealed struct {
	Revision string // of the delivery, when it had them
	Payload  []byte
	Headers  store.Headers
	// HeadersErr says why there are none, if they are damaged. The payload is then all the more needed.
	HeadersErr error
}

// Reveal returns the payload and the headers of a delivery, once it is on disk that the caller has seen them.
func (r *Recovery) Reveal(ctx context.Context, who auth.Caller, id, reason string) (Revealed, error) {
	entry := store.AuditEntry{Actor: who.Name, Action: store.ActionReveal, Reason: optionalReason(reason), Result: "revealed"}
	return store.Write(ctx, r.store, func(tx *store.Tx) (none Revealed, _ error) {
		d, err := loadDelivery(&tx.View, who, id)
		if err != nil {
			return none, err
		} else if d.Erased {
			return none, refuse.With(client.CodeNotFound, "the payload and headers of delivery %s were erased; the audit trail says by whom", d.ID)
		}
		revealed, err := reveal(&tx.View, d)
		if err != nil {
			return none, err
		}
		return revealed, tx.Audit(entry.About(d))
	})
}

func optionalReason(reason string) string { return clean.Text(strings.TrimSpace(reason), limit.Text) }

func damaged(d *store.Delivery, damage delivery.Damage) error {
	return refuse.With(client.CodeWrongState, "delivery %s is damaged: %s", d.ID, damage.Explained())
}

func payloadOf(v *store.View, d *store.Delivery) ([]byte, error) {
	payload, err := v.PayloadOf(d)
	if errors.Is(err, store.ErrBadChecksum) {
		return nil, damaged(d, delivery.DamagedPayload)
	}
	return payload, err
}

func reveal(v *store.View, d *store.Delivery) (r Revealed, err error) {
	r.Revision = d.Revision()
	if r.Payload, err = payloadOf(v, d); err != nil {
		return r, err
	}
	if r.Headers, err = v.HeadersOf(d); errors.Is(err, store.ErrBadChecksum) {
		r.HeadersErr, err = damaged(d, delivery.DamagedHeaders), nil
	}
	return r, err
}

// erasure is how far an erase has come.
type erasure struct {
	result client.Erased
	entry  store.AuditEntry
	left   []string          // event ids
	asked  *store.AuditEntry // about the call as a whole, until it is recorded
}

// Erase removes the payloads of an event or of an entity's events, a batch per commit.
// If it is cut short, it can simply be repeated.
func (r *Recovery) Erase(ctx context.Context, who auth.Caller, request client.EraseRequest) (client.Erased, error) {
	reason, err := refuse.UnlessReason(request.Reason)
	// A payload is shared by all queues of its event.
	if err := cmp.Or(who.NeedsEverything(), checkIDOrEntity(request.ID, request.Entity), err); err != nil {
		return client.Erased{}, err
	}
	e := erasure{entry: store.AuditEntry{Actor: who.Name, Action: "erase", Reason: reason}}
	e.left, err = store.Read(ctx, r.store, func(v *store.View) ([]string, error) {
		if request.Entity != "" {
			return v.EventsAbout(request.Entity)
		}
		_, _, err := loadEvent(v, who, request.ID)
		return []string{request.ID}, err
	})
	e.result.Events, e.asked = len(e.left), new(e.entry)
	e.asked.EventID, e.asked.Result = request.ID, "erased"
	if request.Entity != "" {
		e.asked.Detail = fmt.Sprintf("entity %s; events: %d", request.Entity, len(e.left))
	}
	for err == nil && (e.asked != nil || len(e.left) > 0) {
		e, err = store.Write(ctx, r.store, e.step)
	}
	return e.result, err
}

func (e erasure) step(tx *store.Tx) (_ erasure, err error) {
	var events []*store.Event
	if events, e.left, err = nextEvents(tx, e.left, func(event *store.Event) bool { return event.Size > 0 }); err != nil {
		return e, err
	}
	var ids []delivery.ID
	for _, event := range events {
		ids = append(ids, event.DeliveryIDs()...)
	}
	// The deliveries come first: once they are locked, nobody can correct or claim them.
	if err = e.eraseDeliveries(tx, ids); err == nil && e.asked != nil {
		e.asked, err = nil, tx.Audit(*e.asked)
	}
	e.result.Erased += len(events)
	return e, cmp.Or(err, tx.ErasePayloads(events))
}

func (e *erasure) eraseDeliveries(tx *store.Tx, ids []delivery.ID) error {
	found, err := tx.Deliveries(ids...)
	var erased []*store.Delivery
	for _, id := range ids {
		d := found[id]
		if d == nil {
			continue
		}
		was := d.State
		if d.Erase(tx.Now) {
			erased = append(erased, d)
			if d.State != was || d.State == delivery.Leased {
				countCancelled(&e.result.CancelledEvent, d)
			}
		}
	}
	return cmp.Or(err, tx.SaveAudited(e.entry, erased...))
}
