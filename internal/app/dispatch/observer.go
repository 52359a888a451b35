package dispatch

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"github.com/reknock/reknock/internal/app/catalog"
	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/rules/pace"
	"github.com/reknock/reknock/internal/store"
)

// observer tells providers, queues and tenants of the attempts that one command ends.
type observer struct {
	set       *store.WorkingSet
	successes *successes
	told      []told
	changes   []healthChange
	succeeded []success // to be noted after the commit
}

type told struct {
	scopes
	tenant *catalog.Tenant
}

type healthChange struct {
	level                 int
	provider, name, class string
	from, to              pace.Health
}

// plan has the scopes of a delivery locked, if an attempt that ends so could change any, or free a slot that its tenant waits for.
func (o *observer) plan(q *catalog.Queue, tenant string, outcome delivery.Outcome) {
	s, err := scopesOf(o.set, q)
	if err != nil {
		return // around reports it
	}
	t, _ := s.knownTenant(tenant)
	if chain := s.chain(t); !chain.Heeds(outcome) && (t == nil || t.Limits().MaxInFlight == 0) {
		return
	}
	o.set.PlanProvider(s.provider.Name)
	if tenant != "" {
		o.set.PlanTenant(s.key(tenant), false)
	}
}

// around runs a transition under the queue's policy, and tells the scopes if it ends the running attempt.
func (o *observer) around(q *catalog.Queue, d *delivery.Delivery, retryAfter time.Duration, transition func(delivery.Policy) error) error {
	s, err := scopesOf(o.set, q)
	if err != nil {
		return err
	}
	t, err := s.knownTenant(d.Tenant)
	if err != nil {
		return err
	}
	chain, policy, wasLeased, firstAt := s.chain(t), q.Policy(), d.State == delivery.Leased, d.Budget.Since
	policy.ProviderDown, policy.Pressing = chain.Down(), chain.Pressing(o.set.Now)
	if err := transition(policy); err != nil || !wasLeased || d.State == delivery.Leased {
		return err
	}
	o.wake(&s, t)
	if a := d.LastAttempt(); a.Outcome == delivery.OutcomeDelivered { // any other ack may have made no call
		o.succeeded = appendSuccess(o.succeeded, success{q.Name, q.Provider, a.StartedAt})
	}
	// Another command may have had the provider locked, for an attempt that mattered where this one does not.
	if s.locked() && (d.Tenant == "" || o.set.Tenant(s.key(d.Tenant)).Locked()) {
		wasAtTheBack := chain.ProbesAtTheBack()
		o.observe(told{s, t}, pace.Outcome{Delivery: d.ID, Attempt: *d.LastAttempt(), RetryAfter: retryAfter, FirstAt: firstAt})
		if !wasAtTheBack && chain.ProbesAtTheBack() {
			o.set.AdvanceNewest(d)
		}
	} else if s.locked() && d.LastAttempt().Outcome.Acked() {
		o.observe(told{s, nil}, pace.Outcome{Delivery: d.ID, Attempt: *d.LastAttempt()})
	}
	return nil
}

// wake tells those that may have been waiting for the attempt to end.
func (o *observer) wake(s *scopes, t *catalog.Tenant) {
	if !s.provider.Pacer.Free(s.limits) {
		o.set.WakeProvider(s.provider.Name)
	}
	if s.own != nil && s.own.Holding() {
		o.set.WakeQueue(s.queue.Name)
	}
	if t != nil && !t.Paused && t.Pacer.CountsInFlight(t.Limits()) {
		o.set.ReleaseTenant(s.key(t.Tenant))
	}
}

func (o *observer) observe(to told, outcome pace.Outcome) {
	chain := to.chain(to.tenant)
	var before [len(chain)]pace.Health
	for level, s := range chain {
		if s.Pacer != nil {
			before[level] = s.Health()
		}
	}
	outcome.Overtaken = o.successes.since(&to.scopes, outcome.StartedAt, o.set.Now)
	chain.Observe(outcome, o.set.Now)
	o.told = append(o.told, to)
	for level, s := range chain {
		if s.Pacer != nil && s.Health() != before[level] {
			o.changes = append(o.changes, healthChange{level, to.provider.Name, s.Name, s.Breaker.Class, before[level], s.Health()})
		}
	}
}

func (o *observer) save() (err error) {
	for _, to := range o.told {
		err = cmp.Or(err, to.savePacers(to.tenant))
	}
	return err
}

// report logs the changes of health. It is for after the commit.
func (o *observer) report(ctx context.Context, log *slog.Logger) {
	for _, c := range o.changes {
		what, about := [...]string{pace.OfTenant: "tenant", pace.OfQueue: "queue", pace.OfProvider: "provider"}[c.level], []any{"provider", c.provider}
		if c.level != pace.OfProvider {
			about = append(about, what, c.name)
		}
		switch {
		case c.to == pace.Down:
			log.WarnContext(ctx, what+" is down; its work is held, and probed one at a time", append(about, "class", c.class)...)
		case c.from == pace.Down:
			log.WarnContext(ctx, what+" is back", about...)
		case c.to == pace.Healthy:
			log.InfoContext(ctx, what+" throttles some messages however slowly they come; leaving those to their own backoff", about...)
		case c.level == pace.OfProvider: // a shared limit strikes many tenants once
			log.InfoContext(ctx, "provider throttles; learning its rate", about...)
		}
	}
}
