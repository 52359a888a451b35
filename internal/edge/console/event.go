package console

import (
	"cmp"
	"slices"

	"github.com/reknock/reknock/client"
)

// sideBySide is how many of an event's deliveries its page shows.
const sideBySide = 12

func eventLink(id string) string { return link("/event", "id", id) }

type eventQuery struct {
	client.EventQuery
	Delivery string `json:"delivery,omitzero"` // the one that was searched for
}

type eventView struct {
	client.EventRecord
	Shown    []client.DeliveryRecord
	Sought   string
	Buttons  []button
	Timeline timeline
	Related  excerpt[relatedEvent]
}

// relatedEvent is one about the same entity.
type relatedEvent struct {
	ID         string
	Deliveries []client.Delivery
}

func (c *console) eventPage(v *visit, in eventQuery) (page, error) {
	e, err := c.Recovery.Event(v.ctx, v.who, in.ID)
	view := eventView{EventRecord: e, Sought: in.Delivery}
	for _, d := range mostTelling(e.Deliveries, in.Delivery) {
		record, recordErr := c.Recovery.Delivery(v.ctx, v.who, d.ID)
		if client.CodeOf(recordErr) != client.CodeNotFound { // retention may have just taken it
			view.Shown, err = append(view.Shown, record), cmp.Or(err, recordErr)
		}
	}
	if err == nil && e.Entity != "" {
		view.Related, err = c.related(v, e.Entity)
	}
	view.Buttons = c.buttons(v, e.ID,
		offer{"event/reschedule", slices.ContainsFunc(e.Deliveries, movable)}, offer{"event/cancel", slices.ContainsFunc(e.Deliveries, unsettled)})
	view.Timeline = newTimeline(c.clock.now(), view.Shown...)
	return page{template: "event", Title: "Event " + e.ID, Section: "/deliveries", Refresh: steady, Data: view}, err
}

// mostTelling cuts a wide fan-out to the one that was sought, the dead, the live and then the rest.
func mostTelling(all []client.Delivery, sought string) []client.Delivery {
	if len(all) <= sideBySide {
		return all
	}
	rank := func(d client.Delivery) int {
		return slices.Index([]bool{d.ID == sought, d.State == client.StateDead, d.State.Live(), d.State != client.StateDelivered, true}, true)
	}
	return slices.SortedStableFunc(slices.Values(all), func(a, b client.Delivery) int { return rank(a) - rank(b) })[:sideBySide]
}

func (c *console) related(v *visit, entity string) (excerpt[relatedEvent], error) {
	list, err := c.Recovery.Deliveries(v.ctx, v.who, client.DeliveryFilter{Entity: entity}, client.Page{Limit: rowsPerPage})
	events := client.List[relatedEvent]{NextCursor: list.NextCursor}
	for _, d := range list.Items {
		i := slices.IndexFunc(events.Items, func(e relatedEvent) bool { return e.ID == d.EventID })
		if i < 0 {
			i, events.Items = len(events.Items), append(events.Items, relatedEvent{ID: d.EventID})
		}
		events.Items[i].Deliveries = slices.Insert(events.Items[i].Deliveries, 0, d)
	}
	if list.NextCursor != "" && len(events.Items) > 1 { // the last may lack some of its deliveries
		events.Items = events.Items[:len(events.Items)-1]
	}
	return excerptOf(events, entityLink(entity)), err
}
