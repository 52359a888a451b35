package client

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
)

// ResultQuery goes with a request for a result.
type ResultQuery struct {
	Wait Duration `json:"wait,omitzero" doc:"How long to wait for the delivery to end or die, up to 60s. Default: 0s."`
	RevealQuery
}

// DeliveryResult is where a delivery stands, and what its handler has returned.
type DeliveryResult struct {
	State       State           `json:"state"`
	Result      json.RawMessage `json:"result,omitzero" doc:"The bytes that came with the ack, if any did."`
	ResultError string          `json:"result_error,omitzero" doc:"Why there is no result although there may have been one: it could not be kept, or was erased."`
	Progress    json.RawMessage `json:"progress,omitzero" doc:"While an attempt is running, what that has last reported."`
	Class       string          `json:"class,omitzero" doc:"Of the last failure, unless it was delivered."`
	Error       string          `json:"error,omitzero" doc:"Of the same."`
}

// Live reports whether a delivery in this state has yet to end or die.
func (s State) Live() bool {
	return s == StatePending || s == StateRetrying || s == StateLeased || s == StatePaused
}

// Result returns a delivery's result as it stands, once the delivery has ended or died or the wait is over.
// Most callers want [Client.Await].
func (c *Client) Result(ctx context.Context, deliveryID string, query ResultQuery) (DeliveryResult, error) {
	return getOn[DeliveryResult](ctx, c, terms{repeatable: true, wait: query.Wait.Std()}, "delivery/result/"+url.PathEscape(deliveryID), query)
}

// NoResultError says that a delivery was not delivered, or that its result was not kept.
type NoResultError struct {
	DeliveryID string
	DeliveryResult
}

func (e *NoResultError) Error() string {
	switch {
	case e.State == StateDelivered:
		return fmt.Sprintf("delivery %s was delivered, but its result is lost: %s", e.DeliveryID, e.ResultError)
	case e.Class != "":
		return fmt.Sprintf("delivery %s is %s (%s): %s", e.DeliveryID, e.State, e.Class, e.DeliveryResult.Error)
	}
	return fmt.Sprintf("delivery %s is %s", e.DeliveryID, e.State)
}

// Await waits, for as long as ctx lasts, until a delivery has ended or died. It then reads the result into v, unless v is
// nil or there is none. If the work was not delivered, or its result was not kept, the error is a [NoResultError].
func (c *Client) Await(ctx context.Context, deliveryID string, v any) error {
	for failures := 0; ; {
		r, err := c.Result(ctx, deliveryID, ResultQuery{Wait: Duration(pollTime)})
		switch {
		case passing(err) && sleep(ctx, pauseAfter(failures, err)): // the work outlasts a restart, and so does the wait
			failures++
		case err != nil:
			return err
		case r.State.Live():
		case r.State != StateDelivered, r.ResultError != "" && v != nil:
			return &NoResultError{deliveryID, r}
		case v == nil || r.Result == nil:
			return nil
		default:
			return json.Unmarshal(r.Result, v)
		}
	}
}
