package recovery

import (
	"cmp"
	"slices"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/rules/redrive"
	"github.com/reknock/reknock/internal/rules/topic"
	"github.com/reknock/reknock/internal/store"
)

// Whatever a caller names by its id is loaded here, so that no call can forget to ask whose it is. What is another tenant's seems not to exist.

func loadDelivery(v *store.View, who auth.Caller, id string) (*store.Delivery, error) {
	found, err := findDeliveries(v, id)
	if err != nil {
		return nil, err
	}
	return found.of(who, id)
}

// loadForResult is loadDelivery for one who may reveal it, or could have published it.
func loadForResult(v *store.View, who auth.Caller, id string) (*store.Delivery, error) {
	d, who, err := tenantsDelivery(v, who, id)
	if err != nil || who.Has(client.ScopeReveal) && who.Reaches(d.Queue) {
		return d, err
	}
	e, err := v.Event(d.EventID)
	if e == nil || !couldHavePublished(who, e) || !who.CouldPlace(d) {
		return nil, cmp.Or(err, notTheirs(who, client.ScopeReveal))
	}
	return d, nil
}

// tenantsDelivery also returns the caller for a call about that tenant.
func tenantsDelivery(v *store.View, who auth.Caller, given string) (*store.Delivery, auth.Caller, error) {
	found, err := findDeliveries(v, given)
	if err != nil {
		return nil, who, err
	}
	return found.ofTenant(who, given)
}

// loaded is deliveries that have yet to be held against a caller.
type loaded map[delivery.ID]*store.Delivery

func findDeliveries(v *store.View, given ...string) (loaded, error) {
	ids := make([]delivery.ID, len(given))
	for i := range given {
		ids[i], _ = delivery.ParseID(given[i]) // ofTenant refuses what is none
	}
	return v.Deliveries(ids...)
}

func (l loaded) ofTenant(who auth.Caller, given string) (*store.Delivery, auth.Caller, error) {
	id, ok := delivery.ParseID(given)
	who, reaches := who.For(cmp.Or(l[id], &store.Delivery{}).Tenant)
	if !ok || l[id] == nil || !reaches {
		return nil, who, refuse.NotFound("delivery", given, "event/get lists the deliveries of an event")
	}
	return l[id], who, nil
}

// of is loadDelivery for one of many.
func (l loaded) of(who auth.Caller, given string) (*store.Delivery, error) {
	d, who, err := l.ofTenant(who, given)
	if err != nil {
		return nil, err
	}
	return d, who.NeedsQueue(d.Queue)
}

// tenantsEvent also returns the caller for a call about that tenant.
func tenantsEvent(v *store.View, who auth.Caller, id string) (*store.Event, auth.Caller, error) {
	e, err := v.Event(id)
	who, reaches := who.For(cmp.Or(e, &store.Event{}).Tenant)
	if e == nil || !reaches || err != nil {
		return nil, who, cmp.Or(err, refuse.NotFound("event", id, "check the id: a publish that was refused leaves no record"))
	}
	return e, who, nil
}

// loadEvent leaves out the deliveries that are not the caller's, and refuses an event that has no others.
func loadEvent(v *store.View, who auth.Caller, id string) (*store.Event, []*store.Delivery, error) {
	e, who, err := tenantsEvent(v, who, id)
	if err != nil {
		return nil, nil, err
	}
	ids := inReach(who, e)
	if len(ids) == 0 {
		return e, nil, who.NeedsQueue("")
	}
	own, err := inOrder(v, ids)
	return e, own, err
}

// loadToChange returns an event with its deliveriesToChange, and refuses a caller who has no say in it.
func loadToChange(v *store.View, who auth.Caller, id string) (*store.Event, []*store.Delivery, error) {
	e, who, err := tenantsEvent(v, who, id)
	if err != nil {
		return nil, nil, err
	}
	deliveries, err := deliveriesToChange(v, who, e)
	operates := who.Has(client.ScopeOperate) && (len(inReach(who, e)) > 0 || who.Reaches(""))
	unrouted := len(e.FanOut) == 0 && couldHavePublished(who, e)
	if len(deliveries) == 0 && !operates && !unrouted {
		err = cmp.Or(err, notTheirs(who, client.ScopeOperate))
	}
	return e, deliveries, err
}

// deliveriesToChange returns those that the caller has a say in: as an operator of their queues, or as one who could have published them.
func deliveriesToChange(v *store.View, who auth.Caller, events ...*store.Event) ([]*store.Delivery, error) {
	var ids []delivery.ID
	operated := map[delivery.ID]bool{}
	for _, e := range events {
		who, _ := who.For(e.Tenant)
		var reached []delivery.ID
		if who.Has(client.ScopeOperate) {
			reached = inReach(who, e)
		}
		for _, id := range reached {
			operated[id] = true
		}
		if couldHavePublished(who, e) {
			reached = e.DeliveryIDs()
		}
		ids = append(ids, reached...)
	}
	found, err := inOrder(v, ids)
	return slices.DeleteFunc(found, func(d *store.Delivery) bool { return !operated[d.ID] && !who.CouldPlace(d) }), err
}

func couldHavePublished(who auth.Caller, e *store.Event) bool {
	return who.Has(client.ScopePublish) && !topic.Own(e.Topic) && who.CouldRoute(e)
}

func notTheirs(who auth.Caller, scope client.Scope) error {
	return refuse.With(client.CodeForbidden, "token %s could not have published this event, and does not have the scope %s for its queues", who.Name, scope)
}

func inReach(who auth.Caller, e *store.Event) (ids []delivery.ID) {
	for _, branch := range e.FanOut {
		if who.Reaches(branch.Queue) {
			ids = append(ids, branch.ID)
		}
	}
	return ids
}

// inOrder returns those of ids that are still kept.
func inOrder(v *store.View, ids []delivery.ID) (deliveries []*store.Delivery, _ error) {
	found, err := v.Deliveries(ids...)
	for _, id := range ids {
		if d := found[id]; d != nil {
			deliveries = append(deliveries, d)
		}
	}
	return deliveries, err
}

func loadRedrive(v *store.View, who auth.Caller, id string) (*store.Redrive, redrive.Tally, error) {
	r, err := v.Redrive(id)
	who, reaches := who.For(cmp.Or(r, &store.Redrive{}).Tenant)
	if r == nil || !reaches || who.Customer() && r.Actor != who.Name {
		return nil, redrive.Tally{}, cmp.Or(err, refuse.NotFound("redrive", id, "redrive/list shows those that there are"))
	}
	tallies, err := v.Tallies(*r)
	return r, tallies[0], cmp.Or(err, needsRedrive(who, r))
}

// needsRedrive refuses a caller who does not reach each of its queues. One that has found nothing is only its actor's.
func needsRedrive(who auth.Caller, r *store.Redrive) error {
	if len(r.Queues()) == 0 && r.Actor != who.Name {
		return who.NeedsQueue("")
	}
	return who.NeedsQueues(r.Queues())
}
