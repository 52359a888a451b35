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

	yielding    int  // of the leases
	yieldingDue bool // more of such work is due
}

// ClaimPushes grants up to n leases to the server itself, without waiting. A queue
// that has gone, or no longer pushes, has none to give.
func (d *Dispatcher) ClaimPushes(ctx context.Context, queue string, n int) (Claim, error) {
	return d.claim(ctx, queue, n, func(g *granting) (err error) {
		if g.queue, err = catalog.In(&g.tx.View).QueueOrDefault(queue); err != nil || g.queue.Push == nil {
			g.queue = nil
			return err
		}
		g.lease = g.queue.Push.Webhook.Timeout.Std() + pushMargin
		return nil
	})
}

// claim grants up to n leases on the terms that prepare sets. It grants none if that sets no queue.
func (d *Dispatcher) claim(ctx context.Context, queue string, n int, prepare func(*granting) error) (Claim, error) {
	owed := d.shares.owed(queue)
	claim, err := store.Write(ctx, d.store, func(tx *store.Tx) (Claim, error) {
		g := granting{tx: tx, room: store.Room{Leases: n, Bytes: limit.Claim}, owed: owed}
		err := prepare(&g)
		if err == nil && g.queue != nil {
			err = g.run()
		}
		return g.Claim, err
	})
	if err == nil {
		d.shares.count(queue, claim)
	}
	return claim, err
}

// granting is one claim on its way through a transaction.
type granting struct {
	Claim
	tx        *store.Tx
	queue     *catalog.Queue
	lease     time.Duration
	requestID string
	room      store.Room
	owed      int // to work that yields
}

func (g *granting) run() error {
	if g.Push = g.queue.Push; g.requestID != "" {
		held, err := g.tx.Held(g.queue.Name, g.requestID)
		if err != nil {
			return err
		}
		for _, w := range held { // a repeat gets what it got before, and no more
			g.Leases, g.room.Leases = append(g.Leases, leaseOf(w)), 0
		}
	}
	if g.queue.Paused {
		return nil
	}
	err := g.fill()
	g.NextDue = unlessHeld(g.NextDue, len(g.Leases))
	return err
}

// fill looks for work that yields only once it is known to be due, so that costs a usual claim nothing.
func (g *granting) fill() (err error) {
	if err := g.grant(true, g.owed); err != nil {
		return err
	}
	for _, yielding := range []bool{false, true} {
		if err := g.grant(yielding, g.room.Leases); err != nil {
			return err
		}
		if g.NextDue, g.yieldingDue, err = g.tx.NextDue(g.queue.Name); !g.yieldingDue || g.room.Leases == 0 {
			break
		}
	}
	return err
}

func (g *granting) grant(yielding bool, most int) error {
	room := store.Room{Leases: min(most, g.room.Leases), Bytes: g.room.Bytes}
	if room.Leases == 0 {
		return nil
	}
	work, err := g.tx.Due(g.queue.Name, yielding, room)
	if err != nil {
		return err
	}
	if yielding {
		g.yielding += len(work)
	}
	policy := g.queue.Policy()
	claimed := make([]*store.Delivery, len(work))
	for i, w := range work {
		if err := w.Claim(g.lease, policy, g.tx.Now, rand.Uint64()); err != nil {
			return err
		}
		w.RequestID, claimed[i], g.Leases = g.requestID, &w.Delivery, append(g.Leases, leaseOf(w))
		g.room.Leases, g.room.Bytes = g.room.Leases-1, g.room.Bytes-len(w.Payload)
	}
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
