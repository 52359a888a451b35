package api

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/strict"
	"github.com/reknock/reknock/internal/rules/delivery"
)

// eventBatch is client.Batch with its events still unread, so that one can fail alone.
type eventBatch struct {
	Events []json.RawMessage `json:"events" maxItems:"1000"`
}

func (a *api) eventRoutes() {
	post(a, route{
		path:    "event/publish",
		scope:   client.ScopePublish,
		summary: "Publish an event",
		detail: "Makes one delivery for each subscriber, all or none, and answers once they are on disk. The same id " +
			"again answers as a duplicate, with the state of each delivery, or as event_conflict if its payload, topic, queues, run_at or delay differ.",
		example: `{"id":"shipment:42:v3","topic":"shipment.updated","entity":"shipment:42","payload":{"status":"shipped"}}`,
	}, func(ctx context.Context, c call, in client.Event) (client.Published, error) {
		return a.Publisher.Publish(ctx, c.who, c.traced(in)[0])
	})

	post(a, route{
		path:       "event/publish-batch",
		scope:      client.ScopePublish,
		summary:    "Publish up to 1,000 events",
		detail:     "Each is accepted or refused by itself. The items of the answer are in the order of the events.",
		example:    `{"events":[{"topic":"shipment.updated","payload":{"n":43}},{"queues":["sms"],"payload":{"n":44}}]}`,
		documented: client.Batch{},
	}, func(ctx context.Context, c call, in eventBatch) (client.Results[client.PublishResult], error) {
		return eachItem(c, in.Events, strict.Decode[client.Event],
			func(events []client.Event) ([]client.PublishResult, error) {
				c.who.Owe(max(len(events)-1, 0))
				return a.Publisher.PublishBatch(ctx, c.who, c.traced(events...))
			},
			func(refusal *client.Error) client.PublishResult { return client.PublishResult{Error: refusal} })
	})

	get(a, route{
		path:    "event/get",
		scope:   client.ScopeRead,
		summary: "Get an event",
		detail:  "With where each of its deliveries stands, and without its payload.",
		example: "id=shipment:42:v3",
	}, func(ctx context.Context, c call, in client.EventQuery) (client.EventRecord, error) {
		return a.Recovery.Event(ctx, c.who, in.ID)
	})

	post(a, route{
		path:    "event/cancel",
		scope:   client.ScopeOperate,
		summary: "Cancel the deliveries of an event",
		detail:  "Both the live and the dead, so that no redrive sends the event later. The others stay as they are.",
		example: `{"id":"shipment:42:v3","reason":"it was published by mistake"}`,
	}, func(ctx context.Context, c call, in client.CancelEventRequest) (client.CancelledEvent, error) {
		return a.Recovery.CancelEvent(ctx, c.who, in)
	})
}

// traced gives the request's trace context to the events that have none. A header that
// cannot be read is ignored, as the standard asks: most likely the publisher did not write it.
func (c call) traced(events ...client.Event) []client.Event {
	parent, state := delivery.NewTrace(c.header.Get("Traceparent"), strings.Join(c.header.Values("Tracestate"), ",")).Parts()
	for i := range events {
		if e := &events[i]; e.Traceparent == "" {
			e.Traceparent, e.Tracestate = parent, state
		}
	}
	return events
}
