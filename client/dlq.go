package client

import (
	"context"
	"iter"
	"net/url"
)

// Selector picks dead deliveries. Its fields are joined by AND.
type Selector struct {
	DeliveryIDs []string `json:"delivery_ids,omitzero" minItems:"1"`
	EventID     string   `json:"event_id,omitzero" minLength:"1"`
	Entity      string   `json:"entity,omitzero" minLength:"1"`
	Class       string   `json:"class,omitzero" minLength:"1" doc:"Of the last failure."`
	MaybeSent   *bool    `json:"maybe_sent,omitzero" doc:"Whether some attempt ended without a known outcome."`
	DeadAfter   Time     `json:"dead_after,omitzero" format:"date-time"`
	DeadBefore  Time     `json:"dead_before,omitzero" format:"date-time"`
}

// DismissRequest asks to give up on dead deliveries, longest dead first.
type DismissRequest struct {
	Selector
	Action
	Limit int `json:"limit,omitzero" minimum:"1" doc:"The most to dismiss, up to 100000. Required unless delivery_ids or event_id is given."`
}

// Dismissed answers a DismissRequest.
type Dismissed struct {
	Dismissed int `json:"dismissed"`
}

// Group sums up the dead deliveries of one class.
type Group struct {
	Class     string       `json:"class" doc:"Empty for those that never failed, and gave up after releases."`
	Count     int          `json:"count"`
	MaybeSent int          `json:"maybe_sent" doc:"How many of them may have had their effect."`
	OldestAge Duration     `json:"oldest_age" doc:"How long the first to die has been dead."`
	OldestAt  Time         `json:"oldest_at" format:"date-time"`
	NewestAt  Time         `json:"newest_at" format:"date-time"`
	Errors    []ErrorCount `json:"errors" doc:"The five commonest."`
}

// ErrorCount is the errors of a group that differ only in their ids and numbers.
type ErrorCount struct {
	Text       string `json:"text" doc:"How they begin, with # for each word that has a digit or an @."`
	Count      int    `json:"count"`
	DeliveryID string `json:"delivery_id" doc:"One that has it."`
}

// Groups walks the groups of the dead deliveries of a queue that match.
func (c *Client) Groups(ctx context.Context, queue string, selector Selector) iter.Seq2[Group, error] {
	return all(func(page Page) (List[Group], error) {
		return get[List[Group]](ctx, c, "queue/dlq/groups/"+url.PathEscape(queue), selector, page)
	})
}

// DLQ walks the dead deliveries of a queue that match, newest first.
func (c *Client) DLQ(ctx context.Context, queue string, selector Selector) iter.Seq2[Delivery, error] {
	return all(func(page Page) (List[Delivery], error) {
		return get[List[Delivery]](ctx, c, "queue/dlq/list/"+url.PathEscape(queue), selector, page)
	})
}

// Dismiss takes dead deliveries out of a queue's DLQ, without another attempt.
func (c *Client) Dismiss(ctx context.Context, queue string, request DismissRequest) (Dismissed, error) {
	return post[Dismissed](ctx, c, "queue/dlq/dismiss/"+url.PathEscape(queue), request)
}
