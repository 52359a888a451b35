package pace

import (
	"time"

	"github.com/reknock/reknock/internal/base/limit"
)

// Stamp is for a Pacer that has changed, and is about to be stored.
func (p *Pacer) Stamp(now time.Time) {
	p.ChangedAt = time.Time{}
	if *p != (Pacer{}) {
		p.ChangedAt = now
	}
}

// followClock moves all times along with a clock that was set back. They would otherwise hold the provider until it has caught up.
func (p *Pacer) followClock(now time.Time) {
	if !p.ChangedAt.After(now.Add(limit.ClockStep)) {
		return
	}
	step, l, b := now.Sub(p.ChangedAt), &p.Learner, &p.Breaker
	for _, t := range []*time.Time{
		&p.NextAt, &p.NewsFrom, &p.NewestUntil, &p.ChangedAt,
		&l.Since, &l.PausedUntil, &l.HeldAt, &l.SentSince, &l.ProbedAt, &l.ExhaustedSince, &l.AskedUntil,
		&b.FailingFrom, &b.DownSince, &b.NextProbeAt, &b.ProbedAt,
	} {
		if !t.IsZero() {
			*t = t.Add(step)
		}
	}
}

// startOf returns when an attempt began. One that began before the clock was set back is taken to have had the usual latency.
func (p *Pacer) startOf(o Outcome, now time.Time) time.Time {
	if o.StartedAt.After(now.Add(limit.ClockStep)) {
		return now.Add(-seconds(p.Learner.Latency))
	}
	return o.StartedAt
}
