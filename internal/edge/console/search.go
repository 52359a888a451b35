package console

import (
	"context"
	"slices"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/base/clean"
)

type searchQuery struct {
	Text string `json:"q,omitzero"`
}

// search tries the text as each kind of name in turn. An id may begin or end with a space, but more often that was pasted with it.
func (c *console) search(v *visit, in searchQuery) (page, error) {
	finders := []finder{
		c.findEvent, c.findDelivery, c.findByKey, c.findByEntity, named("/queues", c.Catalog.Get), named("/schedules", c.Scheduler.Get),
		named("/providers", c.Catalog.Provider), named("/redrives", c.Recovery.Redrive), c.findErrorGroup, c.findTenant,
	}
	for _, text := range slices.Compact([]string{in.Text, clean.Trim(in.Text)}) {
		for i := 0; i < len(finders) && text != ""; i++ {
			address, err := finders[i](v, text)
			if slices.Contains([]client.Code{client.CodeNotFound, client.CodeForbidden, client.CodeInvalid}, client.CodeOf(err)) {
				continue
			} else if address != "" || err != nil {
				return redirect(address, ""), err
			}
		}
	}
	return page{template: "search", Title: "Search", Data: clean.Trim(in.Text)}, nil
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
	id, err := c.Recovery.LatestAbout(v.ctx, v.who, entity)
	if id == "" {
		return "", err
	}
	return eventLink(id), err
}

func named[T any](section string, get func(context.Context, auth.Caller, string) (T, error)) finder {
	return func(v *visit, name string) (string, error) {
		_, err := get(v.ctx, v.who, name)
		return under(section)(name), err
	}
}

func (c *console) findErrorGroup(v *visit, id string) (string, error) {
	list, err := c.Recovery.DLQ(v.ctx, v.who, "", client.Selector{ErrorGroup: id}, client.DeadOrder{}, client.Page{Limit: 1})
	if len(list.Items) == 0 {
		return "", err
	}
	return link("/dlq", "error_group", id), err
}

func (c *console) findTenant(v *visit, name string) (string, error) {
	list, err := c.Recovery.Deliveries(v.ctx, v.who, client.DeliveryFilter{Tenant: name}, client.Page{Limit: 1})
	if len(list.Items) == 0 {
		return "", err
	}
	return link("/deliveries", "tenant", name), err
}
