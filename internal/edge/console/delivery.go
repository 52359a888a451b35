package console

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/recovery"
	"github.com/reknock/reknock/internal/base/clean"
	"github.com/reknock/reknock/internal/rules/delivery"
)

type deliveriesQuery struct {
	client.DeliveryFilter
	Paging
}

type deliveriesView struct {
	listing[client.Delivery]
	States []delivery.State
}

func (c *console) deliveriesPage(v *visit, in deliveriesQuery) (page, error) {
	list, err := c.Recovery.Deliveries(v.ctx, v.who, in.DeliveryFilter, in.page())
	return page{template: "deliveries", Title: "Deliveries", Section: "/deliveries", Data: deliveriesView{listed(v, list), delivery.States}}, err
}

type deliveryView struct {
	client.DeliveryRecord
	Buttons  []button
	Timeline timeline
	Audit    excerpt[client.AuditEntry]

	PayloadButtons   []button
	Payload, Headers string // once they are revealed
	Correction       *form  // filled in with the payload
}

func (c *console) deliveryPage(v *visit, _ none) (page, error) { return c.showDelivery(v, nil) }

// showDelivery masks the payload, unless it is given one that has been revealed.
func (c *console) showDelivery(v *visit, revealed *recovery.Revealed) (page, error) {
	d, err := c.Recovery.Delivery(v.ctx, v.who, v.name)
	if err != nil {
		return page{}, err
	}
	may, mayErr := c.Recovery.Allowed(v.ctx, v.who, d.ID)
	audit, auditErr := c.auditOf(v, "delivery_id", d.ID)
	view := deliveryView{
		DeliveryRecord: d, Buttons: c.deliveryButtons(v, d.Delivery, may), Timeline: newTimeline(c.clock.now(), d), Audit: audit,
		PayloadButtons: c.buttons(v, d.ID, offer{"delivery/payload", !d.Erased}, offer{"delivery/correct", may.Correct}),
	}
	p := page{template: "delivery", Title: "Delivery " + d.ID, Section: "/deliveries", Refresh: steady, Data: &view}
	if revealed != nil {
		p.Refresh, err = 0, c.unmask(v, &view, revealed)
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

func (c *console) unmask(v *visit, view *deliveryView, revealed *recovery.Revealed) error {
	view.Payload, view.Headers = forReading(revealed.Payload), forReading([]byte(revealed.Headers))
	if !slices.ContainsFunc(view.PayloadButtons, func(b button) bool { return b.Route == "delivery/correct" }) {
		return nil
	}
	f, err := c.actions["delivery/correct"].form(v)
	f.Values.Set("payload", string(revealed.Payload))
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
