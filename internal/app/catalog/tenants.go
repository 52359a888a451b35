package catalog

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/base/patch"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/store"
)

// Tenant returns any tenant of a provider that exists.
func (c *Catalog) Tenant(ctx context.Context, who auth.Caller, ref client.TenantRef) (client.Tenant, error) {
	who, _, err := who.NarrowTenants(ref.Tenant)
	if err := cmp.Or(refuse.UnlessID("tenant", ref.Tenant), err); err != nil {
		return client.Tenant{}, err
	}
	return store.Read(ctx, c.store, func(v *store.View) (none client.Tenant, _ error) {
		if err := needProvider(v, who, ref.Provider); err != nil {
			return none, err
		}
		shown, err := ShowTenants(v, who, store.TenantKey{Name: ref.Tenant, Provider: ref.Provider})
		if err != nil {
			return none, err
		}
		return shown[0], nil
	})
}

// Tenants returns a page of those with settings, trouble or waiting work, by name. A page may be short and still have a next.
func (c *Catalog) Tenants(ctx context.Context, who auth.Caller, f client.TenantFilter, page client.Page) (list client.List[client.Tenant], err error) {
	who, names, err := who.NarrowTenants(f.Tenant)
	if err != nil {
		return list, err
	}
	filter := store.TenantFilter{Provider: f.Provider, Names: names, Queues: who.Queues(), InTrouble: f.InTrouble}
	return store.Read(ctx, c.store, func(v *store.View) (list client.List[client.Tenant], _ error) {
		found, err := v.Tenants(filter, store.Page(page))
		if err != nil {
			return list, err
		}
		shown, err := showTenants(v, who, found.Rows)
		list.NextCursor, list.Items = found.Next, slices.DeleteFunc(shown, func(t client.Tenant) bool {
			troubled := t.Paused || t.State != client.ProviderHealthy
			set := t.TenantSettings != defaultTenant(store.TenantKey{Name: t.Tenant, Provider: t.Provider})
			return !troubled && (f.InTrouble || !set && t.Waiting == 0)
		})
		return list, err
	})
}

// BusiestTenants returns those of the caller's queues with the most live work.
func (c *Catalog) BusiestTenants(ctx context.Context, who auth.Caller, most int) ([]client.Tenant, error) {
	if err := who.NeedsAllTenants(); err != nil {
		return nil, err
	}
	return store.Read(ctx, c.store, func(v *store.View) ([]client.Tenant, error) {
		keys, err := v.BusiestTenants(who.Queues(), most)
		if err != nil {
			return nil, err
		}
		return ShowTenants(v, who, keys...)
	})
}

// ShowTenants counts only the work of the caller's queues.
func ShowTenants(v *store.View, who auth.Caller, keys ...store.TenantKey) (_ []client.Tenant, err error) {
	rows := make([]store.Tenant, len(keys))
	for i, key := range keys {
		if rows[i], err = v.Tenant(key); err != nil {
			return nil, err
		}
	}
	return showTenants(v, who, rows)
}

func showTenants(v *store.View, who auth.Caller, rows []store.Tenant) ([]client.Tenant, error) {
	names := make([]string, len(rows))
	for i, row := range rows {
		names[i] = row.Name
	}
	counts, err := v.TenantCounts(slices.Compact(slices.Sorted(slices.Values(names))), who.Queues())
	shown, providers := make([]client.Tenant, len(rows)), map[string]*Provider{}
	for i := 0; i < len(rows) && err == nil; i++ {
		name := rows[i].Provider
		if providers[name] == nil {
			providers[name], err = readProvider(v, name)
		}
		if err == nil {
			shown[i], err = showTenant(v, &rows[i], providers[name], counts[rows[i].TenantKey])
		}
	}
	return shown, err
}

func showTenant(v *store.View, row *store.Tenant, p *Provider, n store.Counts) (client.Tenant, error) {
	t, err := DecodeTenant(row, p, v.Now)
	if err != nil {
		return client.Tenant{}, err
	}
	shown := client.Tenant{
		TenantSettings: t.TenantSettings, Pace: t.Shown().Pace(v.Now), Limits: t.Told(), Paused: t.Paused,
		Waiting: n.Waiting(), InFlight: n[delivery.Leased], Dead: n[delivery.Dead],
	}
	if t.Paused || t.Shown().Holding() {
		shown.Held = shown.Waiting
	}
	return shown, nil
}

// SetTenant changes a tenant's settings.
func (c *Catalog) SetTenant(ctx context.Context, who auth.Caller, given client.TenantSettings, change client.Change) (client.Tenant, error) {
	return c.changeTenant(ctx, who, given.TenantRef, func(tx *store.Tx, t *Tenant) (*store.AuditEntry, error) {
		settings, err := patch.Apply(t.TenantSettings, given, change)
		settings.TenantRef, settings.Weight = t.TenantRef, cmp.Or(settings.Weight, 1)
		if err := cmp.Or(err, checkLimits("", settings.TenantLimits)); err != nil || settings == t.TenantSettings {
			return nil, err
		}
		detail, err := Difference(t.TenantSettings, settings)
		return &store.AuditEntry{Action: "set", Result: "changed", Detail: detail}, cmp.Or(err, t.replace(settings, tx.Now))
	})
}

func (t *Tenant) replace(settings client.TenantSettings, now time.Time) error {
	old := t.TenantSettings
	encoded, err := json.Marshal(settings)
	t.TenantSettings, t.row.Settings = settings, string(encoded)
	if t.Rate != old.Rate || t.Burst != old.Burst { // or the next lease would wait for the old rate
		t.Pacer.Respace(t.Limits(), now)
	}
	if settings == defaultTenant(t.row.TenantKey) {
		t.row.Settings = ""
	}
	return err
}

// changeTenant saves and audits a tenant if change returns an entry.
func (c *Catalog) changeTenant(
	ctx context.Context, who auth.Caller, ref client.TenantRef, change func(*store.Tx, *Tenant) (*store.AuditEntry, error),
) (client.Tenant, error) {
	if err := cmp.Or(who.NeedsEverything(), refuse.UnlessName("provider", ref.Provider), refuse.UnlessID("tenant", ref.Tenant)); err != nil {
		return client.Tenant{}, err
	}
	_, err := store.Write(ctx, c.store, func(tx *store.Tx) (t *Tenant, err error) {
		if t, err = lockTenant(tx, who, ref); err != nil {
			return nil, err
		}
		entry, err := change(tx, t)
		if entry == nil || err != nil {
			return nil, err
		}
		entry.Actor, entry.Provider, entry.Tenant = who.Name, ref.Provider, ref.Tenant
		return t, cmp.Or(t.encode(tx.Now), tx.SaveTenant(*t.row), tx.Audit(*entry))
	})
	if err != nil {
		return client.Tenant{}, err
	}
	return c.Tenant(ctx, who, ref)
}

// lockTenant refuses a provider that does not exist, since to pause a tenant at a misspelt one would stop nothing.
func lockTenant(tx *store.Tx, who auth.Caller, ref client.TenantRef) (*Tenant, error) {
	if err := needProvider(&tx.View, who, ref.Provider); err != nil {
		return nil, err
	}
	p, err := lockProvider(tx, ref.Provider)
	if err != nil {
		return nil, err
	}
	return p.TenantAt(&tx.View, ref.Tenant)
}
