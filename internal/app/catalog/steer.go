package catalog

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/base/phrase"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/rules/pace"
	"github.com/reknock/reknock/internal/store"
)

// Probe has a provider that is down or paused tried now, with the first delivery that is due. So are its queues.
func (c *Catalog) Probe(ctx context.Context, who auth.Caller, name, reason string) (client.Provider, error) {
	return c.steer(ctx, who, name, "probe", reason, func(p *Provider, tx *store.Tx) (string, error) {
		var found probed
		_, err := p.withQueues(tx, func(paced *Paced, _ pace.Settings) bool { return found.try(paced, tx.Now) })
		effect, effectErr := found.effect(&tx.View, p.Name, "")
		return effect, cmp.Or(err, effectErr)
	})
}

// probed is what a probe has found of the pacers that it concerns.
type probed struct{ waiting, running bool }

func (p *probed) try(paced *Paced, now time.Time) (changed bool) {
	shown := paced.Pace(now)
	p.waiting = p.waiting || !shown.NextProbeAt.IsZero() || !shown.PausedUntil.IsZero()
	p.running = p.running || shown.State == client.ProviderDown && shown.NextProbeAt.IsZero()
	return paced.Pacer.ProbeNow(now)
}

// effect says whether anything will be called. A probe is a real attempt, so it needs a delivery that is due.
func (p *probed) effect(v *store.View, provider, tenant string) (string, error) {
	due, err := v.FirstDueAt(provider, tenant)
	switch {
	case !p.waiting && p.running:
		return "A probe was running already, so this called nothing.", err
	case !p.waiting:
		return "It was neither down nor waiting after a throttle, so this called nothing.", err
	case due.IsZero():
		return "This called nothing, since no delivery was waiting in a queue that is not paused. The next will be the probe.", err
	case due.After(v.Now):
		return fmt.Sprintf("This called nothing, since no delivery was due for another %s. To probe sooner, replay one.", phrase.Span(due.Sub(v.Now))), err
	}
	return "The wait was ended, so that the next delivery to be taken is the probe.", err
}

// Reset forgets all that was learned of a provider, its queues and its tenants, and so leaves only the told limits to hold work back.
func (c *Catalog) Reset(ctx context.Context, who auth.Caller, name, reason string) (client.Provider, error) {
	return c.steer(ctx, who, name, "reset", reason, func(p *Provider, tx *store.Tx) (string, error) {
		held, err := p.resetAll(tx)
		return resetEffect(held), cmp.Or(err, tx.ReleaseTenants(p.Name))
	})
}

func resetEffect(held bool) string {
	if held {
		return "What had been learned was forgotten."
	}
	return "Nothing that had been learned was holding work back."
}

func (p *Provider) resetAll(tx *store.Tx) (held bool, _ error) {
	held, err := p.withQueues(tx, func(paced *Paced, s pace.Settings) bool { return paced.reset(s, tx.Now) })
	tenantsHeld, tenantsErr := p.resetTenants(tx)
	return held || tenantsHeld, cmp.Or(err, tenantsErr)
}

func (p *Provider) resetTenants(tx *store.Tx) (held bool, _ error) {
	err := tx.RewritePacedTenants(p.Name, func(row *store.Tenant) error {
		if _, err := row.Pacer(); err != nil { // a reset is the one way to be rid of a damaged pacer
			row.Paced = store.Paced{}
		}
		t, err := DecodeTenant(row, p, tx.Now)
		if err != nil {
			return err
		}
		held = t.reset(t.Limits(), tx.Now) || held
		return t.encode(tx.Now)
	})
	return held, err
}

// withQueues acts on the pacer of a locked provider, and on those of its queues, which it saves.
func (p *Provider) withQueues(tx *store.Tx, act func(*Paced, pace.Settings) (changed bool)) (changed bool, _ error) {
	found, err := tx.Queues(store.QueueFilter{Provider: p.Name, Paced: true}, store.Page{Limit: limit.Counted})
	for i := 0; i < len(found.Rows) && err == nil; i++ {
		row := &found.Rows[i]
		var own Paced
		if own, err = decodePaced(&row.Paced, tx.Now); err == nil && act(&own, p.QueueLimits()) {
			changed, err = true, cmp.Or(own.encode(&row.Paced, tx.Now), tx.SaveQueuePacer(row))
			tx.WakeQueue(row.Name)
		}
	}
	return act(&p.Paced, p.Limits()) || changed, err
}

// steer audits an action whatever its effect, since someone who looks later must be able to tell why nothing came of it.
func (c *Catalog) steer(
	ctx context.Context, who auth.Caller, name, verb, reason string, act func(*Provider, *store.Tx) (effect string, _ error),
) (client.Provider, error) {
	reason, err := refuse.UnlessReason(reason)
	if err := cmp.Or(who.NeedsEverything(), err); err != nil {
		return client.Provider{}, err
	}
	var effect string
	shown, err := c.changeProvider(ctx, who, name, func(tx *store.Tx, p *Provider) (err error) {
		if err = needProvider(&tx.View, who, name); err == nil {
			effect, err = act(p, tx)
		}
		if err != nil {
			return err
		}
		return p.saveAudited(tx, store.AuditEntry{Actor: who.Name, Action: verb, Reason: reason, Result: string(p.Pacer.Health()), Detail: effect})
	})
	shown.Effect = effect
	return shown, err
}

// steer does what a verb says. A pause or a resume that changes nothing is not worth an audit entry.
func (t *Tenant) steer(tx *store.Tx, verb string) (effect string, audited bool, err error) {
	switch verb {
	case "reset":
		return resetEffect(t.reset(t.Limits(), tx.Now)), true, nil
	case "probe":
		effect, err = t.probe(tx)
		return effect, true, err
	}
	if t.Paused == (verb == "pause") {
		return fmt.Sprintf("Tenant %s had been %sd already.", t.Tenant, verb), false, nil
	}
	t.Paused = !t.Paused
	return fmt.Sprintf("Tenant %s was %sd.", t.Tenant, verb), true, nil
}

func (t *Tenant) probe(tx *store.Tx) (effect string, _ error) {
	var found probed
	found.try(&t.Paced, tx.Now)
	if t.Paused {
		return "The tenant is paused, so this called nothing.", nil
	}
	return found.effect(&tx.View, t.Provider, t.Tenant)
}

// SteerTenant pauses, resumes, probes or resets a tenant, as the verb says.
func (c *Catalog) SteerTenant(ctx context.Context, who auth.Caller, verb string, request client.TenantAction) (client.Tenant, error) {
	reason, err := refuse.UnlessReason(request.Reason)
	if err != nil {
		return client.Tenant{}, err
	}
	entry := &store.AuditEntry{Action: verb, Reason: reason}
	shown, err := c.changeTenant(ctx, who, request.TenantRef, func(tx *store.Tx, t *Tenant) (*store.AuditEntry, error) {
		effect, audited, err := t.steer(tx, verb)
		entry.Detail, entry.Result = effect, string(t.Pacer.Health())
		if t.Paused {
			entry.Result = "paused"
		}
		if !audited {
			return nil, err
		}
		return entry, err
	})
	shown.Effect = entry.Detail
	return shown, err
}
