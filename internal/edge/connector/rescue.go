package connector

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"
)

// This file is about messages that a holder may be forced to hand back.

// holdTime is well under a minute, the shortest consumer timeout that RabbitMQ supports. At that it takes back all that a consumer has.
const holdTime = 30 * time.Second

// Stalls remembers, across restarts and nodes, the queues that have a message which can be neither stored nor copied.
type Stalls interface {
	Stalled(ctx context.Context, name string) (bool, error)
	SetStalled(ctx context.Context, name string, stalled bool) error
}

func (h *holder) atRisk() bool {
	return slices.ContainsFunc(h.held, func(t *taken) bool { return t.HandedBack || time.Since(t.at) > holdTime })
}

// rescue stops taking, and saves what it can of all that the broker has handed out. A full
// queue then takes more than its max_backlog, by what one subscription may have unacknowledged.
func (h *holder) rescue(ctx context.Context) (err error) {
	if inbox, limited := h.inbox.(LimitedInbox); limited {
		var late []Incoming
		late, err = inbox.Pause(ctx)
		h.hold(h.held, late...)
	}
	h.taking = false
	return cmp.Or(err, h.advance(ctx, true), h.requeue(context.WithoutCancel(ctx)))
}

// requeue replaces by a copy each message that has been handed back before. The copy is last in its queue, which is better than lost.
func (h *holder) requeue(ctx context.Context) error {
	worn := slices.DeleteFunc(slices.Clone(h.held), func(t *taken) bool { return !t.HandedBack || t.stage == toAck })
	if len(worn) == 0 || h.spent() {
		return nil
	}
	err := h.canSend(ctx)
	for i := 0; i < len(worn) && err == nil; i++ {
		err = h.send(ctx, worn[i], func(ctx context.Context, conn Conn) error {
			return conn.(Requeuer).Requeue(ctx, h.From, worn[i].Incoming)
		})
	}
	if moved := len(h.at(toAck)); moved > 0 {
		h.link.log.Warn("messages moved to the end of their queue, to keep them from its delivery limit", "from", h.From, "count", moved)
	}
	return cmp.Or(err, h.ack(ctx))
}

// canSend keeps Stalls up to date. If nothing can be copied, to take nothing more is all that is left to keep a message from its limit.
// It also meets an alarm in the place of a real copy, which would time out, be sent again, and arrive twice.
func (h *holder) canSend(ctx context.Context) error {
	if _, limited := h.inbox.(LimitedInbox); !limited {
		return nil
	}
	err := h.call(ctx, func(ctx context.Context, conn Conn) error { return conn.(Requeuer).CanSend(ctx) })
	if stalled := err != nil; stalled != h.stalled && h.stalls.SetStalled(ctx, h.stallName(), stalled) == nil {
		h.stalled = stalled
	}
	return err
}

func (h *holder) unlessStalled(ctx context.Context) (err error) {
	if h.stalled, err = h.stalls.Stalled(ctx, h.stallName()); !h.stalled {
		return err
	}
	if err := h.canSend(ctx); err != nil {
		return fmt.Errorf("a message in %s could not be set aside, so none is taken until the broker lets Reknock publish: %w", h.From, err)
	}
	return nil
}

func (h *holder) stallName() string { return h.link.Name + "/" + h.From }
