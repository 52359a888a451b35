package recovery

import (
	"context"
	"fmt"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/catalog"
	"github.com/reknock/reknock/internal/delivery"
	"github.com/reknock/reknock/internal/refuse"
	"github.com/reknock/reknock/internal/store"
)

// Event returns an event with each of its deliveries, by queue.
func (r *Recovery) Event(ctx context.Context, id string) (client.EventRecord, error) {
	return store.Read(ctx, r.store, func(v *store.View) (record client.EventRecord, err error) {
		e, err := v.Event(id)
		if err != nil {
			return record, err
		} else if e == nil {
			return record, refuse.NotFound("event", id, "check the id: a publish that was refused leaves no record")
		}
		record = client.EventRecord{ID: e.ID, Topic: e.Topic, Entity: e.Entity, PublishedAt: client.Time(e.PublishedAt)}
		found, err := v.Deliveries(e.DeliveryIDs()...)
		for _, branch := range e.FanOut {
			if d := found[branch.ID]; d != nil {
				record.Deliveries = append(record.Deliveries, showDelivery(&d.Delivery))
			}
		}
		return record, err
	})
}

// Delivery returns a delivery with its history.
func (r *Recovery) Delivery(ctx context.Context, given string) (client.DeliveryRecord, error) {
	return store.Read(ctx, r.store, func(v *store.View) (record client.DeliveryRecord, err error) {
		id, ok := delivery.ParseID(given)
		found, err := v.Deliveries(id)
		if err != nil {
			return record, err
		} else if !ok || found[id] == nil {
			return record, refuse.NotFound("delivery", given, "event/get lists the deliveries of an event")
		}
		return showRecord(&found[id].Delivery), nil
	})
}

// Deliveries returns a page of the deliveries that match, newest first. Those of
// a deleted queue are found too.
func (r *Recovery) Deliveries(ctx context.Context, f client.DeliveryFilter, page client.Page) (client.List[client.Delivery], error) {
	filter := store.Filter{Queue: f.Queue, State: delivery.State(f.State), EventID: f.EventID, Entity: f.Entity, Class: f.Class}
	found, err := store.Read(ctx, r.store, func(v *store.View) (store.Listing[store.Summary], error) {
		return v.Find(filter, store.Page(page))
	})
	return showList(found, showSummary), err
}

// DLQ returns a page of a queue's dead deliveries that match, the latest to die first.
func (r *Recovery) DLQ(ctx context.Context, queue string, s client.Selector, page client.Page) (client.List[client.Delivery], error) {
	filter, err := filterOf(queue, s)
	if err != nil {
		return client.List[client.Delivery]{}, err
	}
	found, err := store.Read(ctx, r.store, func(v *store.View) (store.Listing[store.Summary], error) {
		if _, err := catalog.In(v).Queue(queue); err != nil {
			return store.Listing[store.Summary]{}, err
		}
		return v.FindDead(filter, store.Page(page))
	})
	return showList(found, showSummary), err
}

// Audit returns a page of the audit entries that match, newest first.
func (r *Recovery) Audit(ctx context.Context, f client.AuditFilter, page client.Page) (_ client.List[client.AuditEntry], err error) {
	filter := store.AuditFilter{RedriveID: f.RedriveID, Action: f.Action}
	if f.DeliveryID != "" {
		if filter.DeliveryID, err = parseID("delivery_id", f.DeliveryID); err != nil {
			return client.List[client.AuditEntry]{}, err
		}
	}
	found, err := store.Read(ctx, r.store, func(v *store.View) (store.Listing[store.AuditEntry], error) {
		return v.AuditTrail(filter, store.Page(page))
	})
	return showList(found, showAuditEntry), err
}

func filterOf(queue string, s client.Selector) (f store.Filter, err error) {
	f = store.Filter{
		Queue: queue, EventID: s.EventID, Entity: s.Entity, Class: s.Class, MaybeSent: s.MaybeSent,
		FinishedAfter: s.DeadAfter.Std(), FinishedBefore: s.DeadBefore.Std(),
	}
	if s.DeliveryIDs != nil {
		f.IDs = make([]delivery.ID, len(s.DeliveryIDs))
	}
	for i := 0; i < len(f.IDs) && err == nil; i++ {
		f.IDs[i], err = parseID(fmt.Sprintf("delivery_ids[%d]", i), s.DeliveryIDs[i])
	}
	return f, err
}

func parseID(field, given string) (delivery.ID, error) {
	id, ok := delivery.ParseID(given)
	if !ok {
		return 0, refuse.Invalid(field, "is not a delivery id, which looks like %s", delivery.ID(42))
	}
	return id, nil
}
