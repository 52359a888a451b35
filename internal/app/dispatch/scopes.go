package dispatch

import (
	"cmp"

	"github.com/reknock/reknock/internal/app/catalog"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/rules/pace"
	"github.com/reknock/reknock/internal/store"
)

// scopes is what can hold back the work of one queue.
type scopes struct {
	set      *store.WorkingSet
	queue    *catalog.Queue
	own      *catalog.Paced // nil if it is its provider's only queue
	provider *catalog.Provider
	limits   pace.Settings // of the provider
}

func scopesOf(set *store.WorkingSet, q *catalog.Queue) (scopes, error) {
	p, providerErr := catalog.Of(set).Provider(q.Provider)
	own, ownErr := catalog.Of(set).QueuePacer(q.Name)
	if err := cmp.Or(providerErr, ownErr); err != nil {
		return scopes{}, err
	}
	// A lone node keeps to the default for pushes by itself. Several have to count what is in
	// flight, as for any other limit, and so does one whose leases outlast their pushes.
	limits := p.Limits()
	if (q.Push != nil && set.Shared() || q.SendsWakeUps()) && limits.MaxInFlight == 0 {
		limits.MaxInFlight = limit.Pushes
	}
	return scopes{set, q, own, p, limits}, nil
}

func (s *scopes) key(tenant string) store.TenantKey {
	return store.TenantKey{Name: tenant, Provider: s.provider.Name}
}

// tenant returns nil for work without one.
func (s *scopes) tenant(name string) (*catalog.Tenant, error) {
	if name == "" {
		return nil, nil
	}
	return catalog.Of(s.set).Tenant(s.provider, name)
}

// knownTenant is tenant, but returns nil too for one that has no settings and no trouble, as nearly all have.
func (s *scopes) knownTenant(name string) (*catalog.Tenant, error) {
	if s.provider.PerTenant == nil && s.set.Tenant(s.key(name)) == nil {
		return nil, nil
	}
	return s.tenant(name)
}

// chain takes nil for no tenant.
func (s *scopes) chain(t *catalog.Tenant) (c pace.Chain) {
	c[pace.OfProvider] = pace.Scope{Pacer: &s.provider.Pacer, Settings: s.provider.Limits()}
	if s.own != nil {
		c[pace.OfQueue] = pace.Scope{Pacer: &s.own.Pacer, Settings: s.provider.QueueLimits(), Name: s.queue.Name}
	}
	if t != nil {
		c[pace.OfTenant] = pace.Scope{Pacer: &t.Pacer, Settings: t.Limits(), Name: t.Tenant}
	}
	return c
}

func (s *scopes) locked() bool { return s.set.Provider(s.provider.Name).Locked() }

// savePacers does nothing unless the provider was planned.
func (s *scopes) savePacers(t *catalog.Tenant) error {
	if !s.locked() {
		return nil
	}
	return catalog.Of(s.set).SavePacers(s.provider, s.queue.Name, s.own, t)
}
