package api

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/strict"
)

// eventList is client.Batch, with events that are read or that have yet to be.
type eventList[Event any] struct {
	Events []Event `json:"events" maxItems:"1000"`
}

func eventsIn[Event any](body []byte) ([]Event, error) {
	list, err := strict.Decode[eventList[Event]](body)
	return list.Events, err
}

var eventReader = batchReader[client.Event]{eventsIn[client.Event], eventsIn[json.RawMessage], strict.Decode[client.Event]}

func (a *api) eventRoutes() {
	post(a, route{
		path:    "event/publish",
		scope:   client.ScopePublish,
		summary: "Publish an event",
		detail: "Makes one delivery for each subscriber, all or none, and answers once they are on disk. The same id " +
			"again answers as a duplicate, with the state of each delivery, or as event_conflict if its payload, topic, queues, tenant, run_at or delay differ.",
		example: `{"id":"shipment:42:v3","topic":"shipment.updated","entity":"shipment:42","tenant":"acme","payload":{"status":"shipped"}}`,
	}, func(ctx context.Context, c call, in client.Event) (client.Published, error) {
		return a.Publisher.Publish(ctx, c.Who, c.traced(in)[0])
	})

	add(a, http.MethodPost, route{
		path:       "event/publish-batch",
		scope:      client.ScopePublish,
		summary:    "Publish up to 1,000 events",
		detail:     "Each is accepted or refused by itself. The items of the answer are in the order of the events.",
		example:    `{"events":[{"topic":"shipment.updated","payload":{"n":43}},{"queues":["sms"],"payload":{"n":44}}]}`,
		documented: client.Batch{},
	}, eventReader.read, func(ctx context.Context, c call, in batch[client.Event]) (none client.Results[client.PublishResult], _ error) {
		c.Who.Owe(max(len(in.items)-1, 0))
		results, err := a.Publisher.PublishBatch(ctx, c.Who, c.traced(in.items...))
		if err != nil {
			return none, err
		}
		return withRefusals(results, in.refused, func(e *client.Error) client.PublishResult { return client.PublishResult{Error: e} }), nil
	})

	get(a, route{
		path:    "event/get",
		scope:   client.ScopeRead,
		summary: "Get an event",
		detail:  "With where each of its deliveries stands, and without its payload.",
		example: "id=shipment:42:v3",
	}, func(ctx context.Context, c call, in client.EventQuery) (client.EventRecord, error) {
		return a.Recovery.Event(ctx, c.Who, in.ID)
	})
}

// followUpRoutes are what a publisher may do with its own events, and an operator with those of its queues.
func (a *api) followUpRoutes() {
	const publisherToo = " A token that could have published the event needs only the scope publish."
	post(a, route{
		path:      "event/cancel",
		scope:     client.ScopeOperate,
		publisher: true,
		summary:   "Cancel the deliveries of an event or an entity",
		detail:    "Both the live and the dead, so that no redrive sends them later. A worker hears of it at its next heartbeat." + publisherToo,
		example:   `{"id":"shipment:42:v3","reason":"it was published by mistake"}`,
	}, func(ctx context.Context, c call, in client.CancelEventRequest) (client.CancelledEvent, error) {
		return a.Recovery.CancelEvents(ctx, c.Who, in)
	})

	post(a, route{
		path:      "event/reschedule",
		scope:     client.ScopeOperate,
		publisher: true,
		summary:   "Move an event to another time",
		detail:    "It moves the deliveries that are waiting or paused, and is refused if there are none." + publisherToo,
		example:   `{"id":"reminder:7","delay":"2h"}`,
	}, func(ctx context.Context, c call, in client.RescheduleRequest) (client.Rescheduled, error) {
		return a.Recovery.Reschedule(ctx, c.Who, in)
	})

	get(a, route{
		path:      "delivery/result/{id}",
		scope:     client.ScopeReveal,
		publisher: true,
		summary:   "Wait for the result of a delivery",
		detail:    "A long poll: it answers once the delivery has ended or died, or wait is over. With the scope reveal, reading a result is audited." + publisherToo,
		name:      "dlv_2",
		example:   "wait=5s",
	}, func(ctx context.Context, c call, in client.ResultQuery) (client.DeliveryResult, error) {
		return a.Recovery.Result(ctx, c.Who, c.name, in)
	})
}

// traced gives the request's trace context to the events that have none.
func (c call) traced(events ...client.Event) []client.Event {
	parent, state := c.Trace().Parts()
	for i := range events {
		if e := &events[i]; e.Traceparent == "" {
			e.Traceparent, e.Tracestate = parent, state
		}
	}
	return events
}
