package console

import (
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/recovery"
	"github.com/reknock/reknock/internal/base/strict"
	"github.com/reknock/reknock/internal/rules/delivery"
)

var deliveryLink = under("/deliveries")

func (c *console) deliveryActions() []*action {
	return []*action{
		{route: "delivery/pause", label: "Pause", home: deliveryLink, prepare: c.describe, run: acting(c, recovery.Pause)},
		{route: "delivery/resume", label: "Resume", primary: true, home: deliveryLink, prepare: c.describe, run: acting(c, recovery.Resume)},
		{route: "delivery/cancel", label: "Cancel delivery", grave: true, home: deliveryLink, prepare: c.describe, run: acting(c, recovery.Cancel)},
		{route: "delivery/resolve", label: "Resolve", home: deliveryLink, prepare: c.describe, run: acting(c, recovery.Resolve)},
		{route: "delivery/replay", label: "Replay", primary: true, home: deliveryLink, prepare: c.describe, run: acting(c, recovery.Replay)},
		{route: "delivery/correct", label: "Correct", home: deliveryLink, prepare: c.describe, run: c.correct},
		{
			route: "delivery/payload", label: "Reveal", home: deliveryLink, prepare: c.describe, run: taking(c.reveal),
			detail: "The audit trail records that you have seen it.",
		},
		{route: "event/cancel", label: "Cancel event", grave: true, home: eventLink, prepare: c.describeEvent, run: taking(c.cancelEvent)},
	}
}

// describe names the delivery in a form, and warns of what the action could repeat.
func (c *console) describe(v *visit, f *form) error {
	d, err := c.Recovery.Delivery(v.ctx, v.who, v.name)
	if err != nil {
		return err
	}
	f.Subject = fmt.Sprintf("%s of event %s in queue %s", d.ID, d.EventID, d.Queue)
	allowed, err := c.Recovery.Allowed(v.ctx, v.who, v.name)
	f.Forcible = f.Route == "delivery/replay" && allowed.ForcedReplay || f.Route == "delivery/correct" && d.MaybeSent
	if f.Route == "delivery/replay" || f.Route == "delivery/resume" {
		f.Warnings = risksOfSending(d.Delivery, f.Forcible, c.clock.now())
	}
	return err
}

func risksOfSending(d client.Delivery, forced bool, now time.Time) (warnings []string) {
	late := !d.Deadline.IsZero() && !d.Deadline.Std().After(now)
	switch {
	case d.State == client.StateDelivered:
		warnings = append(warnings, "It has been delivered. It is sent again with the same key, which only a provider that honours keys will notice.")
	case d.MaybeSent:
		warnings = append(warnings, "It may have been sent already. Unless the provider honours keys, ask it about "+d.Key+" first.")
	}
	switch {
	case forced && late:
		warnings = append(warnings, "Its deadline has passed. To force it drops the deadline.")
	case forced && d.State == client.StateDead:
		warnings = append(warnings, "It has used all of the queue's max_redrives.")
	case forced && d.State != client.StateDelivered:
		warnings = append(warnings, "It has ended as "+string(d.State)+".")
	}
	return warnings
}

// describeEvent names the queues in which a cancel would end work.
func (c *console) describeEvent(v *visit, f *form) error {
	e, err := c.Recovery.Event(v.ctx, v.who, v.name)
	var queues []string
	for _, d := range e.Deliveries {
		if delivery.State(d.State).Live() {
			queues = append(queues, d.Queue)
		}
	}
	f.Subject = plural(len(queues), "live delivery", "live deliveries") + " of event " + v.name
	if len(queues) > 0 && len(queues) <= sideBySide {
		f.Subject += ", in " + strings.Join(queues, ", ")
	}
	return err
}

func acting[In any](c *console, of func(In) recovery.Action) func(*visit, url.Values) (page, error) {
	return taking(func(v *visit, in In) (page, error) {
		d, err := c.Recovery.Act(v.ctx, v.who, v.name, of(in))
		notice := fmt.Sprintf("Delivery %s is now %s.", d.ID, d.State)
		switch d.State {
		case client.StateLeased:
			notice = fmt.Sprintf("Noted. Delivery %s will be %s unless its running attempt is acked.", d.ID, d.Noted)
		case client.StatePending, client.StateRetrying:
			notice = fmt.Sprintf("Delivery %s is waiting for its next attempt.", d.ID)
		}
		return redirect(deliveryLink(v.name), notice), err
	})
}

// correct reads the payload apart from the other fields, which keeps its bytes as they were typed.
func (c *console) correct(v *visit, fields url.Values) (page, error) {
	payload, err := strict.Payload(fields.Get("payload"))
	if err != nil {
		return page{}, err
	}
	return taking(func(v *visit, in client.Correction) (page, error) {
		in.Payload = payload
		d, err := c.Recovery.Act(v.ctx, v.who, v.name, recovery.Correct(in))
		notice := "The payload is corrected."
		if d.State == client.StateDead {
			notice += " The delivery stays dead until it is replayed."
		}
		return redirect(deliveryLink(v.name), notice), err
	})(v, fields)
}

// reveal answers with the page itself. One that could be fetched again would show the payload without an audit entry.
func (c *console) reveal(v *visit, in client.Action) (page, error) {
	revealed, err := c.Recovery.Reveal(v.ctx, v.who, v.name, in.Reason)
	if err != nil {
		return page{}, err
	}
	return c.showDelivery(v, &revealed)
}

func (c *console) cancelEvent(v *visit, in client.Action) (page, error) {
	result, err := c.Recovery.CancelEvent(v.ctx, v.who, client.CancelEventRequest{ID: v.name, Action: in})
	notice := plural(result.Cancelled, "delivery is", "deliveries are") + " cancelled."
	if result.Noted > 0 {
		notice += " " + plural(result.Noted, "is", "are") + " running, and will be cancelled unless acked."
	}
	return redirect(eventLink(v.name), notice), err
}
