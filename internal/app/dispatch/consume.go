package dispatch

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/store"
)

// Consume grants leases to a remote worker. It answers as soon as it has one,
// or with none once the request's wait is over.
func (d *Dispatcher) Consume(ctx context.Context, who auth.Caller, request client.ConsumeRequest, room Room) (none client.Leases, _ error) {
	if err := cmp.Or(who.NeedsQueue(request.Queue), checkConsume(request)); err != nil {
		return none, err
	}
	if request.Receipt != "" && !request.HeldOnly {
		return d.take(ctx, who, request)
	}
	claim, err := d.consume(ctx, &worker{who: who, lease: request.Lease, heldOnly: request.HeldOnly}, request, room)
	if len(claim.Leases) == 0 {
		return none, err
	}
	return client.Leases{Items: claim.Leases, Now: client.Time(claim.At)}, nil
}

func (d *Dispatcher) consume(ctx context.Context, w *worker, request client.ConsumeRequest, room Room) (none Claim, _ error) {
	call, end := d.calls.begin(request)
	defer end()
	claim, err := d.claimFor(ctx, claimant{queue: request.Queue, room: room, call: call, worker: w, canWait: request.Wait > 0}, request)
	switch {
	case errors.Is(err, errRepeated):
		return none, nil
	case err != nil:
		return none, err
	case len(claim.Leases) > 0 && ctx.Err() != nil && request.RequestID == "": // one that gave an id may come back for its work
		return none, cmp.Or(d.handBack(ctx, w.who, claim), ctx.Err())
	}
	return claim, nil
}

func (d *Dispatcher) claimFor(ctx context.Context, c claimant, request client.ConsumeRequest) (Claim, error) {
	if !request.HeldOnly {
		c.most = max(request.Max, 1)
		return d.poll(ctx, c, time.Now().Add(request.Wait.Std()))
	}
	// As a claim for no lease, it comes after any claim of this node that is on its way to a commit.
	g := &grant{claimant: c}
	if err := d.store.Do(ctx, store.Claiming, c.size(), g); err != nil {
		return Claim{}, err
	}
	return g.committed(), nil
}

// poll claims until it has a lease, or its wait is over.
func (d *Dispatcher) poll(ctx context.Context, c claimant, until time.Time) (Claim, error) {
	poll, leave := d.polls.join(c.queue)
	defer d.turns.leave(c.queue, func() bool { return d.polls.has(c.queue) })
	defer leave()
	claim, err := d.claimOrView(ctx, c)
	for err == nil {
		if claim.NextDue != nil {
			poll.alarm.Set(*claim.NextDue)
		}
		if len(claim.Leases)+len(claim.Messages) > 0 || !time.Now().Before(until) || d.drained() {
			return claim, nil
		}
		c.call.waiting = true
		offer, await := d.waitingClaim(c)
		select {
		case poll.offersIf(claim.free) <- offer:
			claim, err = await(ctx)
		case <-poll.bell:
			claim, err = d.claimOrView(ctx, c)
		case <-time.After(time.Until(until)):
			return Claim{}, nil
		case <-c.call.repeated:
			err = errRepeated
		case <-d.draining:
			return Claim{}, nil
		case <-ctx.Done():
			return Claim{}, ctx.Err()
		}
	}
	poll.bell.Ring() // the ring that this one may have taken is owed to another
	return Claim{}, err
}

func checkConsume(request client.ConsumeRequest) error {
	if request.HeldOnly && request.RequestID == "" {
		return refuse.Invalid("held_only", "needs a request_id")
	} else if request.Receipt != "" && request.RequestID == "" {
		return refuse.Invalid("receipt", "needs a request_id, by which a duplicate is told from a repeat")
	}
	return cmp.Or(
		refuse.UnlessCount("max", request.Max, limit.Batch),
		refuse.UnlessWithin("wait", request.Wait, 0, limit.Wait),
		checkLease(request.Lease),
		refuse.UnlessID("request_id", request.RequestID),
	)
}

func checkLease(lease client.Duration) error {
	if lease == 0 {
		return nil
	}
	return refuse.UnlessWithin("lease", lease, limit.MinLease, limit.MaxLease)
}

// handBack is for a worker that hung up during the commit.
func (d *Dispatcher) handBack(ctx context.Context, who auth.Caller, claim Claim) error {
	releases := make([]Op, len(claim.Leases))
	for i, lease := range claim.Leases {
		releases[i] = Release(client.Release{Receipt: lease.Receipt})
	}
	_, err := d.SettleBatch(context.WithoutCancel(ctx), who, releases)
	return err
}
