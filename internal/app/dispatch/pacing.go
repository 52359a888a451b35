package dispatch

import (
	"context"
	"log/slog"
	"time"

	"github.com/reknock/reknock/internal/app/catalog"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/rules/pace"
	"github.com/reknock/reknock/internal/store"
)

// limitsFor returns what bounds the claims of a queue. A lone node keeps to the default for
// pushes by itself. Several have to count what is in flight, as for any other limit, and so does one whose leases outlast their pushes.
func limitsFor(tx *store.Tx, q *catalog.Queue, p *catalog.Provider) pace.Settings {
	limits := p.Limits()
	if (q.Push != nil && tx.Shared() || q.SendsWakeUps()) && limits.MaxInFlight == 0 {
		limits.MaxInFlight = limit.Pushes
	}
	return limits
}

// gate is a provider's say in one claim.
type gate struct {
	*catalog.Provider
	tx       *store.Tx
	limits   pace.Settings
	inFlight int
}

// openGate returns nil if the provider limits nothing, and has then neither locked nor read anything.
func openGate(tx *store.Tx, q *catalog.Queue, seen *catalog.Provider) (g *gate, err error) {
	if seen.Pacer.Free(limitsFor(tx, q, seen)) {
		return nil, nil
	}
	g = &gate{tx: tx}
	if g.Provider, err = catalog.LockProvider(tx, q.Provider); err != nil {
		return nil, err
	}
	if g.limits = limitsFor(tx, q, g.Provider); g.limits.MaxInFlight > 0 || g.Holding() {
		onlyDefault := g.MaxInFlight == 0 && !g.Holding() // which is a bound on pushes alone
		g.inFlight, err = tx.InFlight(g.Name, onlyDefault)
	}
	return g, err
}

// narrow cuts what a claim wants down to what the provider allows.
func (g *gate) narrow(want *store.Want) {
	want.Leases = min(want.Leases, g.Pacer.Allow(g.limits, g.inFlight, g.tx.Now))
	want.Newest, want.Untried = g.Pacer.Newest, g.Pacer.UntriedFirst()
}

func (g *gate) took(n int) {
	g.inFlight += n
	g.Pacer.Took(g.limits, n, g.tx.Now)
}

// hold returns how soon the provider may allow more, or nil if only the end of an attempt can tell.
func (g *gate) hold() *time.Duration {
	until := g.Pacer.Hold(g.limits, g.inFlight, g.tx.Now)
	if until.IsZero() {
		return nil
	}
	return new((until.Sub(g.tx.Now) + time.Millisecond - 1).Truncate(time.Millisecond))
}

// observer tells providers of the attempts that end in one write.
type observer struct {
	tx        *store.Tx
	providers map[string]*observed
}

type observed struct {
	*catalog.Provider
	was    pace.Health
	locked bool
}

func newObserver(tx *store.Tx) *observer { return &observer{tx: tx, providers: map[string]*observed{}} }

func (o *observer) provider(q *catalog.Queue) (*observed, error) {
	if o.providers[q.Provider] == nil {
		p, err := q.ProviderAt(o.tx.Now)
		if err != nil {
			return nil, err
		}
		o.providers[q.Provider] = &observed{Provider: p, was: p.Pacer.Health()}
	}
	return o.providers[q.Provider], nil
}

// around runs a transition under the queue's policy, and tells the provider if it ends the running attempt.
func (o *observer) around(q *catalog.Queue, d *delivery.Delivery, retryAfter time.Duration, transition func(delivery.Policy) error) error {
	p, err := o.provider(q)
	if err != nil {
		return err
	}
	policy, wasLeased := q.Policy(), d.State == delivery.Leased
	policy.ProviderDown = p.Pacer.Health() == pace.Down
	if err := transition(policy); err != nil || !wasLeased || d.State == delivery.Leased {
		return err
	}
	if !p.Pacer.Free(limitsFor(o.tx, q, p.Provider)) {
		o.tx.WakeProvider(p.Name)
	}
	if !p.locked && p.Pacer.Heeds(p.Limits(), d.LastAttempt().Outcome) {
		if p.Provider, err = catalog.LockProvider(o.tx, p.Name); err != nil {
			return err
		}
		p.locked, p.was = true, p.Pacer.Health()
	}
	if p.locked {
		p.Pacer.Observe(p.Limits(), pace.Outcome{Delivery: d.ID, Attempt: *d.LastAttempt(), RetryAfter: retryAfter}, o.tx.Now)
	}
	return nil
}

func (o *observer) save() error {
	for _, p := range o.providers {
		if !p.locked {
			continue
		}
		if err := p.Save(o.tx); err != nil {
			return err
		}
	}
	return nil
}

// report logs the providers whose health has changed. It is for after the commit.
func (o *observer) report(ctx context.Context, log *slog.Logger) {
	for name, p := range o.providers {
		switch health := p.Pacer.Health(); {
		case health == p.was:
		case health == pace.Down:
			log.WarnContext(ctx, "provider is down; its work is held, and probed one at a time", "provider", name, "class", p.Pacer.Breaker.Class)
		case p.was == pace.Down:
			log.WarnContext(ctx, "provider is back", "provider", name)
		default:
			log.InfoContext(ctx, "provider throttles; learning its rate", "provider", name)
		}
	}
}
