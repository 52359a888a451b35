package catalog

import (
	"cmp"
	"context"
	"slices"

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

// Holding returns the caller's providers that are throttled, down or recovering, of the first limit.Counted that have been.
func Holding(v *store.View, who auth.Caller) ([]client.Provider, error) {
	list, err := showProviders(v, who, store.ProviderFilter{Paced: true}, client.Page{Limit: limit.Counted})
	return slices.DeleteFunc(list.Items, func(p client.Provider) bool { return p.State == client.ProviderHealthy && !p.Recovering }), err
}

func showProvider(v *store.View, who auth.Caller, name string) (client.Provider, error) {
	list, err := showProviders(v, who, store.ProviderFilter{Name: name}, client.Page{})
	if len(list.Items) == 0 {
		return client.Provider{}, cmp.Or(err, who.NeedsQueue(""), refuse.NotFound("provider", name, "one exists once a queue names it"))
	}
	return list.Items[0], err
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
	counts, err := v.ProviderCounts(names, who.Queues())
	for _, row := range found.Rows {
		p, err := DecodeProvider(row, v.Now)
		if err != nil {
			return list, err
		}
		n := counts[p.Name]
		shown := client.Provider{ProviderSettings: p.ProviderSettings, Pace: p.Pace(v.Now), ManagedByConfig: row.Managed, InFlight: n[delivery.Leased]}
		if p.Holding() {
			shown.Held = n.Waiting()
		}
		list.Items = append(list.Items, shown)
	}
	list.NextCursor = found.Next
	return list, err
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
	if !*settings.Adaptive {
		p.Pacer.Reset(tx.Now)
	}
	if settings.Rate != p.Rate || settings.Burst != p.Burst { // or the next lease would wait for the old rate
		p.Pacer.Respace(tx.Now)
	}
	p.row.Settings, p.row.Managed = string(encoded), managed
	return p.saveAudited(tx, store.AuditEntry{Actor: who.Name, Action: "set", Result: "changed", Detail: detail})
}

func (p *Provider) saveAudited(tx *store.Tx, entry store.AuditEntry) error {
	entry.Provider = p.Name
	p.Pacer.Stamp(tx.Now)
	return cmp.Or(p.row.SetPacer(p.Pacer), tx.SaveProvider(p.row), tx.Audit(entry))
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

// Probe has a provider that is down or paused tried now, with the first delivery that is due.
func (c *Catalog) Probe(ctx context.Context, who auth.Caller, name, reason string) (client.Provider, error) {
	return c.steer(ctx, who, name, "probe", reason, func(tx *store.Tx, p *Provider) bool { return p.Pacer.ProbeNow(tx.Now) })
}

// Reset forgets all that was learned of a provider, and so lets all of its waiting work go at once.
func (c *Catalog) Reset(ctx context.Context, who auth.Caller, name, reason string) (client.Provider, error) {
	return c.steer(ctx, who, name, "reset", reason, func(tx *store.Tx, p *Provider) bool {
		held := p.Holding()
		p.Pacer.Reset(tx.Now)
		return held
	})
}

func (c *Catalog) steer(
	ctx context.Context, who auth.Caller, name, verb, reason string, act func(*store.Tx, *Provider) (changed bool),
) (client.Provider, error) {
	reason, err := refuse.UnlessReason(reason)
	if err := cmp.Or(who.NeedsEverything(), err); err != nil {
		return client.Provider{}, err
	}
	return c.changeProvider(ctx, who, name, func(tx *store.Tx, p *Provider) error {
		if !act(tx, p) {
			return nil
		}
		return p.saveAudited(tx, store.AuditEntry{Actor: who.Name, Action: verb, Reason: reason, Result: string(p.Pacer.Health())})
	})
}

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
