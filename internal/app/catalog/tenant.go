package catalog

import (
	"cmp"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/rules/pace"
	"github.com/reknock/reknock/internal/store"
)

// Tenant is a tenant at a provider, as the server knows it.
type Tenant struct {
	client.TenantSettings
	Paced
	Paused bool

	provider *Provider
	row      *store.Tenant
}

// DecodeTenant returns a tenant as it stands at a time.
func DecodeTenant(row *store.Tenant, p *Provider, now time.Time) (t *Tenant, err error) {
	t = &Tenant{TenantSettings: defaultTenant(row.TenantKey), Paused: row.Paused, provider: p, row: row}
	if t.Paced, err = decodePaced(&row.Paced, now); err == nil && row.Settings != "" {
		err = json.Unmarshal([]byte(row.Settings), &t.TenantSettings)
	}
	if err != nil {
		return nil, fmt.Errorf("a stored tenant of provider %s: %w", row.Provider, err)
	}
	return t, nil
}

func defaultTenant(key store.TenantKey) client.TenantSettings {
	return client.TenantSettings{TenantRef: client.TenantRef{Provider: key.Provider, Tenant: key.Name}, Weight: 1}
}

// Told returns the limits that the tenant is set to: its own, and otherwise those of its provider's per_tenant. A burst goes with its rate.
func (t *Tenant) Told() client.TenantLimits {
	limits := *cmp.Or(t.provider.PerTenant, &client.TenantLimits{})
	if t.Rate != (client.Rate{}) {
		limits.Rate, limits.Burst = t.Rate, t.Burst
	}
	limits.MaxInFlight = cmp.Or(t.MaxInFlight, limits.MaxInFlight)
	return limits
}

// Limits returns the settings that the rules read.
func (t *Tenant) Limits() pace.Settings {
	told := t.Told()
	return pace.Settings{Interval: told.Rate.Interval(), Burst: told.Burst, MaxInFlight: told.MaxInFlight, Adaptive: *t.provider.Adaptive}
}

// Limiting reports whether a claim has to ask the tenant at all.
func (t *Tenant) Limiting() bool { return t.Paused || !t.Pacer.Free(t.Limits()) }

// Shown returns what has been learned of the tenant itself.
func (t *Tenant) Shown() *Paced { return t.Own(t.provider) }

func (t *Tenant) encode(now time.Time) error {
	row := t.row
	row.Paused, row.Health, row.ForgetAt = t.Paused, string(t.Shown().Pacer.Health()), time.Time{}
	if row.Settings == "" && !t.Paused {
		row.ForgetAt = t.Pacer.ForgetAt(t.Limits(), now)
	}
	return t.Paced.encode(&row.Paced, now)
}

// TenantAt returns one of the provider's tenants, to be looked at and not saved.
func (p *Provider) TenantAt(v *store.View, name string) (*Tenant, error) {
	row, err := v.Tenant(store.TenantKey{Name: name, Provider: p.Name})
	if err != nil {
		return nil, err
	}
	return DecodeTenant(&row, p, v.Now)
}
