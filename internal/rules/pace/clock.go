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
		&p.NextAt, &p.NewsFrom, &p.NewestUntil, &p.ChangedAt, &p.SucceededFrom,
		&p.Struck.Last.At, &p.Struck.CrowdAt, &p.Struck.Unexplained[0].At, &p.Struck.Unexplained[1].At,
		&p.Tolerance.OverSince, &p.Tolerance.TestedFrom, &p.Tolerance.RecoveredAt, &p.Tolerance.FailedAt,
		&l.Since, &l.PausedUntil, &l.HeldAt, &l.SentSince, &l.ProbedAt, &l.ExhaustedSince, &l.AskedUntil,
		&b.FailingFrom, &b.DownSince, &b.NextProbeAt, &b.EarlyAt, &b.ProbedAt,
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
