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
	Pacer pace.Pacer

	row    store.Provider
	stored pace.Pacer
}

// Limits returns the settings that the rules read.
func (p *Provider) Limits() pace.Settings {
	return pace.Settings{Interval: p.Rate.Interval(), Burst: p.Burst, MaxInFlight: p.MaxInFlight, Adaptive: *p.Adaptive}
}

// ResolveProvider fills in the defaults of s, and refuses settings that cannot work.
func ResolveProvider(s client.ProviderSettings) (client.ProviderSettings, error) {
	s.Adaptive = cmp.Or(s.Adaptive, new(true))
	if s.Burst > 0 && s.Rate.Interval() == 0 {
		return s, refuse.Invalid("burst", "needs a rate; to bound the attempts at once, use max_in_flight")
	}
	return s, cmp.Or(
		refuse.UnlessName("name", s.Name),
		refuse.UnlessCount("burst", s.Burst, limit.InFlight),
		refuse.UnlessCount("max_in_flight", s.MaxInFlight, limit.InFlight),
	)
}

// DecodeProvider returns a provider as it stands at a time.
func DecodeProvider(row store.Provider, now time.Time) (p *Provider, err error) {
	p = &Provider{ProviderSettings: client.ProviderSettings{Name: row.Name, Adaptive: new(true)}, row: row}
	if p.Pacer, err = row.Pacer(); err == nil && row.Settings != "" {
		err = json.Unmarshal([]byte(row.Settings), &p.ProviderSettings)
	}
	if err != nil {
		return nil, fmt.Errorf("the stored provider %s: %w", row.Name, err)
	}
	p.stored = p.Pacer
	p.Pacer.Relax(now)
	return p, nil
}

// PacerChanged reports whether the pacer differs from the stored one. The time alone can change it, as when the clock has been set back.
func (p *Provider) PacerChanged() bool { return p.Pacer != p.stored }

// lockProvider returns a provider that may be changed and saved.
func lockProvider(tx *store.Tx, name string) (*Provider, error) {
	row, err := tx.LockProvider(name)
	if err != nil {
		return nil, err
	}
	return DecodeProvider(row, tx.Now)
}

// Pace returns what has been learned of the provider, as clients see it.
func (p *Provider) Pace(now time.Time) client.Pace {
	learner, breaker := p.Pacer.Learner, p.Pacer.Breaker
	shown := client.Pace{State: string(p.Pacer.Health())}
	if p.Pacer.Health() == pace.Down {
		shown.Since, shown.Class = client.Time(breaker.DownSince), breaker.Class
		if breaker.ProbedAt.IsZero() {
			shown.NextProbeAt = client.Time(breaker.NextProbeAt)
		}
		return shown
	}
	shown.Since, shown.Recovering = client.Time(learner.Since), learner.Rate > 0 && learner.Since.IsZero()
	shown.LearnedRate, shown.LearnedInFlight = client.PerSecond(learner.Rate), learner.Window()
	if learner.PausedUntil.After(now) {
		shown.PausedUntil = client.Time(learner.PausedUntil)
	}
	return shown
}

// Holding reports whether something that was learned holds work back.
func (p *Provider) Holding() bool { return !p.Pacer.Free(pace.Settings{}) }
