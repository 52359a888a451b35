package console

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/rules/topic"
)

func (c *console) eventActions() []*action {
	return []*action{
		{
			route: "event/reschedule", label: "Reschedule", home: eventLink, prepare: c.describeMove, run: taking(c.reschedule),
			detail: "Those that are running or have ended stay as they are.",
		},
		{
			route: "event/cancel", label: "Cancel event", grave: true, home: eventLink, prepare: c.describeCancel, run: taking(c.cancelEvent),
			title: "Cancel the deliveries of an event", detail: cancelDetail,
		},
		{
			route: "entity/cancel", api: "event/cancel", label: "Cancel all", grave: true, home: entityLink, prepare: c.describeEntity, run: taking(c.cancelEntity),
			title: "Cancel all events about an entity", detail: cancelDetail,
		},
	}
}

const cancelDetail = "No redrive sends them later. A worker hears of it at its next heartbeat."

func entityLink(entity string) string { return link("/deliveries", "entity", entity) }

func movable(d client.Delivery) bool   { return delivery.State(d.State).Queued() }
func unsettled(d client.Delivery) bool { return !delivery.State(d.State).Settled() }

// describeEvent names the queues in which an action would change work.
func (c *console) describeEvent(v *visit, f *form, concerned func(client.Delivery) bool, those string) error {
	e, err := c.Recovery.Event(v.ctx, v.who, v.name)
	queues := f.showDeliveries(e.Deliveries, concerned, those, " of event "+v.name)
	if len(queues) > 0 && len(queues) <= sideBySide {
		f.Subject += ", in " + strings.Join(queues, ", ")
	}
	return err
}

func (c *console) describeCancel(v *visit, f *form) error {
	return c.describeEvent(v, f, unsettled, "live or dead")
}

// describeMove also shows the last move, so that one by a colleague or by the publisher is not undone unawares.
func (c *console) describeMove(v *visit, f *form) error {
	if err := c.describeEvent(v, f, movable, "waiting or paused"); err != nil {
		return err
	}
	moves, err := c.Recovery.Audit(v.ctx, v.who, client.AuditFilter{EventID: v.name, Action: "reschedule"}, client.Page{Limit: 1})
	for _, last := range moves.Items {
		f.Warnings = append(f.Warnings, "It was last moved by "+last.Actor+", "+last.Detail+".")
		f.Shown, f.now = f.Shown+last.Detail, f.now+" "+f.Warnings[0]
	}
	return err
}

func (c *console) describeEntity(v *visit, f *form) error {
	list, err := c.Recovery.Deliveries(v.ctx, v.who, client.DeliveryFilter{Entity: v.name}, client.Page{Limit: limit.Batch})
	f.showDeliveries(list.Items, func(d client.Delivery) bool { return unsettled(d) && !topic.Own(d.Topic) }, "live or dead", " about "+v.name)
	if list.NextCursor != "" {
		f.Warnings = append(f.Warnings, "That counts only its newest deliveries. Older ones that are live or dead are cancelled too.")
	}
	return err
}

// showDeliveries has a form be about those that are concerned, and returns their queues.
func (f *form) showDeliveries(all []client.Delivery, concerned func(client.Delivery) bool, those, whose string) (queues []string) {
	ids := sha256.New()
	for _, d := range all {
		if concerned(d) {
			queues = append(queues, d.Queue)
			fmt.Fprintln(ids, d.ID)
		}
	}
	f.Subject = plural(len(queues), those+" delivery", those+" deliveries") + whose
	f.Shown, f.now = hex.EncodeToString(ids.Sum(nil)), "It now concerns "+f.Subject+"."
	return queues
}

// move is the form of a reschedule.
type move struct {
	RunAt    client.Time      `json:"run_at,omitzero" format:"date-time"`
	Delay    *client.Duration `json:"delay,omitzero"`
	Deadline client.Time      `json:"deadline,omitzero" format:"date-time"`
	client.Action
}

func (c *console) reschedule(v *visit, in move) (page, error) {
	result, err := c.Recovery.Reschedule(v.ctx, v.who, client.RescheduleRequest{ID: v.name, RunAt: in.RunAt, Delay: in.Delay, Deadline: in.Deadline, Reason: in.Reason})
	return redirect(eventLink(v.name), plural(result.Rescheduled, "delivery is", "deliveries are")+" rescheduled."), err
}

func (c *console) cancelEvent(v *visit, in client.Action) (page, error) {
	return c.cancel(v, client.CancelEventRequest{ID: v.name, Action: in}, eventLink(v.name))
}

func (c *console) cancelEntity(v *visit, in client.Action) (page, error) {
	return c.cancel(v, client.CancelEventRequest{Entity: v.name, Action: in}, entityLink(v.name))
}

func (c *console) cancel(v *visit, request client.CancelEventRequest, next string) (page, error) {
	result, err := c.Recovery.CancelEvents(v.ctx, v.who, request)
	if err == nil && result == (client.CancelledEvent{}) {
		err = refuse.With(client.CodeNotFound, "there is nothing live or dead to cancel")
	}
	notice := plural(result.Cancelled, "delivery is", "deliveries are") + " cancelled."
	if result.Noted > 0 {
		notice += " " + plural(result.Noted, "is", "are") + " running, and will be cancelled unless acked."
	}
	return redirect(next, notice), err
}
