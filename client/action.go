package client

import (
	"context"
	"encoding/json"
	"net/url"
)

// ReplayRequest asks for an attempt now.
type ReplayRequest struct {
	Action
	Force bool `json:"force,omitzero" doc:"Also if it has used its max_redrives, is past its deadline, or ended in any other way, delivered included."`
}

// Correction gives one delivery a payload of its own.
type Correction struct {
	Action
	Payload json.RawMessage `json:"payload,omitzero" required:"true" doc:"Any JSON value, up to 1 MiB. Its bytes are kept exactly."`
	NewKey  bool            `json:"new_key,omitzero" doc:"Change the idempotency key too, for a provider that would answer the old one as before. Refused if maybe_sent."`
	Force   bool            `json:"force,omitzero" doc:"Allow new_key although the effect may then happen twice."`
}

// RevealQuery goes with a request for a payload.
type RevealQuery struct {
	Reason string `json:"reason,omitzero" doc:"Why, for the audit trail."`
}

// CancelEventRequest asks to cancel live and dead deliveries, by exactly one of ID and Entity.
type CancelEventRequest struct {
	ID     string `json:"id,omitzero" doc:"An event's id."`
	Entity string `json:"entity,omitzero" minLength:"1" doc:"In the place of id: all events about this entity that the token may cancel. Those on reknock.* topics are left, unless topic names them."`
	Topic  string `json:"topic,omitzero" minLength:"1" doc:"Only events on this topic, which may be a pattern."`
	Action
}

// CancelledEvent answers a CancelEventRequest.
type CancelledEvent struct {
	Cancelled int `json:"cancelled"`
	Noted     int `json:"noted" doc:"Deliveries whose attempt is running. Each is cancelled unless that is acked."`
}

// RescheduleRequest moves the waiting and paused deliveries of an event, by exactly one of RunAt and Delay.
type RescheduleRequest struct {
	ID       string    `json:"id" doc:"The event's id."`
	RunAt    Time      `json:"run_at,omitzero" format:"date-time" doc:"When they are due, up to 366d from now."`
	Delay    *Duration `json:"delay,omitzero" doc:"In the place of run_at: how long from now. 0s is at once."`
	Deadline Time      `json:"deadline,omitzero" format:"date-time" doc:"Takes the place of the old one. It is required if that would have passed by then."`
	Reason   string    `json:"reason,omitzero" doc:"Why, for the audit trail."`
}

// Rescheduled answers a RescheduleRequest.
type Rescheduled struct {
	Rescheduled int `json:"rescheduled"`
}

// EraseRequest names what to erase, by exactly one of ID and Entity.
type EraseRequest struct {
	ID     string `json:"id,omitzero" minLength:"1" doc:"An event's id."`
	Entity string `json:"entity,omitzero" minLength:"1" doc:"In the place of id: all events about this entity."`
	Action
}

// Erased answers an EraseRequest.
type Erased struct {
	Events int `json:"events" doc:"How many matched, those that were erased before included."`
	Erased int `json:"erased" doc:"How many of them had a payload until now."`
	CancelledEvent
}

func act(ctx context.Context, c *Client, verb, id string, request any) (Delivery, error) {
	return post[Delivery](ctx, c, "delivery/"+verb+"/"+url.PathEscape(id), request)
}

// PauseDelivery holds a waiting delivery back.
func (c *Client) PauseDelivery(ctx context.Context, id, reason string) (Delivery, error) {
	return act(ctx, c, "pause", id, Action{reason})
}

// ResumeDelivery undoes PauseDelivery.
func (c *Client) ResumeDelivery(ctx context.Context, id, reason string) (Delivery, error) {
	return act(ctx, c, "resume", id, Action{reason})
}

// CancelDelivery ends a waiting or paused delivery.
func (c *Client) CancelDelivery(ctx context.Context, id, reason string) (Delivery, error) {
	return act(ctx, c, "cancel", id, Action{reason})
}

// ResolveDelivery records that a dead delivery did arrive.
func (c *Client) ResolveDelivery(ctx context.Context, id, reason string) (Delivery, error) {
	return act(ctx, c, "resolve", id, Action{reason})
}

// ReplayDelivery makes a waiting delivery due now, or redrives a dead one.
func (c *Client) ReplayDelivery(ctx context.Context, id string, request ReplayRequest) (Delivery, error) {
	return act(ctx, c, "replay", id, request)
}

// CorrectDelivery replaces the payload of one delivery. The event and its other deliveries stay as they are.
func (c *Client) CorrectDelivery(ctx context.Context, id string, correction Correction) (Delivery, error) {
	return act(ctx, c, "correct", id, correction)
}

// Payload returns the bytes that a delivery carries. The call is audited, with the reason if there is one.
func (c *Client) Payload(ctx context.Context, id, reason string) (json.RawMessage, error) {
	return get[json.RawMessage](ctx, c, "delivery/payload/"+url.PathEscape(id), RevealQuery{reason})
}

// RevealedHeaders are those of a delivery's event.
type RevealedHeaders struct {
	Headers map[string]string `json:"headers"`
}

// Headers returns those of a delivery's event. The call is audited like [Client.Payload].
func (c *Client) Headers(ctx context.Context, id, reason string) (map[string]string, error) {
	revealed, err := get[RevealedHeaders](ctx, c, "delivery/headers/"+url.PathEscape(id), RevealQuery{reason})
	return revealed.Headers, err
}

// CancelEvent cancels the live and dead deliveries of an event.
func (c *Client) CancelEvent(ctx context.Context, id, reason string) (CancelledEvent, error) {
	return c.CancelEvents(ctx, CancelEventRequest{ID: id, Action: Action{reason}})
}

// CancelEvents is [Client.CancelEvent] for all events about an entity, or those of them on one topic.
func (c *Client) CancelEvents(ctx context.Context, request CancelEventRequest) (CancelledEvent, error) {
	return post[CancelledEvent](ctx, c, "event/cancel", request)
}

// Reschedule moves an event to another time. It fails with CodeWrongState if none of its deliveries is waiting or paused.
func (c *Client) Reschedule(ctx context.Context, request RescheduleRequest) (Rescheduled, error) {
	return post[Rescheduled](ctx, c, "event/reschedule", request)
}

// Erase removes payloads for good, and keeps their records. It is safe to repeat.
func (c *Client) Erase(ctx context.Context, request EraseRequest) (Erased, error) {
	return post[Erased](ctx, c, "event/erase", request)
}
