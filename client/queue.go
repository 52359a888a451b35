package client

import (
	"context"
	"iter"
	"net/url"
)

// Hidden stands for the value of a webhook header, or for a routing key, in answers. Sent back, it
// keeps the value that is stored.
const Hidden = "(hidden)"

// QueueSettings describes one subscriber.
type QueueSettings struct {
	Name        string        `json:"name" doc:"Letters, digits, '.', '_' and '-', up to 128."`
	Topics      []string      `json:"topics,omitzero" doc:"Dotted names. '*' stands for one word, and a final '>' for one or more."`
	Provider    string        `json:"provider,omitzero" doc:"The outside dependency behind the queue. Default: the queue's name."`
	Lease       Duration      `json:"lease,omitzero" pattern:"[1-9]" doc:"How long a worker has before it must ack or extend: 1s to 12h. Default: 2m."`
	Timeout     Duration      `json:"timeout,omitzero" pattern:"[1-9]" doc:"The longest that one attempt may hold its lease. Default: 1h, or lease if that is longer."`
	Retry       Retry         `json:"retry,omitzero"`
	MaxRedrives *int          `json:"max_redrives,omitzero" doc:"How often one delivery may be redriven: 0 to 1000. Default: 3."`
	AutoRedrive *AutoRedrive  `json:"auto_redrive,omitzero" doc:"Has the server redrive some dead deliveries by itself."`
	OnUnknown   string        `json:"on_unknown,omitzero" enum:"retry,hold" doc:"What follows an attempt whose outcome is unknown. 'hold' sends the delivery to the DLQ. Default: retry."`
	OnDeadHead  string        `json:"on_dead_head,omitzero" enum:"continue,hold" doc:"What follows the death of a delivery with an order_key. 'hold' keeps those behind it waiting until a person has dealt with it. Default: continue."`
	Retention   Duration      `json:"retention,omitzero" pattern:"[1-9]" doc:"How long a delivery is kept once it has ended. The dead are kept whatever it says. Default: 30d."`
	MaxBacklog  int           `json:"max_backlog,omitzero" minimum:"1" doc:"With so many live deliveries, a new event for the queue is refused as overloaded, or as on_full says. Default: no limit."`
	OnFull      string        `json:"on_full,omitzero" enum:"refuse,dead" doc:"What becomes of a new event at max_backlog. 'dead' accepts it, and puts this queue's delivery into the DLQ. Default: refuse."`
	MaxWait     Duration      `json:"max_wait,omitzero" pattern:"[1-9]" doc:"A delivery that has been due for so long without being taken is dead: 1s to 366d. Default: no limit."`
	SQS         SQSSettings   `json:"sqs,omitzero" doc:"What only SQS clients have a use for."`
	Alerts      AlertSettings `json:"alerts,omitzero"`
	Push        *Push         `json:"push,omitzero" doc:"Makes the server deliver. Without it, workers pull."`
}

// Retry bounds the attempts at a delivery and spaces them.
type Retry struct {
	MaxAttempts int                   `json:"max_attempts,omitzero" minimum:"1" doc:"Failures before the DLQ, up to 10000. Throttles do not count. Default: 12."`
	Base        Duration              `json:"base,omitzero" pattern:"[1-9]" doc:"The first backoff. It doubles up to max, and each wait is drawn from its upper half. Default: 2s."`
	Max         Duration              `json:"max,omitzero" pattern:"[1-9]" doc:"The longest backoff. Default: 15m, or base if that is longer."`
	GiveUpAfter Duration              `json:"give_up_after,omitzero" pattern:"[1-9]" doc:"No retry is planned later than this after the first attempt. Default: 24h."`
	ByClass     map[string]ClassRetry `json:"by_class,omitzero" doc:"Overrides for failures of one class, such as http_404."`
}

// ClassRetry overrides Retry for the failures of one class.
type ClassRetry struct {
	Kind     Kind     `json:"kind,omitzero" enum:"transient,unavailable,throttled,permanent" doc:"Replaces the failure's own kind."`
	Attempts int      `json:"attempts,omitzero" minimum:"1" doc:"Replaces max_attempts."`
	Base     Duration `json:"base,omitzero" pattern:"[1-9]" doc:"Replaces base."`
	Max      Duration `json:"max,omitzero" pattern:"[1-9]" doc:"Replaces max."`
}

// AutoRedrive names the deaths that time alone may mend. It never takes a permanent
// failure, or a delivery that is held because its outcome is unknown.
type AutoRedrive struct {
	Classes        []string `json:"classes,omitzero" required:"true" minItems:"1" doc:"The classes to take, by name. There is no wildcard."`
	Wait           Duration `json:"wait,omitzero" pattern:"[1-9]" doc:"How long a delivery is dead first, and the least time between two batches: 1s to 366d. Default: 10m."`
	Limit          int      `json:"limit,omitzero" minimum:"1" doc:"The most in one batch, up to 1000. Default: 100."`
	MaxPerDelivery int      `json:"max_per_delivery,omitzero" minimum:"1" doc:"How often one delivery is taken, up to 100. These do not count against max_redrives. Default: 2."`
}

// Push is the target that a queue's deliveries are sent to: a webhook, a connector or PagerDuty.
type Push struct {
	Webhook   Webhook     `json:"webhook,omitzero"`
	Connector Destination `json:"connector,omitzero"`
	PagerDuty PagerDuty   `json:"pagerduty,omitzero"`
	Settle    string      `json:"settle,omitzero" enum:"target,consumer" doc:"With 'consumer', a broker is sent a wake-up and a webhook may answer 202. The delivery then stays leased until it is acked or nacked. Default: target."`
}

// SettleByConsumer is the Settle of a queue that sends wake-ups.
const SettleByConsumer = "consumer"

// Timeout is that of the one target that is set.
func (p *Push) Timeout() Duration {
	return max(p.Webhook.Timeout, p.Connector.Timeout, p.PagerDuty.Timeout)
}

// Destination is where a connector sends to.
type Destination struct {
	Name     string   `json:"name,omitzero" required:"true" minLength:"1" doc:"Of a connector in the server's config file."`
	To       string   `json:"to,omitzero" doc:"The broker's queue, stream or topic; with exchange, the routing key. Not for SMTP."`
	Exchange string   `json:"exchange,omitzero" doc:"RabbitMQ only. Default: straight to the queue."`
	Timeout  Duration `json:"timeout,omitzero" pattern:"[1-9]" doc:"For a push, up to 10m. Unless it is set below its default of 15s, a message that has been handed over may take 10m more to be confirmed."`
}

// Webhook is an HTTP endpoint, called as Standard Webhooks describes.
type Webhook struct {
	URL     string            `json:"url,omitzero" required:"true" doc:"A public HTTPS address, unless the server runs with --allow-target. Only an admin token is shown more than its host."`
	Secrets []string          `json:"secrets,omitzero" minItems:"1" doc:"Each is whsec_ and 24 to 64 bytes in base64, and each signs every call. Left out, the present ones are kept, or one is made and returned once."`
	Timeout Duration          `json:"timeout,omitzero" pattern:"[1-9]" doc:"For the whole call, up to 10m. Default: 15s."`
	Headers map[string]string `json:"headers,omitzero" doc:"Sent with every call. Answers show each value as (hidden), which keeps it when sent back with the same host."`
}

// PagerDuty is a service of theirs, called by their Events API v2. An alert triggers an incident there, and resolves it.
type PagerDuty struct {
	RoutingKey string   `json:"routing_key,omitzero" required:"true" doc:"The integration key. Answers show it as (hidden), which keeps it when sent back with the same host."`
	URL        string   `json:"url,omitzero" doc:"Default: https://events.pagerduty.com/v2/enqueue. An account in the EU has events.eu.pagerduty.com."`
	Severity   string   `json:"severity,omitzero" enum:"critical,error,warning,info" doc:"Default: error."`
	Timeout    Duration `json:"timeout,omitzero" pattern:"[1-9]" doc:"For the whole call, up to 10m. Default: 15s."`
}

// Queue is a queue as it stands: its settings with the defaults filled in.
type Queue struct {
	QueueSettings
	Paused          bool   `json:"paused" doc:"A paused queue accepts events and starts no attempt."`
	ManagedByConfig bool   `json:"managed_by_config,omitzero" doc:"The server's config file declares it, so the API cannot set or delete it."`
	Counts          Counts `json:"counts"`
	Pace            *Pace  `json:"pace,omitzero" doc:"Of its provider, while that is throttled, down or recovering."`
	OwnPace         bool   `json:"own_pace,omitzero" doc:"pace is that of this queue alone, and not of its provider's other queues."`
}

// Counts is the exact number of a queue's deliveries in each state.
type Counts struct {
	Pending   int `json:"pending"`
	Retrying  int `json:"retrying"`
	Leased    int `json:"leased"`
	Paused    int `json:"paused"`
	Dead      int `json:"dead"`
	Delivered int `json:"delivered"`
	Obsolete  int `json:"obsolete"`
	Expired   int `json:"expired"`
	Cancelled int `json:"cancelled"`
	Dismissed int `json:"dismissed"`
}

// Action is the body of an operator's action that needs only a reason.
type Action struct {
	Reason string `json:"reason" doc:"Why, for the audit trail."`
}

// DeleteQueueRequest asks to delete a queue.
type DeleteQueueRequest struct {
	Action
	Force bool `json:"force,omitzero" doc:"Cancel the queue's live and dead deliveries, rather than be refused because of them."`
}

// DeletedQueue answers a DeleteQueueRequest.
type DeletedQueue struct {
	Cancelled int `json:"cancelled" doc:"How many live or dead deliveries were cancelled."`
}

// SetQueue creates a queue, or changes those of its settings that are given and not zero.
// If it makes a webhook secret, its answer is the only place that ever shows it.
func (c *Client) SetQueue(ctx context.Context, settings QueueSettings, options ...SetOption) (Queue, error) {
	request := newSetRequest(settings, options)
	mayMakeSecret := settings.Push != nil && settings.Push.Webhook.URL != "" || len(request.Unset) > 0
	return postOn[Queue](ctx, c, terms{repeatable: !mayMakeSecret}, "queue/set", request)
}

// Queue returns one queue.
func (c *Client) Queue(ctx context.Context, name string) (Queue, error) {
	return get[Queue](ctx, c, "queue/get/"+url.PathEscape(name))
}

// Queues walks all queues, by name.
func (c *Client) Queues(ctx context.Context) iter.Seq2[Queue, error] {
	return all(func(page Page) (List[Queue], error) { return get[List[Queue]](ctx, c, "queue/list", page) })
}

// PauseQueue stops new attempts. Events are still accepted.
func (c *Client) PauseQueue(ctx context.Context, name, reason string) (Queue, error) {
	return post[Queue](ctx, c, "queue/pause/"+url.PathEscape(name), Action{reason})
}

// ResumeQueue undoes PauseQueue.
func (c *Client) ResumeQueue(ctx context.Context, name, reason string) (Queue, error) {
	return post[Queue](ctx, c, "queue/resume/"+url.PathEscape(name), Action{reason})
}

// DeleteQueue deletes a queue. The records of its deliveries stay.
func (c *Client) DeleteQueue(ctx context.Context, name string, request DeleteQueueRequest) (DeletedQueue, error) {
	return post[DeletedQueue](ctx, c, "queue/delete/"+url.PathEscape(name), request)
}
