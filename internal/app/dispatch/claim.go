package dispatch

import (
	"cmp"
	"context"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/app/catalog"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/rules/fair"
	"github.com/reknock/reknock/internal/store"
)

// Claim is the result of one look at a queue.
type Claim struct {
	Leases []client.Lease
	At     time.Time // by the store's clock
	// NextDue is how soon the queue has more work. It is nil if it has none to give, and also while
	// its provider holds it back: those who WatchDue are then told when its turn has come.
	NextDue *time.Duration
	// TooLarge is the size of the next delivery, if the claim had no room for that.
	TooLarge int
	// Crowded says that a tenant was passed over because it has its share of the slots.
	Crowded bool
	// Target is the queue's as of the claim, and MaxInFlight that of its provider, or 0.
	Target      *client.Push
	MaxInFlight int
	Pushes      []Push    // the leases again, if there is a target
	Messages    []Message // the leases again, for a Receive, or else dead letters

	free      bool // neither a pause nor the provider limits the queue
	outOfTurn bool
	ended     []*store.Delivery // without an attempt: they had expired, or were damaged
	heldBy    string            // the provider, if that is why there were no more leases
	heldFor   *time.Duration    // nil for until an attempt ends
	again     bool              // it got nothing, and has cleared the way for the next
	lead      *fair.Lead        // if it granted anything
}

// Push is a lease that the server itself works on.
type Push struct {
	client.Lease
	Target     client.Push
	OrderKey   string
	Round      int
	Attributes string        // see store.Metadata
	Size       int           // of the payload and the metadata
	Patience   time.Duration // see catalog.Queue.PushPatience
}

// Room is the memory for the payloads of claims.
type Room interface {
	// Allowance returns how much a claim may take, or refuses.
	Allowance() (bytes int, err error)
	Take(bytes int)
}

// Slots is a provider's room for pushes on this node.
type Slots interface {
	// Holders returns how many tenants have pushes in flight.
	Holders() int
	// Share answers a claim that has granted so many leases in all. By the store's count no more than mostFree slots are left.
	Share(d fair.Demand, inAll, mostFree int) fair.Share
}

// ClaimPushes grants up to n leases to the server itself, without waiting. A queue
// that has gone, or no longer pushes, has none to give.
func (d *Dispatcher) ClaimPushes(ctx context.Context, queue string, n int, room Room, slots Slots) (Claim, error) {
	return d.claim(ctx, claimant{queue: queue, most: n, room: room, slots: slots, call: &call{}, canWait: true})
}

// claimant is who asks for leases: a worker, or else the server for its pushes.
type claimant struct {
	queue   string
	most    int
	room    Room
	slots   Slots // nil for a worker
	call    *call
	worker  *worker
	canWait bool // for its queue's turn at a provider
}

// worker is a remote claimant.
type worker struct {
	who   auth.Caller
	lease client.Duration // or 0 for the queue's
	// heldOnly asks for no new lease.
	heldOnly bool
	receive  *Receive // if that is how it asks
}

func (w *worker) receives() bool { return w != nil && w.receive != nil }

// longestRun is how many deliveries of one order key the claimant takes at once.
func (c *claimant) longestRun() int {
	if c.worker.receives() && c.worker.receive.Runs {
		return c.most
	}
	return 1
}

// terms returns the queue to claim from, or nil if it has nothing for the claimant, and the length of a lease.
func (c *claimant) terms(queues catalog.Loaded) (*catalog.Queue, time.Duration, error) {
	if c.worker == nil {
		q, err := queues.QueueOrDefault(c.queue)
		if err != nil || q.Push == nil {
			return nil, 0, err
		} else if q.SendsWakeUps() {
			return q, q.Lease.Std(), nil
		}
		return q, q.Push.Timeout().Std() + catalog.PushMargin, nil
	}
	q, err := queues.Queue(c.queue)
	switch {
	case err != nil:
		return nil, 0, err
	case q.Push != nil && !c.worker.heldOnly:
		return nil, 0, refuse.With(client.CodeWrongState, "queue %s pushes to a target, so workers cannot consume it; unset its push first", c.queue)
	case c.worker.receives() && c.worker.lease > q.Timeout:
		return nil, 0, pastTimeout(q)
	}
	return q, cmp.Or(c.worker.lease, q.Lease).Std(), nil
}

func (c *claimant) size() store.Size { return store.Size{Rows: c.most} }

func (d *Dispatcher) claim(ctx context.Context, c claimant) (Claim, error) {
	for {
		if claim, err := d.claimOnce(ctx, c); err != nil || !claim.again {
			return claim, err
		}
	}
}

func (d *Dispatcher) claimOnce(ctx context.Context, c claimant) (Claim, error) {
	ticket := d.turns.ticket(c.queue)
	g := &grant{claimant: c, tracer: d.tracer, leads: &d.leads, outOfTurn: func(provider string) bool {
		return c.canWait && (ticket.outOfTurn || d.turns.wouldCutIn(provider, c.queue))
	}}
	claim, err := d.result(ctx, g, d.store.Do(ctx, store.Claiming, c.size(), g))
	ticket.outOfTurn = claim.outOfTurn
	d.turns.report(c.queue, ticket, claim)
	return claim, err
}

// waitingClaim prepares a claim for the next group that publishes work to the queue. It has no place in
// a provider's turns, so it grants nothing if that has come to limit anything.
func (d *Dispatcher) waitingClaim(c claimant) (_ *store.Request, await func(context.Context) (Claim, error)) {
	g := &grant{claimant: c, tracer: d.tracer, leads: &d.leads}
	request := store.NewWaitingClaim(c.size(), g)
	return request, func(ctx context.Context) (Claim, error) { return d.result(ctx, g, d.store.Await(ctx, request)) }
}

func (d *Dispatcher) result(ctx context.Context, g *grant, err error) (Claim, error) {
	if err != nil {
		return Claim{}, err
	}
	claim := g.committed()
	d.logUnattempted(ctx, claim.ended)
	if claim.lead != nil {
		d.leads.keep(g.queue, *claim.lead)
	}
	return claim, nil
}
