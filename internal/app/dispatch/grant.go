package dispatch

import (
	"cmp"
	"slices"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/catalog"
	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/store"
)

// grant is the store.Command that claims.
type grant struct {
	claimant
	tracer Tracer
	owed   int // of the leases, to work that yields
	// outOfTurn is nil for a claim that takes no part in a provider's turns.
	outOfTurn func(provider string) bool

	grantRun
}

// grantRun is what each run of a grant starts afresh.
type grantRun struct {
	set      *store.WorkingSet
	settings *catalog.Queue
	lease    time.Duration
	refusal  error
	recheck  func() error
	due      *store.Due // nil if no new lease is to be granted
	refused  bool       // by the provider, which was not locked for that

	leasesLeft, bytesLeft int
	granted               []*store.Work
	claim                 Claim // without its leases
}

func (g *grant) Keys(k *store.Keys) { k.Queues = append(k.Queues, g.queue) }

func (g *grant) Plan(set *store.WorkingSet) {
	g.grantRun = grantRun{set: set, leasesLeft: g.most, recheck: func() error { return nil }}
	if g.worker != nil { // a long poll must not outlive its token
		g.recheck = g.worker.who.PlanRecheck(set)
	}
	if g.call.RequestID != "" {
		set.PlanPoll(g.call.Poll)
	}
	g.settings, g.lease, g.refusal = g.terms(catalog.Of(set))
	if g.settings != nil && !g.settings.Paused && g.most > 0 {
		g.refusal = g.planDue()
	}
}

func (g *grant) planDue() error {
	bytes, err := g.room.Allowance()
	if err != nil {
		return err
	}
	want := store.Want{Leases: g.most, Bytes: bytes, Owed: g.owed}
	gate, err := gateOf(g.set, g.settings)
	if err != nil || gate.limiting() && g.outOfTurn == nil {
		return err
	} else if gate.limiting() {
		g.refused = gate.plan(&want)
	}
	g.set.PlanDue(g.queue, want)
	g.due = g.set.Due(g.queue)
	return nil
}

func (g *grant) Decide(set *store.WorkingSet) (err error) {
	if err := cmp.Or(g.recheck(), g.call.check(set), g.refusal); err != nil || g.settings == nil {
		return err
	}
	// Only now is it known what the group's earlier claims have taken.
	if g.bytesLeft, err = g.room.Allowance(); err != nil {
		return err
	}
	g.claim.At, g.claim.Target = set.Now, g.settings.Push
	if err := g.repeatHeld(); err != nil {
		return err
	}
	if g.due != nil {
		if err := g.grantNew(); err != nil {
			return err
		}
	}
	g.room.Take(sizeOf(g.granted))
	g.call.record(set, len(g.granted))
	return nil
}

// repeatHeld gives a repeated call what it got before, and no more.
func (g *grant) repeatHeld() error {
	if g.call.RequestID == "" {
		return nil
	}
	held, err := g.set.Held(g.call.Poll)
	g.granted = slices.Clone(held)
	if len(held) > 0 {
		g.leasesLeft = 0
	}
	return err
}

func (g *grant) grantNew() error {
	if g.leasesLeft > 0 && g.due.Crowded && g.due.Next(false) == nil && g.due.Next(true) == nil {
		return store.ErrGroupFull
	}
	gate, err := gateOf(g.set, g.settings)
	if err != nil {
		return err
	}
	g.claim.MaxInFlight, g.claim.free = gate.MaxInFlight, !gate.limiting()
	switch {
	case g.claim.free || len(g.granted) > 0:
		return g.fill()
	case g.outOfTurn == nil:
		return nil
	}
	return g.fillThrough(gate)
}

func (g *grant) fillThrough(gate *gate) error {
	g.leasesLeft = min(g.leasesLeft, gate.allowed())
	g.claim.outOfTurn = g.outOfTurn(gate.Name)
	if g.claim.outOfTurn || g.refused {
		g.leasesLeft = 0
	}
	if err := g.fill(); err != nil {
		return err
	}
	c := &g.claim
	gate.took(len(g.granted))
	if g.moreDue() && g.leasesLeft == 0 && len(g.granted) < g.most {
		c.NextDue, c.heldBy, c.heldFor = nil, gate.Name, gate.hold()
	}
	if g.refused {
		return nil
	}
	return catalog.Of(g.set).SavePacer(gate.Provider)
}

func (g *grant) moreDue() bool { return g.due.More(false) || g.due.More(true) }

// fill takes the share that is owed to work that yields, then the other work, and then more of what yields.
func (g *grant) fill() error {
	if err := cmp.Or(g.take(true, g.owed), g.take(false, g.most), g.take(true, g.most)); err != nil {
		return err
	}
	c := &g.claim
	if g.moreDue() {
		c.NextDue = unlessHeld(new(time.Duration(0)), len(g.granted))
	} else if !g.due.NextAt.IsZero() {
		c.NextDue = new(g.due.NextAt.Sub(g.set.Now))
	}
	if g.leasesLeft > 0 {
		c.TooLarge = cmp.Or(c.TooLarge, g.due.TooLarge)
	}
	c.yieldingDue = g.due.More(true)
	return nil
}

func (g *grant) take(yielding bool, most int) error {
	policy, now := g.settings.Policy(), g.set.Now
	for w := g.due.Next(yielding); w != nil && most > 0 && g.leasesLeft > 0; w = g.due.Next(yielding) {
		switch {
		case w.Expire(now): // the sweep may be behind. If claims only skipped these, each would scan them all again
			g.claim.ended = append(g.claim.ended, w.Delivery)
		case w.Damaged:
			w.FailDamaged(policy, now)
			g.claim.ended = append(g.claim.ended, w.Delivery)
		case w.Size > g.bytesLeft:
			g.claim.TooLarge = w.Size
			return nil
		default:
			if err := g.start(w, policy); err != nil {
				return err
			}
			most--
		}
		g.set.Save(w.Delivery)
	}
	return nil
}

func (g *grant) start(w *store.Work, policy delivery.Policy) error {
	if err := w.Claim(g.lease, policy, g.set.Now, random.Uint64()); err != nil {
		return err
	}
	if g.tracer != nil {
		w.LastAttempt().Span = g.tracer.Begin(w.Trace)
	}
	w.RequestID = g.call.RequestID
	if w.RequestID != "" {
		g.set.Hold(g.call.Poll, w)
	}
	g.granted = append(g.granted, w)
	if w.Yields {
		g.claim.yielding++
	}
	g.leasesLeft, g.bytesLeft = g.leasesLeft-1, g.bytesLeft-w.Size
	return nil
}

// unlessHeld puts off the next look if work is due and none could be taken. Another
// writer holds it then, and to look again at once would spin until that one commits.
func unlessHeld(next *time.Duration, taken int) *time.Duration {
	if next != nil && *next <= 0 && taken == 0 {
		return new(20 * time.Millisecond)
	}
	return next
}

// committed returns the claim with its leases. Their keys take a while to work out, so that is not done in the writer's time.
func (g *grant) committed() Claim {
	c := g.claim
	c.Leases = slices.Grow(c.Leases, len(g.granted))
	for _, w := range g.granted {
		lease := leaseOf(w, g.settings.Policy())
		c.Leases = append(c.Leases, lease)
		if c.Target != nil {
			c.Pushes = append(c.Pushes, Push{lease, *c.Target, w.OrderKey, w.Round(), w.Attributes, w.Size, g.settings.PushPatience()})
		}
	}
	return c
}

func sizeOf(granted []*store.Work) (bytes int) {
	const besidesBody = 512
	for _, w := range granted {
		bytes += len(w.Payload) + len(w.Headers) + besidesBody
	}
	return bytes
}

func leaseOf(w *store.Work, policy delivery.Policy) client.Lease {
	traceparent, tracestate := cmp.Or(w.LastAttempt().Span.Own, w.Trace).Parts()
	return client.Lease{
		Receipt:    w.Receipt().String(),
		DeliveryID: w.ID.String(),
		EventID:    w.EventID,
		Queue:      w.Queue,
		Topic:      w.Topic,
		Key:        w.Key(),
		Attempt:    w.Attempts,
		Payload:    w.Payload,
		Headers:    w.Headers.Map(),
		Entity:     w.Entity,
		Deadline:   client.Time(w.Deadline),
		LeaseUntil: client.Time(w.LeaseUntil),
		TimeoutAt:  client.Time(w.TimeoutAt(policy)),
		MaybeSent:  w.MaybeSent,
		Corrected:  w.Corrected,

		Traceparent: traceparent,
		Tracestate:  tracestate,
	}
}
