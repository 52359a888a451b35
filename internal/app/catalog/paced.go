package catalog

import (
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/rules/pace"
	"github.com/reknock/reknock/internal/store"
)

// Paced is what has been learned of a provider, a queue or a tenant, as it stands at some time.
type Paced struct {
	Pacer  pace.Pacer
	stored pace.Pacer
}

func decodePaced(row *store.Paced, now time.Time) (p Paced, err error) {
	p.stored, err = row.Pacer()
	p.Pacer = p.stored
	p.Pacer.Relax(now)
	return p, err
}

// PacerChanged reports whether the pacer differs from the stored one. The time alone can change it, as when the clock has been set back.
func (p *Paced) PacerChanged() bool { return p.Pacer != p.stored }

func (p *Paced) encode(row *store.Paced, now time.Time) error {
	p.Pacer.Stamp(now)
	p.stored = p.Pacer
	return row.SetPacer(p.Pacer)
}

// Pace returns it as clients see it.
func (p *Paced) Pace(now time.Time) client.Pace {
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
func (p *Paced) Holding() bool { return !p.Pacer.Free(pace.Settings{}) }

// Own returns what has been learned of a tenant or a queue, without a throttle that was most likely for its provider's limit.
func (p *Paced) Own(provider *Provider) *Paced {
	if provider.Pacer.Health() == pace.Throttled && p.Pacer.Health() == pace.Throttled && !p.Pacer.Learner.Confirmed() {
		return &Paced{}
	}
	return p
}

// reset reports whether anything was being held back.
func (p *Paced) reset(s pace.Settings, now time.Time) (held bool) {
	held = p.Holding()
	p.Pacer.Reset(s, now)
	return held
}
