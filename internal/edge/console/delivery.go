package console

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/recovery"
	"github.com/reknock/reknock/internal/base/clean"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/rules/delivery"
)

type deliveriesQuery struct {
	client.DeliveryFilter
	Paging
}

type deliveriesView struct {
	listing[client.Delivery]
	States  []delivery.State
	Buttons []button
}

func (c *console) deliveriesPage(v *visit, in deliveriesQuery) (page, error) {
	list, err := c.Recovery.Deliveries(v.ctx, v.who, in.DeliveryFilter, in.page())
	// The button takes all of the entity, so it is offered only where the page shows no less.
	wholeEntity := in.Entity != "" && in.DeliveryFilter == client.DeliveryFilter{Entity: in.Entity}
	buttons := c.buttons(v, in.Entity, offer{"entity/cancel", wholeEntity && slices.ContainsFunc(list.Items, unsettled)})
	return page{template: "deliveries", Title: "Deliveries", Section: "/deliveries", Data: deliveriesView{listed(v, list), delivery.States, buttons}}, err
}

type deliveryView struct {
	client.DeliveryRecord
	Buttons  []button
	Timeline timeline
	Audit    excerpt[client.AuditEntry]

	PayloadButtons, ResultButtons []button
	Payload, Headers, Result      string // once they are revealed
	Correction                    *form  // filled in with the payload
}

func (c *console) deliveryPage(v *visit, _ none) (page, error) { return c.showDelivery(v, nil) }

// showDelivery masks the payload and the result. unmask, if it is not nil, fills in what has been revealed.
func (c *console) showDelivery(v *visit, unmask func(*deliveryView) error) (page, error) {
	d, err := c.Recovery.Delivery(v.ctx, v.who, v.name)
	if err != nil {
		return page{}, err
	}
	may, mayErr := c.Recovery.Allowed(v.ctx, v.who, d.ID)
	audit, auditErr := c.auditOf(v, "delivery_id", d.ID)
	view := deliveryView{
		DeliveryRecord: d, Buttons: c.deliveryButtons(v, d.Delivery, may), Timeline: newTimeline(c.clock.now(), d), Audit: audit,
		PayloadButtons: c.buttons(v, d.ID, offer{"delivery/payload", !d.Erased}, offer{"delivery/correct", may.Correct}),
		ResultButtons:  c.buttons(v, d.ID, offer{"delivery/result", d.HasResult}),
	}
	p := page{template: "delivery", Title: "Delivery " + d.ID, Section: "/deliveries", Refresh: steady, Data: &view}
	if unmask != nil {
		p.Refresh, err = 0, unmask(&view)
	}
	return p, cmp.Or(mayErr, auditErr, err)
}

func (c *console) deliveryButtons(v *visit, d client.Delivery, may delivery.Allowed) []button {
	list := c.buttons(v, d.ID,
		offer{"delivery/resume", may.Resume}, offer{"delivery/replay", may.Replay || may.ForcedReplay}, offer{"delivery/pause", may.Pause},
		offer{"delivery/resolve", may.Resolve}, offer{"delivery/cancel", may.Cancel})
	if may.ForcedReplay && len(list) > 0 {
		list[0].Primary = false // it is there for the exception
	}
	for _, dismiss := range c.buttons(v, d.Queue, offer{"queue/dlq/dismiss", may.Dismiss}) {
		dismiss.URL = link("/"+dismiss.Route, "id", d.Queue, "delivery_ids", d.ID)
		list = append(list, dismiss)
	}
	return list
}

func (c *console) unmaskPayload(v *visit, view *deliveryView, revealed recovery.Revealed) error {
	view.Payload, view.Headers = forReading(revealed.Payload), forReading([]byte(revealed.Headers))
	if revealed.HeadersErr != nil {
		view.Headers = refuse.As(revealed.HeadersErr).Detail
	}
	if !slices.ContainsFunc(view.PayloadButtons, func(b button) bool { return b.Route == "delivery/correct" }) {
		return nil
	}
	f, err := c.actions["delivery/correct"].form(v)
	f.Values.Set("payload", string(revealed.Payload))
	f.Shown = revealed.Revision
	view.Correction = &f
	return err
}

// longestIndented bounds the white space that deep nesting can make.
const longestIndented = 16 << 10

// forReading indents a payload, and keeps its digits, escapes and order of keys.
func forReading(payload []byte) string {
	var indented bytes.Buffer
	if len(payload) <= longestIndented && json.Indent(&indented, payload, "", "  ") == nil && indented.Len() <= 16*longestIndented {
		payload = indented.Bytes()
	}
	return clean.JSON(string(payload))
}
