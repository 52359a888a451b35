package console

import (
	"cmp"
	"fmt"
	"net/url"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/recovery"
	"github.com/reknock/reknock/internal/base/phrase"
	"github.com/reknock/reknock/internal/base/strict"
)

var deliveryLink = under("/deliveries")

func (c *console) deliveryActions() []*action {
	return []*action{
		{route: "delivery/pause", label: "Pause", home: deliveryLink, prepare: c.describe, run: acting(c, recovery.Pause, "paused")},
		{route: "delivery/resume", label: "Resume", primary: true, home: deliveryLink, prepare: c.describe, run: acting(c, recovery.Resume, "resumed")},
		{route: "delivery/cancel", label: "Cancel delivery", grave: true, home: deliveryLink, prepare: c.describe, run: acting(c, recovery.Cancel, "cancelled")},
		{route: "delivery/resolve", label: "Resolve", home: deliveryLink, prepare: c.describe, run: acting(c, recovery.Resolve, "resolved")},
		{route: "delivery/replay", label: "Replay", primary: true, home: deliveryLink, prepare: c.describe, run: acting(c, recovery.Replay, "replayed")},
		{route: "delivery/correct", label: "Correct", home: deliveryLink, prepare: c.describe, run: c.correct},
		{
			route: "delivery/payload", label: "Reveal", home: deliveryLink, prepare: c.describe, run: taking(c.reveal),
			detail: "The audit trail records that you have seen it.",
		},
		{
			route: "delivery/result", label: "Reveal result", home: deliveryLink, prepare: c.describe, run: taking(c.revealResult),
			title: "Reveal the result of a delivery", detail: "The audit trail records that you have seen it.",
		},
	}
}

// describe names the delivery in a form, and warns of what the action could repeat.
func (c *console) describe(v *visit, f *form) error {
	d, err := c.Recovery.Delivery(v.ctx, v.who, v.name)
	if err != nil {
		return err
	}
	f.Subject = fmt.Sprintf("%s of event %s in queue %s", d.ID, d.EventID, d.Queue)
	f.Shown, f.now = d.Revision, c.standing(d)
	allowed, err := c.Recovery.Allowed(v.ctx, v.who, v.name)
	f.Forcible = f.Route == "delivery/replay" && allowed.ForcedReplay || f.Route == "delivery/correct" && d.MaybeSent
	if f.Route == "delivery/replay" || f.Route == "delivery/resume" {
		f.Warnings = risksOfSending(d.Delivery, f.Forcible, c.clock.now())
	}
	return err
}

func (c *console) standing(d client.DeliveryRecord) string {
	text := fmt.Sprintf("Delivery %s is %s.", d.ID, phrase.State(d.Delivery))
	if d.LastChange != nil {
		s := phrase.LastChange(d.LastChange)
		text += " " + s.Before + relative(s.At.Std().Sub(c.clock.now())) + s.After
	}
	return text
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

func acting[In any](c *console, of func(In) recovery.Action, done string) func(*visit, url.Values) (page, error) {
	return taking(func(v *visit, in In) (page, error) {
		d, err := c.Recovery.Act(v.ctx, v.who, v.name, of(in).If(v.shown))
		return redirect(deliveryLink(v.name), actedNotice(d, done)), err
	})
}

// actedNotice says what was done, and not how things stand: a worker may have changed that before the next page is made.
func actedNotice(d recovery.Acted, done string) string {
	switch {
	case d.State == client.StateLeased && d.Noted != "":
		return fmt.Sprintf("Delivery %s was running, so it is to be %s unless that attempt is acked.", d.ID, d.Noted)
	case !d.Changed:
		return fmt.Sprintf("Nothing has changed: delivery %s was %s already.", d.ID, phrase.State(d.Delivery))
	}
	return fmt.Sprintf("Delivery %s was %s.", d.ID, done)
}

// correct reads the payload apart from the other fields, which keeps its bytes as they were typed.
func (c *console) correct(v *visit, fields url.Values) (page, error) {
	payload, err := strict.Payload(fields.Get("payload"))
	if err != nil {
		return page{}, err
	}
	return taking(func(v *visit, in client.Correction) (page, error) {
		in.Payload = payload
		d, err := c.Recovery.Act(v.ctx, v.who, v.name, recovery.Correct(in).If(v.shown))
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
	return c.showDelivery(v, func(view *deliveryView) error { return c.unmaskPayload(v, view, revealed) })
}

func (c *console) revealResult(v *visit, in client.Action) (page, error) {
	r, err := c.Recovery.Result(v.ctx, v.who, v.name, client.ResultQuery{RevealQuery: client.RevealQuery(in)})
	if err != nil {
		return page{}, err
	}
	return c.showDelivery(v, func(view *deliveryView) error {
		view.Result = cmp.Or(r.ResultError, forReading(r.Result))
		return nil
	})
}
