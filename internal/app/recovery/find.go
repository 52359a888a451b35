package recovery

import (
	"context"
	"slices"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/app/catalog"
	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/store"
)

// Event returns an event with each of its deliveries that is the caller's, by queue.
func (r *Recovery) Event(ctx context.Context, who auth.Caller, id string) (client.EventRecord, error) {
	return store.Read(ctx, r.store, func(v *store.View) (record client.EventRecord, err error) {
		e, deliveries, err := loadEvent(v, who, id)
		if err != nil {
			return record, err
		}
		record = client.EventRecord{ID: e.ID, Topic: e.Topic, Entity: e.Entity, PublishedAt: client.Time(e.PublishedAt)}
		for _, d := range deliveries {
			record.Deliveries = append(record.Deliveries, showDelivery(&d.Delivery, who))
		}
		return record, nil
	})
}

// Delivery returns a delivery with its history, and why it is where it is.
func (r *Recovery) Delivery(ctx context.Context, who auth.Caller, id string) (client.DeliveryRecord, error) {
	return store.Read(ctx, r.store, func(v *store.View) (record client.DeliveryRecord, err error) {
		d, err := loadDelivery(v, who, id)
		if err != nil {
			return record, err
		}
		if err := v.AddDetails(d); err != nil {
			return record, err
		}
		record = showRecord(&d.Delivery, who)
		if record.Why, err = why(v, d, who); err != nil {
			return record, err
		}
		last, err := v.LastChange(d.ID)
		if last != nil {
			record.LastChange = new(showAuditEntry(last))
		}
		return record, err
	})
}

// Deliveries returns a page of the deliveries that match, newest first. Those of
// a deleted queue are found too.
func (r *Recovery) Deliveries(
	ctx context.Context, who auth.Caller, f client.DeliveryFilter, page client.Page,
) (list client.List[client.Delivery], err error) {
	filter := store.Filter{State: delivery.State(f.State), EventID: f.EventID, Key: f.Key, Entity: f.Entity, Classes: classes(f.Class)}
	if filter.Queues, err = who.Narrow(f.Queue); err != nil {
		return list, err
	}
	found, err := store.Read(ctx, r.store, func(v *store.View) (store.Listing[store.Summary], error) {
		return v.Find(filter, store.Page(page))
	})
	return showSummaries(found, who), err
}

// DLQ returns a page of a queue's dead deliveries that match, the latest to die first.
func (r *Recovery) DLQ(
	ctx context.Context, who auth.Caller, queue string, s client.Selector, page client.Page,
) (list client.List[client.Delivery], err error) {
	filter, err := filterOf(queue, s)
	if err != nil {
		return list, err
	}
	found, err := store.Read(ctx, r.store, func(v *store.View) (store.Listing[store.Summary], error) {
		if _, err := catalog.In(v).QueueFor(who, queue); err != nil {
			return store.Listing[store.Summary]{}, err
		}
		return v.FindDead(filter, store.Page(page))
	})
	return showSummaries(found, who), err
}

// Groups sums up a queue's dead deliveries that match, by class. Counts change, so pages
// go by the name of the class, and only within a page does the largest come first.
func (r *Recovery) Groups(
	ctx context.Context, who auth.Caller, queue string, s client.Selector, page client.Page,
) (list client.List[client.Group], err error) {
	filter, err := filterOf(queue, s)
	if err != nil {
		return list, err
	}
	return store.Read(ctx, r.store, func(v *store.View) (list client.List[client.Group], err error) {
		if _, err := catalog.In(v).QueueFor(who, queue); err != nil {
			return list, err
		}
		found, err := v.DeadGroups(filter, store.Page(page))
		slices.SortStableFunc(found.Rows, func(a, b store.Group) int { return b.Count - a.Count })
		return showList(found, func(g *store.Group) client.Group { return showGroup(g, who, v.Now) }), err
	})
}

// Audit returns a page of the audit entries that match, newest first.
func (r *Recovery) Audit(
	ctx context.Context, who auth.Caller, f client.AuditFilter, page client.Page,
) (list client.List[client.AuditEntry], err error) {
	filter := store.AuditFilter{EventID: f.EventID, RedriveID: f.RedriveID, Schedule: f.Schedule, Actor: f.Actor, Action: f.Action}
	if filter.Queues, err = who.Narrow(f.Queue); err == nil && f.DeliveryID != "" {
		filter.DeliveryID, err = parseID("delivery_id", f.DeliveryID)
	}
	if err != nil {
		return list, err
	}
	found, err := store.Read(ctx, r.store, func(v *store.View) (store.Listing[store.AuditEntry], error) {
		return v.AuditTrail(filter, store.Page(page))
	})
	return showList(found, showAuditEntry), err
}
