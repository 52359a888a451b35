package sqs

import (
	"cmp"
	"context"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/dispatch"
	"github.com/reknock/reknock/internal/base/refuse"
)

// handled names a message that has been received.
type handled struct {
	entry
	ReceiptHandle     string
	VisibilityTimeout *int
}

type handleRequest struct {
	ofQueue
	handled
}

// settleFunc returns the refusal of each entry, or nil. An error is about them all.
type settleFunc func(ctx context.Context, c call, queue string, entries []handled) ([]error, error)

func (d *door) deleteMessage(ctx context.Context, c call, in handleRequest) (empty, error) {
	return d.settleOne(ctx, c, in, d.delete)
}

func (d *door) deleteMessageBatch(ctx context.Context, c call, in batchRequest[handled]) (batchAnswer[entry], error) {
	return d.settleBatch(ctx, c, in, "DeleteMessageBatchRequestEntry", d.delete)
}

func (d *door) changeVisibility(ctx context.Context, c call, in handleRequest) (empty, error) {
	return d.settleOne(ctx, c, in, d.change)
}

func (d *door) changeVisibilityBatch(ctx context.Context, c call, in batchRequest[handled]) (batchAnswer[entry], error) {
	return d.settleBatch(ctx, c, in, "ChangeMessageVisibilityBatchRequestEntry", d.change)
}

func (d *door) settleOne(ctx context.Context, c call, in handleRequest, settle settleFunc) (none empty, _ error) {
	q, err := d.recent(ctx, c, in.ofQueue)
	if err != nil {
		return none, err
	} else if in.ReceiptHandle == "" {
		return none, missing("ReceiptHandle")
	}
	refusals, err := settle(ctx, c, q.Name, []handled{in.handled})
	switch {
	case err != nil:
		return none, err
	case blamesHandle(refusals[0]):
		return none, invalidHandle.with("The input receipt handle is invalid.")
	case isStale(refusals[0]):
		return none, notInFlight.with(staleHandle, in.ReceiptHandle)
	}
	return none, refusals[0]
}

func (d *door) settleBatch(ctx context.Context, c call, in batchRequest[handled], shape string, settle settleFunc) (answer batchAnswer[entry], _ error) {
	q, err := d.recent(ctx, c, in.ofQueue)
	if err := cmp.Or(err, checkBatch(in.Entries, shape)); err != nil {
		return answer, err
	}
	refusals, err := settle(ctx, c, q.Name, in.Entries.first)
	if err != nil {
		return answer, err
	}
	for i, e := range in.Entries.first {
		if blamesHandle(refusals[i]) {
			refusals[i] = invalidHandle.with("The input receipt handle %.200q is not a valid receipt handle.", e.ReceiptHandle)
		} else if isStale(refusals[i]) { // in a batch SQS gives this code, and libraries pass over it
			refusals[i] = invalidHandle.with(staleHandle, e.ReceiptHandle)
		}
		answer.note(e.entry, e.entry, d.translate(c.request, refusals[i]))
	}
	return answer, nil
}

const staleHandle = "Value %s for parameter ReceiptHandle is invalid. Reason: Message does not exist or is not available for visibility timeout change."

func isStale(err error) bool { return client.CodeOf(err) == client.CodeStaleReceipt }

func blamesHandle(err error) bool {
	refusal := refuse.As(err)
	return refusal != nil && refusal.Field == "receipt"
}

// delete succeeds for a handle that is no longer good, as in SQS. The message then stays with whoever has it now.
func (d *door) delete(ctx context.Context, c call, queue string, entries []handled) ([]error, error) {
	handles := make([]string, len(entries))
	for i, e := range entries {
		handles[i] = e.ReceiptHandle
	}
	refusals, err := d.Dispatcher.Delete(ctx, c.Who, queue, handles)
	for i, refusal := range refusals {
		if isStale(refusal) {
			refusals[i] = nil
		}
	}
	return refusals, err
}

func (d *door) change(ctx context.Context, c call, queue string, entries []handled) ([]error, error) {
	refusals := make([]error, len(entries))
	var changes []dispatch.VisibilityChange
	var places []int
	for i, e := range entries {
		if e.VisibilityTimeout == nil {
			refusals[i] = missing("VisibilityTimeout")
		} else if refusals[i] = checkVisibility(*e.VisibilityTimeout); refusals[i] == nil {
			changes, places = append(changes, dispatch.VisibilityChange{Handle: e.ReceiptHandle, Visibility: span(*e.VisibilityTimeout).Std()}), append(places, i)
		}
	}
	results, err := d.Dispatcher.ChangeVisibility(ctx, c.Who, queue, changes)
	for i, refusal := range results {
		refusals[places[i]] = refusal
	}
	return refusals, err
}
