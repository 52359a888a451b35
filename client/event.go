package client

import (
	"context"
	"encoding/json"
	"slices"
)

// Event is something that happened, as its publisher sends it.
type Event struct {
	ID            string            `json:"id,omitzero" minLength:"1" doc:"Up to 255 bytes of printable UTF-8. Sending it again publishes nothing new. Default: a fresh, time-ordered id."`
	Topic         string            `json:"topic,omitzero" doc:"A dotted name that finds the subscribers."`
	Queues        []string          `json:"queues,omitzero" minItems:"1" doc:"Names the subscribers outright, whatever the topic."`
	Payload       json.RawMessage   `json:"payload,omitzero" required:"true" doc:"Any JSON value, up to 1 MiB. Its bytes are kept exactly."`
	Headers       map[string]string `json:"headers,omitzero" doc:"Text that travels beside the payload, and is guarded and erased like it. Up to 256 names, and 64 KiB as JSON."`
	Entity        string            `json:"entity,omitzero" doc:"What the event is about, such as shipment:42, for finding it again."`
	Tenant        string            `json:"tenant,omitzero" doc:"Whose work it is: a customer, an account or an API key. Tenants take turns, and fail apart. Up to 255 bytes of printable UTF-8."`
	Priority      int               `json:"priority,omitzero" minimum:"1" maximum:"5" default:"3" doc:"1 goes first. One lease in ten goes to lower priorities."`
	Delay         Duration          `json:"delay,omitzero" doc:"Holds the deliveries back, for up to 366d."`
	RunAt         Time              `json:"run_at,omitzero" format:"date-time" doc:"Holds the deliveries back until then. Not with delay."`
	Deadline      Time              `json:"deadline,omitzero" format:"date-time" doc:"No attempt starts from then on, and deliveries that still wait are expired. One that has passed is accepted."`
	OrderKey      string            `json:"order_key,omitzero" minLength:"1" doc:"Within a queue, deliveries with one key run one at a time, in publish order."`
	ReplaceKey    string            `json:"replace_key,omitzero" minLength:"1" doc:"In each of its queues, ends the waiting, paused and dead deliveries of earlier events with this key as obsolete. One that is running may finish, and is not retried."`
	Debounce      *Debounce         `json:"debounce,omitzero" doc:"Waits for newer events with the same key, and sends only the last. Not with delay or run_at."`
	Traceparent   string            `json:"traceparent,omitzero" doc:"A W3C trace context, which reaches workers and webhooks. Default: the request's header of that name."`
	Tracestate    string            `json:"tracestate,omitzero" doc:"Goes with traceparent. One of over 512 bytes is dropped."`
	AllowUnrouted bool              `json:"allow_unrouted,omitzero" doc:"Accept the event even if no queue subscribes to its topic."`
}

// Debounce holds an event's deliveries back. A newer event with the same key ends
// those that have never been attempted as obsolete, and waits afresh.
type Debounce struct {
	Key     string   `json:"key" minLength:"1" doc:"Up to 255 bytes of printable UTF-8."`
	Wait    Duration `json:"wait" doc:"Up to 366d."`
	MaxWait Duration `json:"max_wait,omitzero" pattern:"[1-9]" doc:"The longest from the first of a series until one is due. Default: no bound."`
}

// Batch is up to 1,000 events, each accepted or refused by itself.
type Batch struct {
	Events []Event `json:"events"`
}

// Published says that an event and all of its deliveries are on disk.
type Published struct {
	ID         string        `json:"id"`
	Duplicate  bool          `json:"duplicate" doc:"The id was known; the deliveries are those of the first time."`
	Deliveries []DeliveryRef `json:"deliveries"`
}

// DeliveryRef names one delivery of an event.
type DeliveryRef struct {
	ID    string `json:"id"`
	Queue string `json:"queue"`
	State State  `json:"state,omitzero" doc:"With duplicate: where it stands now, unless retention has removed it."`
}

// PublishResult is the fate of one event of a Batch. The server sets exactly one field.
type PublishResult struct {
	*Published
	Error *Error `json:"error,omitzero"`
}

// EventRecord is a published event and where each of its deliveries stands.
type EventRecord struct {
	ID          string        `json:"id"`
	Topic       string        `json:"topic,omitzero"`
	Entity      string        `json:"entity,omitzero"`
	Tenant      string        `json:"tenant,omitzero"`
	PublishedAt Time          `json:"published_at" format:"date-time"`
	Deliveries  []Delivery    `json:"deliveries"`
	Removed     []DeliveryRef `json:"removed,omitzero" doc:"Deliveries that have ended, and have been removed after their queues' retention."`
}

// EventQuery names an event. Its id may hold any character, so it is no part of a path.
type EventQuery struct {
	ID string `json:"id" doc:"The event's id."`
}

// Publish accepts an event and fans it out. An event without an ID is given one, which is returned
// even with an error: if that leaves it open whether the event was accepted, publish it under that ID again.
func (c *Client) Publish(ctx context.Context, event Event) (Published, error) {
	fresh := event.identify()
	item, err := event.MarshalJSON()
	if err != nil {
		return Published{}, err
	}
	result, err := batched(ctx, c, terms{repeatable: true}, &c.publishes, item, func(r PublishResult) *Error { return r.Error })
	if err != nil || result.Published == nil {
		return Published{ID: event.ID}, err
	}
	result.Duplicate = result.Duplicate && !fresh // of nothing but this call's own first try
	return *result.Published, nil
}

// PublishBatch publishes up to 1,000 events, and returns their results in order. With an error,
// each result has that, and the ID under which to publish its event again.
func (c *Client) PublishBatch(ctx context.Context, events []Event) ([]PublishResult, error) {
	identified := slices.Clone(events)
	for i := range identified {
		identified[i].identify()
	}
	results, err := repost[Results[PublishResult]](ctx, c, "event/publish-batch", Batch{identified})
	if err != nil {
		results.Items = make([]PublishResult, len(events))
	}
	for i := range min(len(events), len(results.Items)) {
		if result := &results.Items[i]; err != nil {
			result.Published, result.Error = &Published{ID: identified[i].ID}, asError(err)
		} else if result.Published != nil && events[i].ID == "" {
			result.Duplicate = false
		}
	}
	return results.Items, err
}

// identify gives an ID to an event that has none, which makes it safe to send twice.
func (e *Event) identify() (fresh bool) {
	fresh = e.ID == ""
	if fresh {
		e.ID = NewID()
	}
	return fresh
}

// Event returns an event with its deliveries, and never its payload.
func (c *Client) Event(ctx context.Context, id string) (EventRecord, error) {
	return get[EventRecord](ctx, c, "event/get", EventQuery{id})
}
