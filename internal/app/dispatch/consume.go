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
	"github.com/reknock/reknock/internal/store"
)

// Room is the memory for the payloads of claims that are yet to be answered.
type Room interface {
	// Allowance returns how much a claim may take, or refuses.
	Allowance() (bytes int, err error)
	Take(bytes int)
}

// Consume grants leases to a remote worker. It answers as soon as it has one,
// or with none once the request's wait is over.
func (d *Dispatcher) Consume(ctx context.Context, who auth.Caller, request client.ConsumeRequest, room Room) (none client.Leases, _ error) {
	if err := cmp.Or(who.NeedsQueue(request.Queue), checkConsume(request)); err != nil {
		return none, err
	}
	if request.Receipt != "" && !request.HeldOnly {
		return d.take(ctx, who, request)
	}
	call, end := d.calls.begin(request)
	defer end()
	if request.HeldOnly {
		return d.held(ctx, call, room)
	}
	claim, err := d.poll(ctx, request, call, workersTerms(who, request, call, room))
	switch {
	case errors.Is(err, errRepeated):
		return none, nil
	case err != nil || len(claim.Leases) == 0:
		return none, err
	case ctx.Err() != nil && request.RequestID == "": // one that gave an id may come back for its work
		return none, cmp.Or(d.handBack(ctx, who, claim), ctx.Err())
	}
	return client.Leases{Items: claim.Leases, Now: client.Time(claim.At)}, nil
}

// poll claims until it has a lease, or its wait is over.
func (d *Dispatcher) poll(ctx context.Context, request client.ConsumeRequest, call *call, set terms) (Claim, error) {
	queue, n, until := request.Queue, max(request.Max, 1), time.Now().Add(request.Wait.Std())
	poll, leave := d.polls.join(queue)
	defer d.turns.leave(queue, func() bool { return d.polls.has(queue) })
	defer leave()
	claim, err := d.claim(ctx, queue, n, request.Wait > 0, set)
	for err == nil {
		if claim.NextDue != nil {
			poll.alarm.Set(*claim.NextDue)
		}
		if len(claim.Leases) > 0 || !time.Now().Before(until) || d.drained() {
			return claim, nil
		}
		call.waiting = true
		standby, await := d.standBy(queue, n, set)
		select {
		case poll.standbysIf(claim.free) <- standby:
			claim, err = await(ctx)
		case <-poll.bell:
			claim, err = d.claim(ctx, queue, n, true, set)
		case <-time.After(time.Until(until)):
			return Claim{}, nil
		case <-call.repeated:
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

// held goes by way of a write as late as a claim, so that it comes after a claim of this node that is on its way to a commit.
func (d *Dispatcher) held(ctx context.Context, call *call, room Room) (client.Leases, error) {
	return store.WriteLate(ctx, d.store, func(tx *store.Tx) (client.Leases, error) {
		q, err := catalog.In(&tx.View).Queue(call.Queue)
		if err == nil {
			_, err = room.Allowance()
		}
		if err != nil {
			return client.Leases{}, err
		}
		leases, err := heldBy(tx, q, call.RequestID)
		room.Take(sizeOf(leases.Items))
		return leases, cmp.Or(err, call.record(tx, len(leases.Items)))
	})
}

func heldBy(tx *store.Tx, q *catalog.Queue, requestID string) (leases client.Leases, _ error) {
	held, err := tx.Held(q.Name, requestID)
	for _, w := range held {
		leases.Items, leases.Now = append(leases.Items, leaseOf(w, q.Policy())), client.Time(tx.Now)
	}
	return leases, err
}

func sizeOf(leases []client.Lease) (bytes int) {
	const besidesPayload = 512
	for i := range leases {
		bytes += len(leases[i].Payload) + besidesPayload
		for name, value := range leases[i].Headers {
			bytes += len(name) + len(value)
		}
	}
	return bytes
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

func workersTerms(who auth.Caller, request client.ConsumeRequest, call *call, room Room) terms {
	return func(g *granting) (err error) {
		if err := who.Recheck(&g.tx.View); err != nil { // a long poll must not outlive its token
			return err
		}
		if err := call.check(g.tx); err != nil {
			return err
		}
		if g.queue, err = catalog.In(&g.tx.View).Queue(request.Queue); err != nil {
			return err
		}
		if g.queue.Push != nil {
			return refuse.With(client.CodeWrongState,
				"queue %s pushes to a target, so workers cannot consume it; unset its push first", request.Queue)
		}
		g.lease, g.call, g.room = cmp.Or(request.Lease, g.queue.Lease).Std(), call, room
		g.want.Bytes, err = room.Allowance()
		return err
	}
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
