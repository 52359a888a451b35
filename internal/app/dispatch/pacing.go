package dispatch

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/reknock/reknock/internal/app/catalog"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/rules/pace"
	"github.com/reknock/reknock/internal/store"
)

// limitsFor returns what bounds the claims of a queue. A lone node keeps to the default for
// pushes by itself. Several have to count what is in flight, as for any other limit, and so does one whose leases outlast their pushes.
func limitsFor(set *store.WorkingSet, q *catalog.Queue, p *catalog.Provider) pace.Settings {
	limits := p.Limits()
	if (q.Push != nil && set.Shared() || q.SendsWakeUps()) && limits.MaxInFlight == 0 {
		limits.MaxInFlight = limit.Pushes
	}
	return limits
}

// gate is a provider's say in one claim.
type gate struct {
	*catalog.Provider
	set    *store.WorkingSet
	limits pace.Settings
}

func gateOf(set *store.WorkingSet, q *catalog.Queue) (*gate, error) {
	p, err := catalog.Of(set).Provider(q.Provider)
	if err != nil {
		return nil, err
	}
	return &gate{p, set, limitsFor(set, q, p)}, nil
}

// limiting reports whether a claim has to ask at all. If not, the provider is not locked for it.
func (g *gate) limiting() bool { return !g.Pacer.Free(g.limits) }

func (g *gate) inFlight() int {
	onlyDefault := g.MaxInFlight == 0 && !g.Holding() // which is a bound on pushes alone
	return g.set.InFlight(g.set.Provider(g.Name), onlyDefault)
}

// plan cuts what is to be loaded down to what the provider is likely to allow, once the group's settles are through.
// It leaves one, since the provider is not locked yet, and may then allow more.
//
// Each node hears of a free slot and only one can have it, so most claims are refused. Those do not queue for the lock.
func (g *gate) plan(want *store.Want) (refused bool) {
	row := g.set.Provider(g.Name)
	if row.Ending() == 0 && !g.PacerChanged() && g.Pacer.Refuses(g.limits, g.inFlight(), g.set.Now) {
		*want = store.Want{}
		return true
	}
	g.set.PlanProvider(g.Name)
	want.Leases = min(want.Leases, max(g.Pacer.Allow(g.limits, max(g.inFlight()-row.Ending(), 0), g.set.Now), 1))
	if g.Pacer.UntriedFirst() {
		want.Prefer, want.Among, want.Newest = pace.CompareProbes, pace.Near, g.Pacer.Newest
	}
	return false
}

func (g *gate) allowed() int { return g.Pacer.Allow(g.limits, g.inFlight(), g.set.Now) }

func (g *gate) took(n int) { g.Pacer.Took(g.limits, n, g.set.Now) }

// hold returns how soon the provider may allow more, or nil if only the end of an attempt can tell.
func (g *gate) hold() *time.Duration {
	until := g.Pacer.Hold(g.limits, g.inFlight(), g.set.Now)
	if until.IsZero() {
		return nil
	}
	return new((until.Sub(g.set.Now) + time.Millisecond - 1).Truncate(time.Millisecond))
}

// observer tells providers of the attempts that one command ends.
type observer struct {
	set     *store.WorkingSet
	told    []*catalog.Provider
	changes []healthChange
}

type healthChange struct {
	provider, class string
	from, to        pace.Health
}

// plan has the queue's provider locked, if an attempt that ends so could change it.
func (o *observer) plan(q *catalog.Queue, outcome delivery.Outcome) {
	if p, err := catalog.Of(o.set).Provider(q.Provider); err == nil && p.Pacer.Heeds(p.Limits(), outcome) {
		o.set.PlanProvider(p.Name)
	}
}

// around runs a transition under the queue's policy, and tells the provider if it ends the running attempt.
func (o *observer) around(q *catalog.Queue, d *delivery.Delivery, retryAfter time.Duration, transition func(delivery.Policy) error) error {
	p, err := catalog.Of(o.set).Provider(q.Provider)
	if err != nil {
		return err
	}
	policy, wasLeased, health := q.Policy(), d.State == delivery.Leased, p.Pacer.Health()
	policy.ProviderDown = health == pace.Down
	if err := transition(policy); err != nil || !wasLeased || d.State == delivery.Leased {
		return err
	}
	if !p.Pacer.Free(limitsFor(o.set, q, p)) {
		o.set.WakeProvider(p.Name)
	}
	if !o.set.Provider(p.Name).Locked() {
		return nil
	}
	p.Pacer.Observe(p.Limits(), pace.Outcome{Delivery: d.ID, Attempt: *d.LastAttempt(), RetryAfter: retryAfter}, o.set.Now)
	if !slices.Contains(o.told, p) {
		o.told = append(o.told, p)
	}
	if p.Pacer.Health() != health {
		o.changes = append(o.changes, healthChange{p.Name, p.Pacer.Breaker.Class, health, p.Pacer.Health()})
	}
	return nil
}

func (o *observer) save() (err error) {
	for _, p := range o.told {
		err = cmp.Or(err, catalog.Of(o.set).SavePacer(p))
	}
	return err
}

// report logs the changes of health. It is for after the commit.
func (o *observer) report(ctx context.Context, log *slog.Logger) {
	for _, c := range o.changes {
		switch {
		case c.to == pace.Down:
			log.WarnContext(ctx, "provider is down; its work is held, and probed one at a time", "provider", c.provider, "class", c.class)
		case c.from == pace.Down:
			log.WarnContext(ctx, "provider is back", "provider", c.provider)
		default:
			log.InfoContext(ctx, "provider throttles; learning its rate", "provider", c.provider)
		}
	}
}
