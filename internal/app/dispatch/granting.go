package dispatch

import (
	"cmp"
	"slices"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/catalog"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/store"
)

// granting is one claim on its way through a transaction.
type granting struct {
	Claim
	tx         *store.Tx
	tracer     Tracer
	queue      *catalog.Queue
	lease      time.Duration
	call       *call      // a blank one for a push
	room       Room       // or nil
	want       store.Want // what is left of it
	owed       int        // to work that yields
	moreDue    bool
	onlyIfFree bool
}

func (d *Dispatcher) newGranting(tx *store.Tx, n int) *granting {
	return &granting{tx: tx, tracer: d.tracer, call: &call{}, want: store.Want{Leases: n, Bytes: limit.Claim}}
}

func (g *granting) run() error {
	err := g.gather()
	if g.room != nil { // here, since a whole group of claims is made before any is answered
		g.room.Take(sizeOf(g.Leases))
	}
	if err != nil {
		return err
	}
	return g.call.record(g.tx, len(g.Leases))
}

// gather finds the leases that the call holds already, or else grants new ones.
func (g *granting) gather() error {
	g.At, g.Target = g.tx.Now, g.queue.Push
	if g.call.RequestID != "" {
		held, err := g.tx.Held(g.queue.Name, g.call.RequestID)
		if err != nil {
			return err
		}
		for _, w := range held { // a repeat gets what it got before, and no more
			g.Leases, g.want.Leases = append(g.Leases, leaseOf(w, g.queue.Policy())), 0
		}
	}
	if g.queue.Paused {
		return nil
	}
	provider, err := g.queue.ProviderAt(g.tx.Now)
	if err != nil {
		return err
	}
	g.MaxInFlight = provider.MaxInFlight
	gate, err := openGate(g.tx, g.queue, provider)
	switch g.free = gate == nil; {
	case err != nil:
		return err
	case g.free || len(g.Leases) > 0:
		return g.fill()
	case g.onlyIfFree:
		return nil
	}
	return g.fillThrough(gate)
}

func (g *granting) fillThrough(gate *gate) error {
	asked := g.want.Leases
	gate.narrow(&g.want)
	if g.outOfTurn {
		g.want.Leases = 0
	}
	if err := g.fill(); err != nil {
		return err
	}
	gate.took(len(g.Leases))
	if g.moreDue && g.want.Leases == 0 && len(g.Leases) < asked {
		g.NextDue, g.heldBy, g.heldFor = nil, gate.Name, gate.hold()
	}
	return gate.Save(g.tx)
}

// fill looks for work that yields only once it is known to be due, so that costs a usual claim nothing.
func (g *granting) fill() (err error) {
	if err := g.grant(true, g.owed); err != nil {
		return err
	}
	for _, yielding := range []bool{false, true} {
		if err := g.grant(yielding, g.want.Leases); err != nil {
			return err
		}
		if g.NextDue, g.yieldingDue, err = g.tx.NextDue(g.queue.Name); !g.yieldingDue || g.want.Leases == 0 {
			break
		}
	}
	g.moreDue = g.NextDue != nil && *g.NextDue <= 0
	g.NextDue = unlessHeld(g.NextDue, len(g.Leases))
	return err
}

func (g *granting) grant(yielding bool, most int) error {
	want := g.want
	if want.Leases, want.Yielding = min(most, want.Leases), yielding; want.Leases == 0 {
		return nil
	}
	work, err := g.tx.Due(g.queue.Name, want)
	if err != nil {
		return err
	}
	policy, before := g.queue.Policy(), len(g.Leases)
	changed := make([]*store.Delivery, len(work))
	g.Leases = slices.Grow(g.Leases, len(work))
	for i, w := range work {
		// The sweep may be behind. To pass over what it has yet to reach would cost each claim a scan of all that.
		if changed[i] = &w.Delivery; w.Expire(g.tx.Now) {
			g.expired = append(g.expired, changed[i])
		} else if err := g.start(w, policy); err != nil {
			return err
		}
	}
	if yielding {
		g.yielding += len(g.Leases) - before
	}
	return g.tx.Save(changed...)
}

func (g *granting) start(w *store.Work, policy delivery.Policy) error {
	if err := w.Claim(g.lease, policy, g.tx.Now, random.Uint64()); err != nil {
		return err
	}
	if g.tracer != nil {
		w.LastAttempt().Span = g.tracer.Begin(w.Trace)
	}
	lease := leaseOf(w, policy)
	if w.RequestID, g.Leases = g.call.RequestID, append(g.Leases, lease); g.Target != nil {
		g.Pushes = append(g.Pushes, Push{lease, *g.Target, w.OrderKey, w.Round(), w.Attributes, g.queue.PushPatience()})
	}
	g.want.Leases, g.want.Bytes = g.want.Leases-1, g.want.Bytes-len(w.Payload)-w.MetadataSize()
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
