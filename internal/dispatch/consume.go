package dispatch

import (
	"cmp"
	"context"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/auth"
	"github.com/reknock/reknock/internal/catalog"
	"github.com/reknock/reknock/internal/limit"
	"github.com/reknock/reknock/internal/refuse"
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
	if request.HeldOnly {
		return d.held(ctx, request, room)
	} else if request.Receipt != "" {
		return d.take(ctx, who, request)
	}
	poll, leave := d.polls.join(request.Queue)
	defer d.turns.leave(request.Queue, func() bool { return d.polls.has(request.Queue) })
	defer leave()
	until := time.Now().Add(request.Wait.Std())
	for {
		claim, err := d.claimForWorker(ctx, who, request, room)
		if err != nil {
			poll.bell.Ring() // the ring that this one may have taken is owed to another
			return none, err
		}
		if claim.NextDue != nil {
			poll.alarm.Set(*claim.NextDue)
		}
		if len(claim.Leases) > 0 {
			return client.Leases{Items: claim.Leases, Now: client.Time(claim.At)}, nil
		} else if !time.Now().Before(until) || d.drained() {
			return none, nil
		}
		select {
		case <-poll.bell:
		case <-time.After(time.Until(until)):
			return none, nil
		case <-d.draining:
			return none, nil
		case <-ctx.Done():
			return none, ctx.Err()
		}
	}
}

// held goes by way of a write, so that it comes after a claim of this node that is on its way to a commit.
func (d *Dispatcher) held(ctx context.Context, request client.ConsumeRequest, room Room) (client.Leases, error) {
	return store.Write(ctx, d.store, func(tx *store.Tx) (client.Leases, error) {
		q, err := catalog.In(&tx.View).Queue(request.Queue)
		if err == nil {
			_, err = room.Allowance()
		}
		if err != nil {
			return client.Leases{}, err
		}
		leases, err := heldBy(tx, q, request.RequestID)
		room.Take(sizeOf(leases.Items))
		return leases, err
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

// claimForWorker hands the work straight back if the worker hung up during the
// commit. One that gave a request id may come back for it, and keeps it.
func (d *Dispatcher) claimForWorker(ctx context.Context, who auth.Caller, request client.ConsumeRequest, room Room) (Claim, error) {
	if err := who.Recheck(ctx); err != nil { // a long poll must not outlive its token
		return Claim{}, err
	}
	claim, err := d.claim(ctx, request.Queue, max(request.Max, 1), request.Wait > 0, func(g *granting) (err error) {
		if g.queue, err = catalog.In(&g.tx.View).Queue(request.Queue); err != nil {
			return err
		}
		if g.queue.Push != nil {
			return refuse.With(client.CodeWrongState,
				"queue %s pushes to a target, so workers cannot consume it; set it without push first", request.Queue)
		}
		g.lease, g.requestID, g.room = cmp.Or(request.Lease, g.queue.Lease).Std(), request.RequestID, room
		g.want.Bytes, err = room.Allowance()
		return err
	})
	if err != nil || ctx.Err() == nil || request.RequestID != "" {
		return claim, err
	}
	releases := make([]Op, len(claim.Leases))
	for i, lease := range claim.Leases {
		releases[i] = Release(client.Release{Receipt: lease.Receipt})
	}
	_, err = d.SettleBatch(context.WithoutCancel(ctx), who, releases)
	return Claim{}, cmp.Or(err, ctx.Err())
}
