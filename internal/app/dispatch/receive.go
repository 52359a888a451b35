package dispatch

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/app/catalog"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/store"
)

// This file serves consumers in the manner of SQS, whose leases are visibility timeouts.

// Receive asks for messages.
type Receive struct {
	Queue, RequestID string
	Most             int
	Wait, Visibility time.Duration
	// Runs says that the consumer works in the order of the answer, and so can have several messages with one order key.
	Runs bool
	// Sources are the queues whose dead are to be had as well.
	Sources []string
}

// Message is a delivery that has been received, under a lease or as a dead letter.
type Message struct {
	*delivery.Delivery
	Handle     string
	Payload    []byte
	Headers    map[string]string
	Attributes string // see store.Metadata
}

func messageOf(w *store.Work, handle string, headers map[string]string) Message {
	return Message{&w.Delivery.Delivery, handle, w.Payload, headers, w.Attributes}
}

// Receive is Consume for such a consumer.
func (d *Dispatcher) Receive(ctx context.Context, who auth.Caller, r Receive, room Room) ([]Message, error) {
	request := client.ConsumeRequest{
		Queue: r.Queue, RequestID: r.RequestID, Max: r.Most, Wait: client.Duration(r.Wait), Lease: client.Duration(max(r.Visibility, limit.MinLease)),
	}
	if err := cmp.Or(who.NeedsQueue(r.Queue), checkViewer(who, r), checkConsume(request)); err != nil {
		return nil, err
	}
	claim, err := d.consume(ctx, &worker{who: who, lease: request.Lease, receive: &r}, request, room)
	if r.Visibility == 0 && len(claim.Leases) > 0 {
		changes := make([]VisibilityChange, len(claim.Leases))
		for i, lease := range claim.Leases {
			changes[i].Handle = lease.Receipt
		}
		_, _ = d.ChangeVisibility(ctx, who, r.Queue, changes) // if this fails, they are visible a second later
	}
	return claim.Messages, err
}

var errOtherQueue = refuse.Invalid("receipt", "is from another queue")

func pastTimeout(q *catalog.Queue) error {
	return refuse.Invalid("visibility", "would have the attempt take longer than the timeout of queue %s, which is %s", q.Name, q.Timeout)
}

// Delete acks the messages of a queue, and dismisses its dead letters. It returns the refusal of each handle, or nil. An error is the store's.
func (d *Dispatcher) Delete(ctx context.Context, who auth.Caller, queue string, handles []string) ([]error, error) {
	return d.eachHandle(ctx, who, queue, handles, func(i int) Op { return Ack(client.Ack{Receipt: handles[i]}) }, dismissView)
}

// VisibilityChange asks to hide a message for so long from now.
type VisibilityChange struct {
	Handle     string
	Visibility time.Duration
}

// ChangeVisibility answers as Delete does.
func (d *Dispatcher) ChangeVisibility(ctx context.Context, who auth.Caller, queue string, changes []VisibilityChange) ([]error, error) {
	handles := make([]string, len(changes))
	for i, c := range changes {
		handles[i] = c.Handle
	}
	return d.eachHandle(ctx, who, queue, handles, func(i int) Op { return changes[i].op() }, func(v viewed) error { return v.change(changes[v.place].Visibility) })
}

func (c VisibilityChange) op() Op {
	op := newOp(c.Handle, nil, func(s subject) (bool, error) {
		err := s.ChangeVisibility(s.receipt, c.Visibility, s.policy, s.now, random.Float64())
		if errors.Is(err, delivery.ErrPastTimeout) {
			return false, pastTimeout(s.queue)
		}
		return err == nil, err
	})
	op.heartbeat = c.Visibility > 0
	return op
}

// eachHandle settles those that are receipts in one commit, and acts on those of dead letters in another.
func (d *Dispatcher) eachHandle(ctx context.Context, who auth.Caller, queue string, handles []string, opOf func(int) Op, act func(viewed) error) ([]error, error) {
	if err := who.NeedsQueue(queue); err != nil {
		return nil, err
	}
	var ops []Op
	var places []int
	var views []view
	for i, handle := range handles {
		if v, ok := parseView(handle); ok {
			v.place = i
			views = append(views, v)
			continue
		}
		op := opOf(i)
		op.queue = queue
		ops, places = append(ops, op), append(places, i)
	}
	refusals := make([]error, len(handles))
	if len(ops) > 0 {
		results, err := d.SettleBatch(ctx, who, ops)
		if err != nil {
			return nil, err
		}
		for i, result := range results {
			if result.Error != nil {
				refusals[places[i]] = result.Error
			}
		}
	}
	return refusals, d.actOnViews(ctx, who, queue, views, act, refusals)
}
