package recovery

import (
	"cmp"
	"context"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/rules/topic"
	"github.com/reknock/reknock/internal/store"
)

// CancelEvents cancels the live and dead deliveries of an event or of an entity's events, as far as the caller has a say in them.
// An entity takes a commit for each batch. If that is cut short, it can simply be repeated.
func (r *Recovery) CancelEvents(ctx context.Context, who auth.Caller, request client.CancelEventRequest) (none client.CancelledEvent, _ error) {
	reason, err := refuse.UnlessReason(request.Reason)
	if err := cmp.Or(checkIDOrEntity(request.ID, request.Entity), err, topic.CheckPattern("topic", cmp.Or(request.Topic, ">"))); err != nil {
		return none, err
	}
	c := cancellation{who: who, request: request, entry: store.AuditEntry{Actor: who.Name, Action: "cancel", Reason: reason}}
	if request.ID != "" {
		c, err = store.Write(ctx, r.store, c.ofEvent)
		return c.result, err
	}
	c.left, err = store.Read(ctx, r.store, func(v *store.View) ([]string, error) { return v.UnsettledAbout(request.Entity) })
	for err == nil && len(c.left) > 0 {
		c, err = store.Write(ctx, r.store, c.ofBatch)
	}
	return c.result, err
}

// cancellation is how far a cancel has come.
type cancellation struct {
	who     auth.Caller
	request client.CancelEventRequest
	entry   store.AuditEntry
	result  client.CancelledEvent
	left    []string // event ids
}

func (c cancellation) ofEvent(tx *store.Tx) (cancellation, error) {
	e, deliveries, err := loadToChange(&tx.View, c.who, c.request.ID)
	if err == nil && c.matches(e) {
		err = c.cancel(tx, deliveries)
	}
	return c, err
}

func (c cancellation) ofBatch(tx *store.Tx) (_ cancellation, err error) {
	var events []*store.Event
	if events, c.left, err = nextEvents(tx, c.left, c.matches); err != nil {
		return c, err
	}
	deliveries, err := deliveriesToChange(&tx.View, c.who, events...)
	if err == nil {
		err = c.cancel(tx, deliveries)
	}
	return c, err
}

// matches leaves the server's notices about an entity alone unless they are asked for, since someone may have to release what it held.
func (c *cancellation) matches(e *store.Event) bool {
	if c.request.Topic == "" {
		return c.request.ID != "" || !topic.Own(e.Topic)
	}
	return e.Topic != "" && topic.Covers(c.request.Topic, e.Topic)
}

func (c *cancellation) cancel(tx *store.Tx, deliveries []*store.Delivery) error {
	var cancelled []*store.Delivery
	for _, d := range deliveries {
		if changed, _ := d.Abandon(tx.Now); changed { // it refuses those that have ended for good
			cancelled = append(cancelled, d)
			countCancelled(&c.result, d)
		}
	}
	return tx.SaveAudited(c.entry, cancelled...)
}

func countCancelled(result *client.CancelledEvent, d *store.Delivery) {
	if d.State == delivery.Leased {
		result.Noted++
	} else {
		result.Cancelled++
	}
}
