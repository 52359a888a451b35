package client

import (
	"context"
	"encoding/json"
)

// Kind is how a failure is treated.
type Kind string

// The kinds.
const (
	Transient   Kind = "transient"   // this attempt went wrong
	Unavailable Kind = "unavailable" // the provider is at fault, not the message
	Throttled   Kind = "throttled"   // too fast; spends no attempt
	Permanent   Kind = "permanent"   // no retry can help; dead at once
)

// Outcome is how an attempt ended.
type Outcome string

// The outcomes that an Ack may give.
const (
	OutcomeDelivered Outcome = "delivered"
	OutcomeDuplicate Outcome = "duplicate" // an earlier attempt had done the work
	OutcomeObsolete  Outcome = "obsolete"  // the work is no longer wanted
)

// ConsumeRequest asks for leases on a queue's due deliveries.
type ConsumeRequest struct {
	Queue     string   `json:"queue"`
	Max       int      `json:"max,omitzero" minimum:"1" default:"1" doc:"The most leases to take, up to 1000. An answer holds at most 16 MiB of payloads and headers."`
	Wait      Duration `json:"wait,omitzero" doc:"How long to wait for the first one, up to 60s. Default: 0s."`
	Lease     Duration `json:"lease,omitzero" pattern:"[1-9]" doc:"1s to 12h, capped by the queue's timeout. Default: the queue's lease."`
	RequestID string   `json:"request_id,omitzero" doc:"Sending it again returns the same live leases, so that a lost answer costs no attempt, and ends the earlier poll if that still waits."`
	Receipt   string   `json:"receipt,omitzero" minLength:"1" doc:"Take the lease that a wake-up announced, and no other. It needs a request_id, and only the first to ask gets it. No items means that the wake-up is late or a duplicate."`
	HeldOnly  bool     `json:"held_only,omitzero" doc:"Return only what request_id was granted before, and at once: for a worker that has called off its poll."`
}

// Leases answers a ConsumeRequest.
type Leases struct {
	Items []Lease `json:"items"`
	Now   Time    `json:"now,omitzero" format:"date-time" doc:"The server's time, if there are items. Count their times from it, and the worker's own clock does not matter."`
}

// Lease is the right to work on a delivery for a while, and what the work needs.
type Lease struct {
	Receipt     string            `json:"receipt" doc:"Proves the lease to ack, nack, extend and release."`
	DeliveryID  string            `json:"delivery_id"`
	EventID     string            `json:"event_id"`
	Queue       string            `json:"queue"`
	Topic       string            `json:"topic,omitzero"`
	Key         string            `json:"key" doc:"The idempotency key: the same on every attempt and redrive."`
	Attempt     int               `json:"attempt" doc:"Numbers the delivery's leases from 1, and never restarts."`
	Payload     json.RawMessage   `json:"payload,omitzero" required:"true" doc:"The bytes that were published."`
	Headers     map[string]string `json:"headers,omitzero" doc:"Those of the event, if it has any."`
	Entity      string            `json:"entity,omitzero"`
	Tenant      string            `json:"tenant,omitzero"`
	Priority    int               `json:"priority,omitzero" doc:"If its publisher gave one."`
	Deadline    Time              `json:"deadline,omitzero" format:"date-time" doc:"After it the work is worthless. This attempt may still finish."`
	LeaseUntil  Time              `json:"lease_until" format:"date-time"`
	TimeoutAt   Time              `json:"timeout_at" format:"date-time" doc:"As far as heartbeats can stretch this attempt."`
	MaybeSent   bool              `json:"maybe_sent" doc:"An earlier attempt ended without a known outcome, so the effect may have happened."`
	Corrected   bool              `json:"corrected,omitzero" doc:"An operator has replaced the payload."`
	Traceparent string            `json:"traceparent,omitzero" doc:"The publisher's W3C trace context, or that of this attempt's span if the server exports spans."`
	Tracestate  string            `json:"tracestate,omitzero"`
}

// Settlement is an Ack, a Nack, an Extend or a Release.
type Settlement interface {
	op() string
}

// Ack says that the work is done.
type Ack struct {
	Receipt     string          `json:"receipt"`
	Outcome     Outcome         `json:"outcome,omitzero" enum:"delivered,duplicate,obsolete" default:"delivered" doc:"'duplicate' ends as delivered."`
	Reason      string          `json:"reason,omitzero" doc:"A note for the history."`
	Result      json.RawMessage `json:"result,omitzero" doc:"Any JSON value, up to 1 MiB, for delivery/result. It is guarded, kept and erased like a payload. One that is too large is dropped, and the ack still counts."`
	ResultError string          `json:"result_error,omitzero" doc:"In the place of result: why the worker cannot send it."`
}

// Nack says that the attempt failed.
type Nack struct {
	Receipt    string   `json:"receipt"`
	Kind       Kind     `json:"kind,omitzero" enum:"transient,unavailable,throttled,permanent" default:"transient" doc:"How the failure is treated."`
	Class      string   `json:"class,omitzero" default:"error" doc:"Why it happened: a short label such as invalid_phone. Cut to 128 bytes."`
	Error      string   `json:"error,omitzero" doc:"Text for a person. Cleaned and cut to 4 KiB. Without the scope reveal, its e-mail addresses and long numbers are masked."`
	Stack      string   `json:"stack,omitzero" doc:"The top of the stack where it was thrown. Cut to 2 KiB, and masked like error. It has no part in grouping."`
	RetryAfter Duration `json:"retry_after,omitzero" doc:"A floor under the next wait."`
	MaybeSent  bool     `json:"maybe_sent,omitzero" doc:"The effect may have happened all the same."`
}

// Extend is a heartbeat.
type Extend struct {
	Receipt  string          `json:"receipt"`
	Lease    Duration        `json:"lease,omitzero" pattern:"[1-9]" doc:"Counted from now, and capped by the queue's timeout. Default: the queue's lease."`
	Progress json.RawMessage `json:"progress,omitzero" doc:"Any JSON value, up to 1 KiB. A number from 0 to 100, or an object with done and total, is shown as a bar. One that is too large is dropped, and the lease is still extended."`
}

// Release hands work back. It spends no attempt.
type Release struct {
	Receipt   string   `json:"receipt"`
	Delay     Duration `json:"delay,omitzero" doc:"How long until it is due again. Default: 0s."`
	MaybeSent bool     `json:"maybe_sent,omitzero" doc:"The work had been started, and may have had its effect."`
}

func (Ack) op() string     { return "ack" }
func (Nack) op() string    { return "nack" }
func (Extend) op() string  { return "extend" }
func (Release) op() string { return "release" }

// Settled answers a Settlement.
type Settled struct {
	State           State  `json:"state,omitzero" doc:"After an ack, a nack or a release."`
	NextAttemptAt   Time   `json:"next_attempt_at,omitzero" format:"date-time" doc:"After a nack that will be retried."`
	LeaseUntil      Time   `json:"lease_until,omitzero" format:"date-time" doc:"After an extend."`
	CancelRequested bool   `json:"cancel_requested,omitzero" doc:"After an extend: the delivery has been cancelled, so stop the work and release it. An ack still counts."`
	Dropped         string `json:"dropped,omitzero" doc:"Why the result or the progress was not kept. The rest has taken effect."`
	Error           *Error `json:"error,omitzero" doc:"In a batch, in place of the rest."`
}

// Consume takes leases. It answers as soon as it has one, or with none after Wait.
// Most callers want [Client.Work], which does this and the rest.
func (c *Client) Consume(ctx context.Context, request ConsumeRequest) ([]Lease, error) {
	leases, err := c.consume(ctx, request)
	return leases.Items, err
}

func (c *Client) consume(ctx context.Context, request ConsumeRequest) (Leases, error) {
	return postOn[Leases](ctx, c, terms{repeatable: request.RequestID != "", wait: request.Wait.Std()}, "queue/consume", request)
}

// Settle acks, nacks, extends or releases one lease. It is safe to repeat.
func (c *Client) Settle(ctx context.Context, s Settlement) (Settled, error) {
	return c.settle(ctx, terms{repeatable: true}, s)
}

func (c *Client) settle(ctx context.Context, t terms, s Settlement) (Settled, error) {
	item, err := marshalSettlement(s)
	if err != nil {
		return Settled{}, err
	}
	return batched(ctx, c, t, &c.settles, item, func(s Settled) *Error { return s.Error })
}

// startSettle makes one try, and does not wait for it. batcher.start says what done may do.
func (c *Client) startSettle(ctx context.Context, s Settlement, done func(Settled, error)) {
	item, err := marshalSettlement(s)
	if err != nil {
		done(Settled{}, err)
		return
	}
	c.settles.start(ctx, item, func(settled Settled, err error) { done(settled, errorOr(err, settled.Error)) })
}

// SettleBatch settles up to 1,000 leases, and returns their results in order.
func (c *Client) SettleBatch(ctx context.Context, items []Settlement) ([]Settled, error) {
	body, err := marshalList("items", items, marshalSettlement)
	if err != nil {
		return nil, err
	}
	results, err := repost[Results[Settled]](ctx, c, "queue/settle", json.RawMessage(body))
	return results.Items, err
}

// marshalSettlement writes the usual one itself. Each attempt has a new goroutine, whose stack encoding/json would have to grow.
func marshalSettlement(s Settlement) ([]byte, error) {
	ack, _ := s.(Ack)
	if ack.Receipt != "" && ack.Outcome == "" && ack.Reason == "" && ack.Result == nil && ack.ResultError == "" && isPlain(ack.Receipt) {
		return []byte(`{"receipt":"` + ack.Receipt + `","op":"ack"}`), nil
	}
	data, err := marshal(s)
	if err != nil {
		return nil, err
	}
	return withMember(data, "op", []byte(`"`+s.op()+`"`)), nil
}
