package catalog

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/base/patch"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/store"
)

// Provider returns one provider. A caller with limits sees those of its own queues.
func (c *Catalog) Provider(ctx context.Context, who auth.Caller, name string) (client.Provider, error) {
	return store.Read(ctx, c.store, func(v *store.View) (client.Provider, error) { return showProvider(v, who, name) })
}

// Providers returns a page of the providers whose names have a text, by name.
func (c *Catalog) Providers(ctx context.Context, who auth.Caller, nameHas string, page client.Page) (client.List[client.Provider], error) {
	return store.Read(ctx, c.store, func(v *store.View) (client.List[client.Provider], error) {
		return showProviders(v, who, store.ProviderFilter{NameHas: nameHas}, page)
	})
}

// Holding returns the caller's providers that are throttled, down or recovering, or have such a queue, of the first limit.Counted that have been.
func Holding(v *store.View, who auth.Caller) ([]client.Provider, error) {
	list, err := showProviders(v, who, store.ProviderFilter{Paced: true}, client.Page{Limit: limit.Counted})
	return slices.DeleteFunc(list.Items, func(p client.Provider) bool {
		return p.State == client.ProviderHealthy && !p.Recovering && p.Queues == nil
	}), err
}

func showProvider(v *store.View, who auth.Caller, name string) (client.Provider, error) {
	list, err := showProviders(v, who, store.ProviderFilter{Name: name}, client.Page{})
	if len(list.Items) == 0 {
		return client.Provider{}, cmp.Or(err, noSuchProvider(who, name))
	}
	return list.Items[0], err
}

func noSuchProvider(who auth.Caller, name string) error {
	return cmp.Or(who.NeedsQueue(""), refuse.NotFound("provider", name, "one exists once a queue names it"))
}

// needProvider refuses one that none of the caller's queues names.
func needProvider(v *store.View, who auth.Caller, name string) error {
	found, err := v.Providers(store.ProviderFilter{Name: name, Queues: who.Queues()}, store.Page{})
	if len(found.Rows) == 0 || name == "" {
		return cmp.Or(err, noSuchProvider(who, name))
	}
	return nil
}

func readProvider(v *store.View, name string) (*Provider, error) {
	row, err := v.Provider(name)
	if err != nil {
		return nil, err
	}
	return DecodeProvider(row, v.Now)
}

func showProviders(v *store.View, who auth.Caller, f store.ProviderFilter, page client.Page) (list client.List[client.Provider], err error) {
	f.Queues = who.Queues()
	found, err := v.Providers(f, store.Page(page))
	if err != nil {
		return list, err
	}
	names := make([]string, len(found.Rows))
	for i, row := range found.Rows {
		names[i] = row.Name
	}
	counts, countsErr := v.ProviderCounts(names, who.Queues())
	troubles, troublesErr := v.Troubles()
	queues, queuesErr := queuesInTrouble(v, who, f.Name)
	for _, row := range found.Rows {
		p, err := DecodeProvider(row, v.Now)
		if err != nil {
			return list, err
		}
		shown := p.show(v.Now, counts[p.Name], queues[p.Name])
		if trouble, some := troubles[p.Name]; some && who.NeedsEverything() == nil {
			shown.Tenants = new(client.TenantTrouble(trouble))
		}
		list.Items = append(list.Items, shown)
	}
	list.NextCursor = found.Next
	return list, cmp.Or(countsErr, troublesErr, queuesErr)
}

func (p *Provider) show(now time.Time, n store.Counts, queues []client.QueuePace) client.Provider {
	const mostQueues = 100
	shown := client.Provider{ProviderSettings: p.ProviderSettings, Pace: p.Pace(now), ManagedByConfig: p.row.Managed, InFlight: n[delivery.Leased]}
	if p.Holding() {
		shown.Held = n.Waiting()
	}
	shown.Queues = queues[:min(len(queues), mostQueues)]
	return shown
}

// queuesInTrouble returns, by provider, the caller's queues that are held back by their own pacers. With a name it looks at that provider only.
func queuesInTrouble(v *store.View, who auth.Caller, provider string) (map[string][]client.QueuePace, error) {
	found, err := v.Queues(store.QueueFilter{Among: who.Queues(), Provider: provider, Paced: true}, store.Page{Limit: limit.Counted})
	all := map[string][]client.QueuePace{}
	for i := 0; i < len(found.Rows) && err == nil; i++ {
		q := &Queue{QueueSettings: client.QueueSettings{Name: found.Rows[i].Name, Provider: found.Rows[i].Provider.Name}, row: found.Rows[i]}
		var own *Paced
		if _, own, err = q.PaceAt(v.Now); err == nil && own.Holding() {
			all[q.Provider] = append(all[q.Provider], client.QueuePace{Queue: q.Name, Pace: own.Pace(v.Now)})
		}
	}
	return all, err
}

// SetProvider changes a provider's settings.
func (c *Catalog) SetProvider(ctx context.Context, who auth.Caller, given client.ProviderSettings, change client.Change) (client.Provider, error) {
	if err := cmp.Or(who.NeedsEverything(), refuse.UnlessName("name", given.Name)); err != nil {
		return client.Provider{}, err
	}
	return c.changeProvider(ctx, who, given.Name, func(tx *store.Tx, p *Provider) error {
		if p.row.Managed {
			return refuse.Declared("provider", p.Name)
		}
		settings, err := patch.Apply(p.ProviderSettings, given, change)
		if err == nil {
			settings, err = ResolveProvider(settings)
		}
		if err != nil {
			return err
		}
		return p.replace(tx, who, settings, false)
	})
}

// replace leaves no audit entry for settings that change nothing.
func (p *Provider) replace(tx *store.Tx, who auth.Caller, settings client.ProviderSettings, managed bool) error {
	encoded, err := json.Marshal(settings)
	if err != nil || p.row.Settings == string(encoded) && p.row.Managed == managed {
		return err
	}
	detail, err := Difference(p.ProviderSettings, settings)
	if err != nil {
		return err
	}
	old := p.ProviderSettings
	p.ProviderSettings = settings
	if *old.Adaptive && !*p.Adaptive {
		_, err = p.resetAll(tx)
	} else if !equalLimits(p.PerTenant, old.PerTenant) {
		_, err = p.resetTenants(tx)
	}
	if err := cmp.Or(err, tx.ReleaseTenants(p.Name)); err != nil {
		return err
	}
	if p.Rate != old.Rate || p.Burst != old.Burst { // or the next lease would wait for the old rate
		p.Pacer.Respace(p.Limits(), tx.Now)
	}
	p.row.Settings, p.row.Managed = string(encoded), managed
	return p.saveAudited(tx, store.AuditEntry{Actor: who.Name, Action: "set", Result: "changed", Detail: detail})
}

func (p *Provider) saveAudited(tx *store.Tx, entry store.AuditEntry) error {
	entry.Provider = p.Name
	return cmp.Or(p.encode(&p.row.Paced, tx.Now), tx.SaveProvider(p.row), tx.Audit(entry))
}

// DeclareProviders sets the providers of the config file, which must have passed ResolveProvider.
// One that the file no longer declares keeps its settings, and the API may change them.
func (c *Catalog) DeclareProviders(ctx context.Context, declared []client.ProviderSettings) error {
	_, err := store.Write(ctx, c.store, func(tx *store.Tx) (none struct{}, err error) {
		names, err := tx.ManagedProviders()
		for _, s := range declared {
			names = append(names, s.Name)
		}
		slices.Sort(names) // the order in which all writers lock them
		for i := 0; i < len(names) && err == nil; i++ {
			err = declareProvider(tx, names[i], declared)
		}
		return none, err
	})
	return err
}

func declareProvider(tx *store.Tx, name string, declared []client.ProviderSettings) error {
	p, err := lockProvider(tx, name)
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(declared, func(s client.ProviderSettings) bool { return s.Name == name }); i >= 0 {
		return p.replace(tx, auth.Config, declared[i], true)
	}
	return p.replace(tx, auth.Config, p.ProviderSettings, false)
}

func equalLimits(a, b *client.TenantLimits) bool { return a == b || a != nil && b != nil && *a == *b }

func (c *Catalog) changeProvider(ctx context.Context, who auth.Caller, name string, change func(*store.Tx, *Provider) error) (client.Provider, error) {
	_, err := store.Write(ctx, c.store, func(tx *store.Tx) (*Provider, error) {
		p, err := lockProvider(tx, name)
		if err != nil {
			return nil, err
		}
		return p, change(tx, p)
	})
	if err != nil {
		return client.Provider{}, err
	}
	return c.Provider(ctx, who, name)
}
