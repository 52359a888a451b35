package connector

import (
	"context"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/app/dispatch"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/base/wake"
	"github.com/reknock/reknock/internal/rules/delivery"
)

// push makes one attempt, and reports whether the target answered.
func (r *Runner) push(push dispatch.Push) (answered bool) {
	stopBeats := r.keepLease(push)
	result := r.sender.Send(r.sending, push)
	stopBeats()
	r.record(push, result)
	return result.Failure == nil || result.Failure.Kind != delivery.Unavailable
}

// record also takes the result of a push that was cut off.
func (r *Runner) record(push dispatch.Push, result Result) {
	ctx := context.WithoutCancel(r.sending)
	if result.Handed {
		return
	} else if result.Gone {
		r.pause(ctx, push.Queue)
	}
	op := dispatch.Ack(client.Ack{Receipt: push.Receipt})
	if result.Failure != nil {
		op = dispatch.Fail(push.Receipt, *result.Failure)
	}
	// An outcome that is not recorded means a repeat, so this outlasts an outage of the store.
	for !r.settle(ctx, op.UnlessTaken(), push) {
		select {
		case <-time.After(wake.RetryInterval):
		case <-r.sending.Done():
			return
		}
	}
}

// A push that outlasts its timeout has its lease extended this often, and by this much.
const (
	beatGap   = 5 * time.Second
	beatLease = client.Duration(30 * time.Second)
)

// keepLease sends heartbeats for a push that is waited for beyond its timeout.
func (r *Runner) keepLease(push dispatch.Push) (stop func()) {
	timeout := push.Target.Timeout().Std()
	if push.Patience == timeout {
		return func() {}
	}
	ctx, cancel := context.WithCancel(r.sending)
	first := time.AfterFunc(timeout, func() {
		for ; ctx.Err() == nil; wake.Rest(ctx, beatGap) {
			// If the lease is lost, the push goes on all the same: a late ack still spares a repeat.
			_, _ = r.dispatcher.Settle(ctx, auth.Server, dispatch.Extend(client.Extend{Receipt: push.Receipt, Lease: beatLease}))
		}
	})
	return func() { first.Stop(); cancel() }
}

// settle reports whether the store had its say.
func (r *Runner) settle(ctx context.Context, op dispatch.Op, push dispatch.Push) bool {
	_, err := r.dispatcher.Settle(ctx, auth.Server, op)
	overtaken := push.Target.Settle == client.SettleByConsumer && client.CodeOf(err) == client.CodeStaleReceipt
	if err != nil && !overtaken {
		r.log.Error("the outcome of a push was not recorded",
			"event_id", push.EventID, "delivery_id", push.DeliveryID, "attempt", push.Attempt, "error", err)
	}
	return err == nil || refuse.As(err) != nil
}

// pause comes before the settle that frees the slot, so that no further push takes it.
func (r *Runner) pause(ctx context.Context, queue string) {
	if err := r.catalog.PauseAsGone(ctx, queue); err != nil {
		r.log.Error("a queue whose target is gone was not paused", "queue", queue, "error", err)
		return
	}
	r.log.Warn("queue paused: its target is gone; fix its URL, then resume it", "queue", queue)
}
