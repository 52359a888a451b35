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

// RedriveRequest asks to release dead deliveries, longest dead first.
type RedriveRequest struct {
	Selector
	Action
	Limit int    `json:"limit,omitzero" minimum:"1" doc:"The most to select, up to 100000. Required unless delivery_ids or event_id is given."`
	ID    string `json:"id,omitzero" minLength:"1" doc:"Sending it again returns the same redrive."`
}

// The states of a redrive.
const (
	RedriveRunning = "running"
	RedriveDone    = "done"
)

// Redrive is a recorded release of dead deliveries, and how far it has come.
type Redrive struct {
	ID        string  `json:"id"`
	Queue     string  `json:"queue"`
	State     string  `json:"state" doc:"running, or done once all that it released have finished."`
	Actor     string  `json:"actor"`
	Reason    string  `json:"reason"`
	StartedAt Time    `json:"started_at" format:"date-time"`
	Selected  int     `json:"selected"`
	Released  int     `json:"released"`
	Skipped   int     `json:"skipped" doc:"Selected, but something else had changed them before their turn came."`
	Delivered int     `json:"delivered"`
	Obsolete  int     `json:"obsolete"`
	Failed    int     `json:"failed" doc:"Released, and ended neither delivered nor obsolete."`
	Refused   Refused `json:"refused"`
}

// Refused counts the deliveries that matched but could not be selected. They stay dead.
type Refused struct {
	RedriveLimit int `json:"redrive_limit" doc:"They have been redriven max_redrives times."`
	PastDeadline int `json:"past_deadline"`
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

// StartRedrive releases dead deliveries of a queue. With an ID it is safe to repeat.
func (c *Client) StartRedrive(ctx context.Context, queue string, request RedriveRequest) (Redrive, error) {
	return post[Redrive](ctx, c, "queue/dlq/redrive/"+url.PathEscape(queue), request)
}

// Redrive returns a redrive's progress.
func (c *Client) Redrive(ctx context.Context, id string) (Redrive, error) {
	return get[Redrive](ctx, c, "redrive/get/"+url.PathEscape(id))
}

// Redrives walks all redrives, newest first.
func (c *Client) Redrives(ctx context.Context) iter.Seq2[Redrive, error] {
	return all(func(page Page) (List[Redrive], error) { return get[List[Redrive]](ctx, c, "redrive/list", page) })
}
