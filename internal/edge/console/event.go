package console

import (
	"cmp"
	"slices"
	"strings"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/rules/delivery"
)

// sideBySide is how many of an event's deliveries its page shows.
const sideBySide = 12

func eventLink(id string) string { return link("/event", "id", id) }

type searchQuery struct {
	Text string `json:"q,omitzero"`
}

// search tries the text as each kind of name in turn. An id may begin or end with a space, but more often that was pasted with it.
func (c *console) search(v *visit, in searchQuery) (page, error) {
	for _, text := range slices.Compact([]string{in.Text, strings.TrimSpace(in.Text)}) {
		for _, find := range []finder{c.findEvent, c.findDelivery, c.findByKey, c.findByEntity, c.findQueue} {
			if text == "" {
				break
			}
			address, err := find(v, text)
			if code := client.CodeOf(err); code == client.CodeNotFound || code == client.CodeForbidden {
				continue
			} else if address != "" || err != nil {
				return redirect(address, ""), err
			}
		}
	}
	return page{template: "search", Title: "Search", Data: strings.TrimSpace(in.Text)}, nil
}

// finder returns the address of what a text names, or "".
type finder func(v *visit, text string) (string, error)

func (c *console) findEvent(v *visit, id string) (string, error) {
	_, err := c.Recovery.Event(v.ctx, v.who, id)
	return eventLink(id), err
}

func (c *console) findDelivery(v *visit, id string) (string, error) {
	d, err := c.Recovery.Delivery(v.ctx, v.who, id)
	return link("/event", "id", d.EventID, "delivery", d.ID), err
}

func (c *console) findByKey(v *visit, key string) (string, error) {
	list, err := c.Recovery.Deliveries(v.ctx, v.who, client.DeliveryFilter{Key: key}, client.Page{Limit: 1})
	if len(list.Items) == 0 {
		return "", err
	}
	return link("/event", "id", list.Items[0].EventID, "delivery", list.Items[0].ID), err
}

// findByEntity finds the newest event, whose page leads to the others.
func (c *console) findByEntity(v *visit, entity string) (string, error) {
	list, err := c.Recovery.Deliveries(v.ctx, v.who, client.DeliveryFilter{Entity: entity}, client.Page{Limit: 1})
	if len(list.Items) == 0 {
		return "", err
	}
	return eventLink(list.Items[0].EventID), err
}

func (c *console) findQueue(v *visit, name string) (string, error) {
	_, err := c.Catalog.Get(v.ctx, v.who, name)
	return under("/queues")(name), err
}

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
	live := slices.ContainsFunc(e.Deliveries, func(d client.Delivery) bool { return delivery.State(d.State).Live() })
	view.Buttons, view.Timeline = c.buttons(v, e.ID, offer{"event/cancel", live}), newTimeline(c.clock.now(), view.Shown...)
	return page{template: "event", Title: "Event " + e.ID, Section: "/deliveries", Refresh: steady, Data: view}, err
}

// mostTelling cuts a wide fan-out to the one that was sought, the dead, the live and then the rest.
func mostTelling(all []client.Delivery, sought string) []client.Delivery {
	if len(all) <= sideBySide {
		return all
	}
	rank := func(d client.Delivery) int {
		return slices.Index([]bool{d.ID == sought, d.State == client.StateDead, delivery.State(d.State).Live(), d.State != client.StateDelivered, true}, true)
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
	return excerptOf(events, link("/deliveries", "entity", entity)), err
}
