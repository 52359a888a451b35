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
	// probeShare of an outage's age passes between probes, and so at most that is added to its length.
	probeShare = 0.1
)

// Breaker tells when a provider is down, and times the probes.
type Breaker struct {
	// Suspects were unavailable since the last success.
	Suspects [failuresUntilDown]delivery.ID `json:"suspects,omitzero"`
	// FailingFrom is when the first of their attempts started.
	FailingFrom time.Time `json:"failing_from,omitzero"`
	Class       string    `json:"class,omitzero"` // of the last failure

	DownSince   time.Time `json:"down_since,omitzero"`
	NextProbeAt time.Time `json:"next_probe_at,omitzero"`
	ProbedAt    time.Time `json:"probed_at,omitzero"` // while a probe is running
	Probes      int       `json:"probes,omitzero"`    // that have failed
	Doubted     bool      `json:"doubted,omitzero"`
}

func (b *Breaker) open() bool    { return !b.DownSince.IsZero() }
func (b *Breaker) probing() bool { return !b.ProbedAt.IsZero() }

// suspect counts a failure, and reports whether the provider is down with it.
func (b *Breaker) suspect(o Outcome, now time.Time) (down bool) {
	b.Class = o.Class
	if slices.Contains(b.Suspects[:], o.Delivery) {
		return false
	}
	n := slices.Index(b.Suspects[:], 0)
	b.Suspects[n] = o.Delivery
	if n == 0 {
		b.FailingFrom = o.StartedAt
	}
	down = n+1 == failuresUntilDown
	if down {
		b.DownSince, b.NextProbeAt = now, now.Add(shortestProbeWait)
	}
	return down
}

// doubt hears of an attempt that was running when the provider was found down. Failures come back
// sooner than successes, so a few bad messages can look like an outage until their neighbours return.
func (b *Breaker) doubt(o Outcome, now time.Time) {
	if o.Outcome == delivery.OutcomeDelivered && !o.StartedAt.Before(b.FailingFrom) && b.Probes == 0 && !b.Doubted {
		b.Doubted, b.NextProbeAt = true, now
	}
}

// falseAlarm is for a probe that has succeeded.
func (b *Breaker) falseAlarm() bool { return b.Doubted && b.Probes == 0 }

// probed hears of a probe that has not shown the provider to be up. After one that made
// no call, or failed for a fault of its own message, the next may go at once.
func (b *Breaker) probed(o Outcome, now time.Time) {
	b.ProbedAt = time.Time{}
	switch delivery.Kind(o.Outcome) {
	case delivery.Unavailable, delivery.Kind(delivery.OutcomeLeaseExpired):
		wait := time.Duration(probeShare * float64(now.Sub(b.DownSince)))
		b.NextProbeAt = now.Add(min(max(wait, shortestProbeWait, o.RetryAfter), longestProbeWait))
		b.Probes, b.Class = b.Probes+1, o.Class
	case delivery.Transient: // it says nothing of the provider, and spends an attempt
		b.NextProbeAt = now.Add(shortestProbeWait)
	}
}
