package recovery

import (
	"cmp"

	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/rules/redrive"
	"github.com/reknock/reknock/internal/store"
)

// Whatever a caller names by its id is loaded here, so that no call can forget to ask whose it is.

func loadDelivery(v *store.View, who auth.Caller, given string) (*store.Delivery, error) {
	id, ok := delivery.ParseID(given)
	found, err := v.Deliveries(id)
	if !ok || found[id] == nil {
		return nil, cmp.Or(err, refuse.NotFound("delivery", given, "event/get lists the deliveries of an event"))
	}
	return found[id], cmp.Or(err, who.NeedsQueue(found[id].Queue))
}

// loadEvent leaves out the deliveries that are not the caller's, and refuses an event that has no others.
func loadEvent(v *store.View, who auth.Caller, id string) (e *store.Event, own []*store.Delivery, err error) {
	if e, err = v.Event(id); e == nil || err != nil {
		return nil, nil, cmp.Or(err, refuse.NotFound("event", id, "check the id: a publish that was refused leaves no record"))
	}
	var ids []delivery.ID
	for _, branch := range e.FanOut {
		if who.Reaches(branch.Queue) {
			ids = append(ids, branch.ID)
		}
	}
	if len(ids) == 0 {
		return e, nil, who.NeedsQueue("")
	}
	found, err := v.Deliveries(ids...)
	for _, id := range ids {
		if d := found[id]; d != nil {
			own = append(own, d)
		}
	}
	return e, own, err
}

func loadRedrive(v *store.View, who auth.Caller, id string) (*store.Redrive, redrive.Tally, error) {
	r, err := v.Redrive(id)
	if r == nil {
		return nil, redrive.Tally{}, cmp.Or(err, refuse.NotFound("redrive", id, "redrive/list shows those that there are"))
	}
	tallies, err := v.Tallies(*r)
	return r, tallies[0], cmp.Or(err, who.NeedsQueue(r.Queue))
}
