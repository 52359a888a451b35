package dispatch

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/catalog"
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
	var work []*store.Work
	if requestID != "" {
		work, err = tx.Held(q.Name, requestID)
	}
	if err == nil && len(work) == 0 && !q.Paused {
		work, err = grant(tx, q, n, lease, requestID)
	}
	if err != nil {
		return claim, err
	}
	claim = Claim{Push: q.Push, Leases: make([]client.Lease, len(work))}
	for i, w := range work {
		claim.Leases[i] = leaseOf(w)
	}
	if q.Paused {
		return claim, nil
	}
	claim.NextDue, err = tx.NextDue(q.Name)
	claim.NextDue = unlessHeld(claim.NextDue, len(work))
	return claim, err
}

// unlessHeld puts off the next look if work is due and none could be taken. Another
// writer holds it then, and to look again at once would spin until that one commits.
func unlessHeld(next *time.Duration, taken int) *time.Duration {
	if next != nil && *next <= 0 && taken == 0 {
		return new(20 * time.Millisecond)
	}
	return next
}

func grant(tx *store.Tx, q *catalog.Queue, n int, lease time.Duration, requestID string) ([]*store.Work, error) {
	work, err := tx.Due(q.Name, n)
	if err != nil {
		return nil, err
	}
	policy := q.Policy()
	claimed := make([]*store.Delivery, len(work))
	for i, w := range work {
		if err := w.Claim(lease, policy, tx.Now, rand.Uint64()); err != nil {
			return nil, err
		}
		w.RequestID = requestID
		claimed[i] = &w.Delivery
	}
	return work, tx.Save(claimed...)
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
