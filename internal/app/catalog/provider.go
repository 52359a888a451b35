package catalog

import (
	"cmp"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/rules/pace"
	"github.com/reknock/reknock/internal/store"
)

// Provider is a provider as the server knows it.
type Provider struct {
	client.ProviderSettings
	Paced

	row store.Provider
}

// Limits returns the settings that the rules read.
func (p *Provider) Limits() pace.Settings {
	return pace.Settings{Interval: p.Rate.Interval(), Burst: p.Burst, MaxInFlight: p.MaxInFlight, Adaptive: *p.Adaptive}
}

// QueueLimits returns those of a queue's own pacer, which only learns.
func (p *Provider) QueueLimits() pace.Settings { return pace.Settings{Adaptive: *p.Adaptive} }

// ResolveProvider fills in the defaults of s, and refuses settings that cannot work.
func ResolveProvider(s client.ProviderSettings) (client.ProviderSettings, error) {
	s.Adaptive = cmp.Or(s.Adaptive, new(true))
	err := cmp.Or(refuse.UnlessName("name", s.Name), checkLimits("", client.TenantLimits{Rate: s.Rate, Burst: s.Burst, MaxInFlight: s.MaxInFlight}))
	if s.PerTenant == nil || *s.PerTenant == (client.TenantLimits{}) {
		s.PerTenant = nil
		return s, err
	}
	return s, cmp.Or(err, checkLimits("per_tenant.", *s.PerTenant))
}

func checkLimits(prefix string, l client.TenantLimits) error {
	if l.Burst > 0 && l.Rate.Interval() == 0 {
		return refuse.Invalid(prefix+"burst", "needs a rate; to bound the attempts at once, use max_in_flight")
	}
	return cmp.Or(refuse.UnlessCount(prefix+"burst", l.Burst, limit.InFlight), refuse.UnlessCount(prefix+"max_in_flight", l.MaxInFlight, limit.InFlight))
}

// DecodeProvider returns a provider as it stands at a time.
func DecodeProvider(row store.Provider, now time.Time) (p *Provider, err error) {
	p = &Provider{ProviderSettings: client.ProviderSettings{Name: row.Name, Adaptive: new(true)}, row: row}
	if p.Paced, err = decodePaced(&row.Paced, now); err == nil && row.Settings != "" {
		err = json.Unmarshal([]byte(row.Settings), &p.ProviderSettings)
	}
	if err != nil {
		return nil, fmt.Errorf("the stored provider %s: %w", row.Name, err)
	}
	return p, nil
}

// lockProvider returns a provider that may be changed and saved.
func lockProvider(tx *store.Tx, name string) (*Provider, error) {
	row, err := tx.LockProvider(name)
	if err != nil {
		return nil, err
	}
	return DecodeProvider(row, tx.Now)
}
