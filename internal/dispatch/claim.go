package dispatch

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/catalog"
	"github.com/reknock/reknock/internal/limit"
	"github.com/reknock/reknock/internal/store"
)

// pushMargin is what a push's lease has beyond its timeout, for recording the outcome.
const pushMargin = 5 * time.Second

// Claim is the result of one look at a queue.
type Claim struct {
	Leases []client.Lease
	// NextDue is how soon the queue has more work, or nil if it has none to give.
	NextDue *time.Duration
	// Push is the queue's target as of the claim.
	Push *client.Push
}

// ClaimPushes grants up to n leases to the server itself, without waiting. A queue
// that has gone, or no longer pushes, has none to give.
func (d *Dispatcher) ClaimPushes(ctx context.Context, queue string, n int) (Claim, error) {
	return store.Write(ctx, d.store, func(tx *store.Tx) (Claim, error) {
		q, err := catalog.In(&tx.View).QueueOrDefault(queue)
		if err != nil || q.Push == nil {
			return Claim{}, err
		}
		return claimFrom(tx, q, n, q.Push.Webhook.Timeout.Std()+pushMargin, "")
	})
}

func claimFrom(tx *store.Tx, q *catalog.Queue, n int, lease time.Duration, requestID string) (claim Claim, err error) {
	g := granting{tx: tx, queue: q, lease: lease, requestID: requestID, room: store.Room{Leases: n, Bytes: limit.Claim}}
	if requestID != "" {
		g.work, err = tx.Held(q.Name, requestID)
	}
	if err == nil && !q.Paused {
		claim.NextDue, err = g.fill()
	}
	claim.Push, claim.Leases = q.Push, make([]client.Lease, len(g.work))
	for i, w := range g.work {
		claim.Leases[i] = leaseOf(w)
	}
	return claim, err
}

// granting is one claim on its way through a transaction.
type granting struct {
	tx        *store.Tx
	queue     *catalog.Queue
	lease     time.Duration
	requestID string
	room      store.Room
	work      []*store.Work
}

// fill grants what is due, and returns how soon there is more. What yields is looked for only
// if the rest has left room and something is still due, so it costs a usual claim nothing.
func (g *granting) fill() (next *time.Duration, err error) {
	if len(g.work) > 0 { // a repeat, which gets what it got before
		return g.tx.NextDue(g.queue.Name)
	}
	for _, yielding := range []bool{false, true} {
		if err := g.grant(yielding); err != nil {
			return nil, err
		}
		if next, err = g.tx.NextDue(g.queue.Name); next == nil || *next > 0 || g.room.Leases == 0 {
			break
		}
	}
	return unlessHeld(next, len(g.work)), err
}

func (g *granting) grant(yielding bool) error {
	work, err := g.tx.Due(g.queue.Name, yielding, g.room)
	if err != nil {
		return err
	}
	policy := g.queue.Policy()
	claimed := make([]*store.Delivery, len(work))
	for i, w := range work {
		if err := w.Claim(g.lease, policy, g.tx.Now, rand.Uint64()); err != nil {
			return err
		}
		w.RequestID, claimed[i] = g.requestID, &w.Delivery
		g.room.Leases, g.room.Bytes = g.room.Leases-1, g.room.Bytes-len(w.Payload)
	}
	g.work = append(g.work, work...)
	return g.tx.Save(claimed...)
}

// unlessHeld puts off the next look if work is due and none could be taken. Another
// writer holds it then, and to look again at once would spin until that one commits.
func unlessHeld(next *time.Duration, taken int) *time.Duration {
	if next != nil && *next <= 0 && taken == 0 {
		return new(20 * time.Millisecond)
	}
	return next
}

func leaseOf(w *store.Work) client.Lease {
	return client.Lease{
		Receipt:    w.Receipt().String(),
		DeliveryID: w.ID.String(),
		EventID:    w.EventID,
		Queue:      w.Queue,
		Topic:      w.Topic,
		Key:        w.Key(),
		Attempt:    w.Attempts,
		Payload:    w.Payload,
		Entity:     w.Entity,
		LeaseUntil: client.Time(w.LeaseUntil),
		MaybeSent:  w.MaybeSent,
	}
}
