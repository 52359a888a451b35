package dispatch

import (
	"cmp"
	"slices"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/catalog"
	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/rules/fair"
	"github.com/reknock/reknock/internal/store"
)

// grant is the store.Command that claims.
type grant struct {
	claimant
	tracer Tracer
	leads  *leads
	// outOfTurn is nil for a claim that takes no part in a provider's turns.
	outOfTurn func(provider string) bool

	grantState
}

// grantState starts afresh each time that a grant is planned.
type grantState struct {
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

func (g *grant) Keys(k *store.Keys) {
	k.Queues = append(k.Queues, g.queue)
	if g.most > 0 {
		k.Claims[g.queue] += g.most + g.mayPass()
	}
}

// mayPass returns how many tenants may have their share of the slots. They keep their places, ahead of the others.
func (g *grant) mayPass() int {
	if g.slots == nil {
		return 0
	}
	return g.slots.Holders()
}

func (g *grant) Plan(set *store.WorkingSet) {
	g.grantState = grantState{set: set, leasesLeft: g.most, recheck: func() error { return nil }}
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
	gate, err := gateOf(g.set, g.settings, g.slots)
	if err != nil || gate.limiting() && g.outOfTurn == nil {
		return err
	}
	want := store.Want{Bytes: bytes, Run: g.longestRun(), Past: g.mayPass(), Lead: g.leads.of(g.queue), Ask: gate.ask}
	want.Leases = gate.plan(g.most)
	g.refused, g.due = want.Leases == 0, g.set.PlanDue(g.queue, want)
	if g.refused || g.outOfTurn == nil {
		return nil
	}
	return gate.planTenants(g.due.Tenants())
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
	if g.leasesLeft > 0 && g.due.Crowded && !g.due.AtHand() {
		return store.ErrGroupFull
	}
	gate, err := gateOf(g.set, g.settings, g.slots)
	if err != nil {
		return err
	}
	g.claim.MaxInFlight, g.claim.free = gate.provider.MaxInFlight, !gate.limiting()
	switch {
	case len(g.granted) > 0 || gate.provider.Pacer.Free(gate.limits) && (g.claim.free || g.outOfTurn != nil):
		err = g.fill(gate)
	case g.outOfTurn != nil:
		err = g.fillInTurn(gate)
	}
	if g.refused {
		return err
	}
	return cmp.Or(err, gate.save())
}

// fillInTurn is for a provider that limits its queues together.
func (g *grant) fillInTurn(gate *gate) error {
	g.leasesLeft = min(g.leasesLeft, gate.allowed())
	g.claim.outOfTurn = g.outOfTurn(gate.provider.Name)
	if g.claim.outOfTurn || g.refused {
		g.leasesLeft = 0
	}
	if err := g.fill(gate); err != nil {
		return err
	}
	c := &g.claim
	gate.provider.Pacer.Took(gate.limits, len(g.granted), g.set.Now)
	if g.due.More() && g.leasesLeft == 0 && len(g.granted) < g.most {
		c.NextDue, c.heldBy, c.heldFor, c.again = nil, gate.provider.Name, gate.hold(), false
	}
	return nil
}

func (g *grant) fill(gate *gate) error {
	held := len(g.granted)
	if err := cmp.Or(g.take(gate), gate.err); err != nil {
		return err
	}
	c, more := &g.claim, g.due.More()
	switch {
	case more && gate.queueHeld:
		c.NextDue = cmp.Or(until(gate.queueUntil, g.set.Now), new(slotPatience))
	case more:
		c.NextDue, c.again = unlessHeld(new(time.Duration(0)), len(g.granted)), len(g.granted) == 0 && g.due.Tidied()
	default:
		c.NextDue = until(g.due.NextAt, g.set.Now)
	}
	if g.leasesLeft > 0 {
		c.TooLarge = cmp.Or(c.TooLarge, g.due.TooLarge)
	}
	c.Crowded = gate.crowded
	if len(g.granted) > held {
		c.lead = new(g.due.Lead())
	}
	return nil
}

func (g *grant) take(gate *gate) error {
	policy, now := g.settings.Policy(), g.set.Now
	for g.leasesLeft > 0 && !gate.holdsQueue(g.due) {
		w := g.due.Next(gate.judge)
		switch {
		case w == nil:
			return nil
		case w.Expire(now): // the sweep may be behind. If claims only skipped these, each would scan them all again
			g.end(w)
		case w.Damage() != "":
			w.FailDamaged(w.Damage(), policy, now)
			g.end(w)
		case w.Size > g.bytesLeft:
			g.claim.TooLarge = w.Size
			return nil
		default:
			if err := g.takeRun(gate, w, policy); err != nil {
				return err
			}
		}
	}
	return nil
}

func (g *grant) end(w *store.Work) {
	g.claim.ended = append(g.claim.ended, w.Delivery)
	g.set.Save(w.Delivery)
}

// takeRun leases a delivery, and for a consumer that takes runs as many from behind it in its line as it can.
func (g *grant) takeRun(gate *gate, head *store.Work, policy delivery.Policy) error {
	now := g.set.Now
	if err := head.Claim(g.lease, policy, now, random.Uint64()); err != nil {
		return err
	} else if err := g.start(gate, head); err != nil || g.longestRun() == 1 {
		return err
	}
	ahead := head
	for _, w := range g.due.Behind(head) {
		if !g.hasRoomFor(gate, w) || w.Follow(&ahead.Delivery.Delivery, now, random.Uint64()) != nil {
			break
		} else if err := g.start(gate, w); err != nil {
			return err
		}
		ahead = w
	}
	return nil
}

// hasRoomFor asks of work behind a head what take has asked of that.
func (g *grant) hasRoomFor(gate *gate, w *store.Work) bool {
	return g.leasesLeft > 0 && w.Size <= g.bytesLeft && w.Damage() == "" && !gate.holdsQueue(g.due) && gate.judge(w.Tenant).Supply == fair.AtHand
}

// start is for an attempt that the rules have begun.
func (g *grant) start(gate *gate, w *store.Work) error {
	w.LastAttempt().Visibility = g.worker.receives()
	if g.tracer != nil {
		w.LastAttempt().Span = g.tracer.Begin(w.Trace)
	}
	w.RequestID = g.call.RequestID
	if w.RequestID != "" {
		g.set.Hold(g.call.Poll, w)
	}
	g.granted = append(g.granted, w)
	g.leasesLeft, g.bytesLeft = g.leasesLeft-1, g.bytesLeft-w.Size
	g.due.Took()
	g.set.Save(w.Delivery)
	return gate.took(w.Tenant)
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
		if g.worker.receives() {
			c.Messages = append(c.Messages, messageOf(w, lease.Receipt, lease.Headers))
		} else if c.Target != nil {
			c.Pushes = append(c.Pushes, Push{lease, *c.Target, w.OrderKey, w.Round(), w.Attributes, w.Size, g.settings.PushPatience()})
		}
	}
	return c
}

func sizeOf(granted []*store.Work) (bytes int) {
	const besidesBody = 512
	for _, w := range granted {
		bytes += len(w.Payload) + w.MetadataSize() + besidesBody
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
		Tenant:     w.Tenant,
		Priority:   w.Priority,
		Deadline:   client.Time(w.Deadline),
		LeaseUntil: client.Time(w.LeaseUntil),
		TimeoutAt:  client.Time(w.TimeoutAt(policy)),
		MaybeSent:  w.MaybeSent,
		Corrected:  w.Corrected,

		Traceparent: traceparent,
		Tracestate:  tracestate,
	}
}
