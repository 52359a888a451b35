package dispatch

import (
	"context"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/catalog"
	"github.com/reknock/reknock/internal/store"
)

// Claim is the result of one look at a queue.
type Claim struct {
	Leases []client.Lease
	At     time.Time // by the store's clock
	// NextDue is how soon the queue has more work. It is nil if it has none to give, and also while
	// its provider holds it back: those who WatchDue are then told when its turn has come.
	NextDue *time.Duration
	// Target is the queue's as of the claim, and MaxInFlight that of its provider, or 0.
	Target      *client.Push
	MaxInFlight int
	Pushes      []Push // the leases again, if there is a target

	free        bool // neither a pause nor the provider limits the queue
	outOfTurn   bool
	expired     []*store.Delivery
	heldBy      string         // the provider, if that is why there were no more leases
	heldFor     *time.Duration // nil for until an attempt ends
	yielding    int            // of the leases
	yieldingDue bool           // more of such work is due
}

// Push is a lease that the server itself works on.
type Push struct {
	client.Lease
	Target     client.Push
	OrderKey   string
	Round      int
	Attributes string        // see store.Metadata
	Patience   time.Duration // see catalog.Queue.PushPatience
}

// ClaimPushes grants up to n leases to the server itself, without waiting. A queue
// that has gone, or no longer pushes, has none to give.
func (d *Dispatcher) ClaimPushes(ctx context.Context, queue string, n int) (Claim, error) {
	return d.claim(ctx, queue, n, true, func(g *granting) (err error) {
		if g.queue, err = catalog.In(&g.tx.View).QueueOrDefault(queue); err != nil || g.queue.Push == nil {
			g.queue = nil
			return err
		}
		if g.lease = g.queue.Push.Timeout().Std() + catalog.PushMargin; g.queue.SendsWakeUps() {
			g.lease = g.queue.Lease.Std()
		}
		return nil
	})
}

// terms sets those of a claim. It grants nothing if they name no queue.
type terms func(*granting) error

// claim grants up to n leases. A claimant that cannot wait for its turn does not have to.
func (d *Dispatcher) claim(ctx context.Context, queue string, n int, canWait bool, set terms) (Claim, error) {
	owed, ticket := d.shares.owed(queue), d.turns.ticket(queue)
	claim, err := store.WriteLate(ctx, d.store, func(tx *store.Tx) (Claim, error) {
		g := d.newGranting(tx, n)
		g.owed = owed
		err := set(g)
		if err == nil && g.queue != nil {
			g.outOfTurn = canWait && (ticket.outOfTurn || d.turns.wouldCutIn(g.queue.Provider, queue))
			err = g.run()
		}
		return g.Claim, err
	})
	d.noteClaim(ctx, queue, claim)
	ticket.outOfTurn = claim.outOfTurn
	d.turns.report(queue, ticket, claim)
	return claim, err
}

// standBy prepares a claim for the next commit that adds work to the queue. It has no place in
// a provider's turns, so it grants nothing if that has come to limit anything.
func (d *Dispatcher) standBy(queue string, n int, set terms) (store.Standby, func(context.Context) (Claim, error)) {
	standby, await := store.NewStandby(d.store, func(tx *store.Tx) (Claim, error) {
		g := d.newGranting(tx, n)
		g.onlyIfFree = true
		err := set(g)
		if err == nil {
			err = g.run()
		}
		return g.Claim, err
	})
	return standby, func(ctx context.Context) (Claim, error) {
		claim, err := await(ctx)
		d.noteClaim(ctx, queue, claim)
		return claim, err
	}
}

func (d *Dispatcher) noteClaim(ctx context.Context, queue string, claim Claim) {
	d.logExpired(ctx, claim.expired)
	d.shares.count(queue, claim)
}
