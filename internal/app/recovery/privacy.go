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
	Payload []byte
	Headers store.Headers
}

// Reveal returns the payload and the headers of a delivery, once it is on disk that the caller has seen them.
func (r *Recovery) Reveal(ctx context.Context, who auth.Caller, id, reason string) (Revealed, error) {
	entry := store.AuditEntry{Actor: who.Name, Action: store.ActionReveal, Reason: clean.Text(strings.TrimSpace(reason), limit.Text), Result: "revealed"}
	return store.Write(ctx, r.store, func(tx *store.Tx) (none Revealed, _ error) {
		d, err := loadDelivery(&tx.View, who, id)
		if err != nil {
			return none, err
		} else if d.Erased {
			return none, refuse.With(client.CodeNotFound, "the payload and headers of delivery %s were erased; the audit trail says by whom", d.ID)
		}
		payload, payloadErr := tx.PayloadOf(d)
		if errors.Is(payloadErr, store.ErrBadPayload) {
			return none, refuse.With(client.CodeWrongState, "the stored payload of delivery %s does not match its checksum; correct it, or restore a backup", d.ID)
		}
		headers, headersErr := tx.HeadersOf(d)
		return Revealed{payload, headers}, cmp.Or(payloadErr, headersErr, tx.Audit(entry.About(d)))
	})
}

// A commit of an erase ends at any of these, since all that it removes is overwritten while
// other writes wait. One event is never split, however wide it is.
const (
	eventsPerErase     = 100
	deliveriesPerErase = limit.Batch
	bytesPerErase      = 2 * limit.Payload
)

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
	if (request.ID == "") == (request.Entity == "") {
		err = refuse.Invalid("id", "or entity is required, and not both")
	}
	// A payload is shared by all queues of its event.
	if err := cmp.Or(who.NeedsEverything(), err, refuse.UnlessID("entity", request.Entity)); err != nil {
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

func (e erasure) step(tx *store.Tx) (erasure, error) {
	found, err := tx.Events(e.left[:min(len(e.left), eventsPerErase)])
	if err != nil {
		return e, err
	}
	var events []*store.Event
	var ids []delivery.ID
	for n, bytes := 0, 0; n < eventsPerErase && len(e.left) > 0 && len(ids) < deliveriesPerErase && bytes < bytesPerErase; n, e.left = n+1, e.left[1:] {
		if event := found[e.left[0]]; event != nil && event.Size > 0 {
			events, ids, bytes = append(events, event), append(ids, event.DeliveryIDs()...), bytes+event.Size
		}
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
