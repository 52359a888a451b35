package client

import (
	"context"
	"encoding/json"
	"log/slog"
	"time"
)

// WakeUp is the body of a message from a queue that is settled by its consumer. It says "try this delivery".
type WakeUp struct {
	Receipt    string `json:"receipt"`
	Queue      string `json:"queue"`
	DeliveryID string `json:"delivery_id"`
}

// ReadWakeUp reads the body of a broker's message.
func ReadWakeUp(body []byte) (w WakeUp, _ error) {
	if json.Unmarshal(body, &w) != nil || w.Receipt == "" {
		return w, invalid("the message", "is no wake-up; is push.settle of its queue set to consumer?")
	}
	return w, nil
}

// WakeOptions are those of [WorkOptions] that concern one attempt.
type WakeOptions struct {
	Lease, Drain time.Duration
	Log          *slog.Logger
}

// Wake runs handler on the delivery that a wake-up announces, as [Client.Work] would: with heartbeats, and an ack or a nack
// at the end. It reports whether the handler ran, which for a late or a duplicate wake-up it does not.
//
// Unless it returns an error, acknowledge the broker's message, also if the handler has failed: retries are Reknock's.
func (c *Client) Wake(ctx context.Context, queue, receipt string, handler Handler, options WakeOptions) (ran bool, _ error) {
	if receipt == "" {
		return false, invalid("receipt", "is missing; is push.settle of the queue set to consumer?")
	}
	w, err := c.newWorker(queue, handler, WorkOptions{Lease: options.Lease, Drain: options.Drain, Log: options.Log, Limit: 1, UntilIdle: true})
	if err != nil {
		return false, err
	}
	w.receipt = receipt
	if err = w.run(ctx); w.begun == 0 && err == nil {
		err = ctx.Err()
	}
	return w.begun > 0, err
}
