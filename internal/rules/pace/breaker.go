package pace

import (
	"slices"
	"time"

	"github.com/reknock/reknock/internal/rules/delivery"
)

const (
	// failuresUntilDown must be of different deliveries, so that one bad message cannot close a provider.
	failuresUntilDown = 5
	shortestProbeWait = time.Second
	longestProbeWait  = time.Minute
	// enoughStrangers is how many tenants or queues must fail at their first try before the next has to wait like all others.
	enoughStrangers = 5
	// probeShare of an outage's age passes between probes, and so at most that is added to its length.
	probeShare = 0.1
)

// Breaker tells when a scope is down, and times the probes.
type Breaker struct {
	// Suspects are the first deliveries that were unavailable since the last success.
	Suspects [failuresUntilDown]delivery.ID `json:"suspects,omitzero"`
	// FailingFrom is when the first of their attempts started.
	FailingFrom time.Time `json:"failing_from,omitzero"`
	Class       string    `json:"class,omitzero"` // of the last failure
	// Within has the tenant and the queue that all of those failures have in common. While there is one, it explains them.
	Within marks `json:"within,omitzero"`

	DownSince   time.Time `json:"down_since,omitzero"`
	NextProbeAt time.Time `json:"next_probe_at,omitzero"`
	ProbedAt    time.Time `json:"probed_at,omitzero"` // while a probe is running
	Probes      int       `json:"probes,omitzero"`    // that have failed
	Doubted     bool      `json:"doubted,omitzero"`
	// EarlyAt is when a tenant or a queue that has not failed yet may probe. Strangers counts those that then did.
	EarlyAt   time.Time `json:"early_at,omitzero"`
	Strangers int       `json:"strangers,omitzero"`
}

func (b *Breaker) open() bool    { return !b.DownSince.IsZero() }
func (b *Breaker) failing() bool { return b.Suspects[0] != 0 }
func (b *Breaker) probing() bool { return !b.ProbedAt.IsZero() }

// suspect counts a failure, and reports whether there are enough for the scope to be down.
func (b *Breaker) suspect(e evidence) (enough bool) {
	if !b.failing() {
		b.FailingFrom, b.Within = e.StartedAt, e.within
	}
	for level, common := range b.Within {
		if common != e.within[level] {
			b.Within[level] = 0
		}
	}
	if free := slices.Index(b.Suspects[:], 0); free >= 0 && !slices.Contains(b.Suspects[:], e.Delivery) {
		b.Suspects[free] = e.Delivery
	}
	b.Class = e.Class
	return !slices.Contains(b.Suspects[:], 0) && b.Within == marks{}
}

func (b *Breaker) trip(now time.Time) { b.DownSince, b.NextProbeAt = now, now.Add(shortestProbeWait) }

// firstProbeAt is when anyone may probe.
func (b *Breaker) firstProbeAt() time.Time {
	if !b.EarlyAt.IsZero() && b.EarlyAt.Before(b.NextProbeAt) {
		return b.EarlyAt
	}
	return b.NextProbeAt
}

// doubt hears of an attempt that was running when the provider was found down. Failures come back
// sooner than successes, so a few bad messages can look like an outage until their neighbours return.
func (b *Breaker) doubt(o evidence, now time.Time) {
	if o.succeeded() && !o.StartedAt.Before(b.FailingFrom) && b.Probes == 0 && !b.Doubted {
		b.Doubted, b.NextProbeAt = true, now
	}
}

// falseAlarm is for a probe that has succeeded.
func (b *Breaker) falseAlarm() bool { return b.Doubted && b.Probes == 0 }

// probed hears of a probe that has not shown the provider to be up. After one that made
// no call, or failed for a fault of its own message, the next may go at once.
func (b *Breaker) probed(o evidence, now time.Time) {
	b.ProbedAt = time.Time{}
	switch o.kind() {
	case delivery.Unavailable, delivery.Kind(delivery.OutcomeLeaseExpired):
		wait := time.Duration(probeShare * float64(now.Sub(b.DownSince)))
		b.NextProbeAt = now.Add(min(max(wait, shortestProbeWait, o.RetryAfter), longestProbeWait))
		b.Probes, b.Class, b.EarlyAt = b.Probes+1, o.Class, time.Time{}
		if !o.known {
			b.Strangers++
		}
		if o.within != (marks{}) && b.Strangers < enoughStrangers {
			b.EarlyAt = now.Add(shortestProbeWait)
		}
	case delivery.Transient: // it says nothing of the provider, and spends an attempt
		b.NextProbeAt, b.EarlyAt = now.Add(shortestProbeWait), time.Time{}
	}
}
