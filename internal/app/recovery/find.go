package recovery

import (
	"cmp"
	"context"
	"slices"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/rules/topic"
	"github.com/reknock/reknock/internal/store"
)

// Event returns an event with each of its deliveries that is the caller's, by queue.
func (r *Recovery) Event(ctx context.Context, who auth.Caller, id string) (client.EventRecord, error) {
	return store.Read(ctx, r.store, func(v *store.View) (record client.EventRecord, err error) {
		e, deliveries, err := loadEvent(v, who, id)
		if err != nil {
			return record, err
		}
		record = client.EventRecord{ID: e.ID, Topic: e.Topic, Entity: e.Entity, Tenant: e.Tenant, PublishedAt: client.Time(e.PublishedAt)}
		for _, d := range deliveries {
			record.Deliveries = append(record.Deliveries, showDelivery(&d.Delivery, e.Topic, who))
		}
		record.Removed = removed(e, deliveries, who)
		return record, nil
	})
}

// removed returns those of the caller's deliveries that retention has taken.
func removed(e *store.Event, kept []*store.Delivery, who auth.Caller) (gone []client.DeliveryRef) {
	who, _ = who.For(e.Tenant)
	for _, branch := range e.FanOut {
		if len(kept) > 0 && kept[0].ID == branch.ID {
			kept = kept[1:]
		} else if who.Reaches(branch.Queue) {
			gone = append(gone, client.DeliveryRef{ID: branch.ID.String(), Queue: branch.Queue})
		}
	}
	return gone
}

// Delivery returns a delivery with its history, and why it is where it is.
func (r *Recovery) Delivery(ctx context.Context, who auth.Caller, id string) (client.DeliveryRecord, error) {
	return store.Read(ctx, r.store, func(v *store.View) (record client.DeliveryRecord, err error) {
		d, err := loadDelivery(v, who, id)
		if err != nil {
			return record, err
		}
		topics, err := v.Topics(d)
		if err := cmp.Or(err, v.AddDetails(d)); err != nil {
			return record, err
		}
		record = showRecord(&d.Delivery, topics.Of(d), who)
		if record.Why, err = why(v, d, who); err != nil {
			return record, err
		}
		last, err := v.LastChange(d.ID)
		if last != nil && !who.Customer() { // an operator's reason is for colleagues, and may name other tenants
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
	if who, filter.Tenants, err = who.NarrowTenants(f.Tenant); err == nil {
		filter.Queues, err = who.Narrow(f.Queue)
	}
	if err != nil {
		return list, err
	}
	return store.Read(ctx, r.store, func(v *store.View) (none client.List[client.Delivery], _ error) {
		found, err := v.Find(filter, store.Page(page))
		if err != nil {
			return none, err
		}
		return showSummaries(v, found, who)
	})
}

// LatestAbout returns the id of an entity's latest event, or "". Reknock's own notices, which have the entity too, come last.
func (r *Recovery) LatestAbout(ctx context.Context, who auth.Caller, entity string) (string, error) {
	list, err := r.Deliveries(ctx, who, client.DeliveryFilter{Entity: entity}, client.Page{Limit: limit.Batch})
	if len(list.Items) > 0 {
		i := slices.IndexFunc(list.Items, func(d client.Delivery) bool { return !topic.Own(d.Topic) })
		return list.Items[max(i, 0)].EventID, err
	} else if err != nil || who.NeedsEverything() != nil { // an event without deliveries is no queue's
		return "", err
	}
	return store.Read(ctx, r.store, func(v *store.View) (string, error) { return v.LatestUnrouted(entity) })
}

// Audit returns a page of the audit entries that match, newest first.
func (r *Recovery) Audit(
	ctx context.Context, who auth.Caller, f client.AuditFilter, page client.Page,
) (list client.List[client.AuditEntry], err error) {
	filter := store.AuditFilter{EventID: f.EventID, RedriveID: f.RedriveID, Schedule: f.Schedule, Tenant: f.Tenant, Actor: f.Actor, Action: f.Action}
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
