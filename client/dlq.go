package client

import (
	"context"
	"iter"
	"net/url"
)

// Selector picks dead deliveries. Its fields are joined by AND.
type Selector struct {
	DeliveryIDs []string `json:"delivery_ids,omitzero" minItems:"1"`
	Queues      []string `json:"queues,omitzero" minItems:"1" doc:"Where the route names no queue. Default: all that the token reaches."`
	ErrorGroup  string   `json:"error_group,omitzero" minLength:"1" doc:"As dlq/groups gives it."`
	Topic       string   `json:"topic,omitzero" minLength:"1" doc:"Of the event. It may be a pattern."`
	EventID     string   `json:"event_id,omitzero" minLength:"1"`
	Entity      string   `json:"entity,omitzero" minLength:"1"`
	Tenant      string   `json:"tenant,omitzero" minLength:"1"`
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
	ErrorGroup string `json:"error_group" doc:"Selects them."`
}

// ErrorGroup sums up the dead deliveries, of any queues, that have one class and whose errors differ only in their ids and numbers.
type ErrorGroup struct {
	ErrorGroup string   `json:"error_group" doc:"Selects them. The same error always has the same one."`
	Class      string   `json:"class" doc:"Empty for those that never failed, and gave up after releases."`
	Error      string   `json:"error" doc:"How their errors begin, with # for each word that has a digit or an @."`
	Count      int      `json:"count"`
	Queues     []string `json:"queues"`
	MaybeSent  int      `json:"maybe_sent" doc:"How many of them may have had their effect."`
	Recent     int      `json:"recent" doc:"How many of them died in the last 5m. While there are any, it may still be growing."`
	OldestAt   Time     `json:"oldest_at" format:"date-time" doc:"When it began: the first death among them."`
	NewestAt   Time     `json:"newest_at" format:"date-time"`
	DeliveryID string   `json:"delivery_id" doc:"The one that was published last."`
	Stack      string   `json:"stack,omitzero" doc:"Where the error of that one was thrown."`
}

// DeadOrder says which end of the dead a list begins with.
type DeadOrder struct {
	OldestFirst bool `json:"oldest_first,omitzero" doc:"Begin with the longest dead, as a redrive does."`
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

// ErrorGroups walks the groups of the dead deliveries that match, in any queue, the largest first.
func (c *Client) ErrorGroups(ctx context.Context, selector Selector) iter.Seq2[ErrorGroup, error] {
	return all(func(page Page) (List[ErrorGroup], error) {
		return get[List[ErrorGroup]](ctx, c, "dlq/groups", selector, page)
	})
}

// DLQAcross is [Client.DLQ] for the selector's Queues, or else for all that the token reaches.
func (c *Client) DLQAcross(ctx context.Context, selector Selector) iter.Seq2[Delivery, error] {
	return c.dead(ctx, selector, DeadOrder{})
}

func (c *Client) dead(ctx context.Context, selector Selector, order DeadOrder) iter.Seq2[Delivery, error] {
	return all(func(page Page) (List[Delivery], error) {
		return get[List[Delivery]](ctx, c, "dlq/list", selector, order, page)
	})
}

// DismissAcross is [Client.Dismiss] for the selector's Queues, or else for all that the token reaches.
func (c *Client) DismissAcross(ctx context.Context, request DismissRequest) (Dismissed, error) {
	return post[Dismissed](ctx, c, "dlq/dismiss", request)
}
