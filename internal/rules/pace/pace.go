// Package pace holds the rules for how fast a provider may be called: the limits that it is
// given, those that are learned from its throttles, and the breaker for its outages.
// A tenant or a queue that is in trouble of its own has the same, and a Chain tells whose trouble it is.
//
// Like package delivery it is pure. A claim asks Allow, and tells Took and Hold. Each attempt
// that ends is told to Chain.Observe.
package pace

import (
	"math"
	"time"

	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/rules/delivery"
)

// catchUp is how much lateness is made up for. Timers are always a little late, and without
// it every rate would fall short. Beyond lull nobody was late, but there was nothing to send.
const (
	catchUp = 10 * time.Millisecond
	lull    = 50 * time.Millisecond
)

// detour is how long claims stay at the far end without new cause, before the oldest work has its turn again.
const detour = 10 * time.Second

// longestMemory is how long anything is remembered of a tenant that has no work, and of a success among failures.
const longestMemory = 24 * time.Hour

// instant is the step of the clock.
const instant = time.Millisecond

// Settings are what a provider is told. Zero limits are none.
type Settings struct {
	Interval    time.Duration // between leases
	Burst       int
	MaxInFlight int
	Adaptive    bool
}

// Health is what is known of a provider.
type Health string

// The healths.
const (
	Healthy   Health = "healthy"
	Throttled Health = "throttled"
	Down      Health = "down"
)

// Pacer is all that is remembered of a provider, a queue or a tenant. The zero Pacer is healthy. Its tags, and those
// of its parts, are the stored format.
type Pacer struct {
	Learner   Learner   `json:"learner,omitzero"`
	Breaker   Breaker   `json:"breaker,omitzero"`
	Tolerance Tolerance `json:"tolerance,omitzero"`
	Struck    Struck    `json:"struck,omitzero"`
	// SucceededFrom is when the last success started that came while something was failing.
	SucceededFrom time.Time `json:"succeeded_from,omitzero"`

	// NextAt is when the next lease is due, if leases are spaced.
	NextAt time.Time `json:"next_at,omitzero"`
	// NewsFrom parts the attempts that say something new from those that started before the last cut.
	NewsFrom time.Time `json:"news_from,omitzero"`
	// Newest has claims begin at the far end of the backlog, to get around messages that always fail.
	Newest      bool      `json:"newest,omitzero"`
	NewestUntil time.Time `json:"newest_until,omitzero"`

	// ChangedAt tells when the clock has been set back.
	ChangedAt time.Time `json:"changed_at,omitzero"`
}

// Health returns the health as of the last Relax.
func (p *Pacer) Health() Health {
	switch {
	case p.Breaker.open():
		return Down
	case !p.Learner.Since.IsZero():
		return Throttled
	}
	return Healthy
}

// Failing reports whether anything has been unavailable since the last success.
func (p *Pacer) Failing() bool { return p.Breaker.failing() }

// Near is how far into a backlog a claim looks for untried deliveries. It reads that many rows each time.
const Near = 200

// CompareProbes orders the Near deliveries for a claim that wants untried ones first. Those that it finds equal keep their order.
func CompareProbes(a, b *delivery.Delivery) int {
	tried := func(d *delivery.Delivery) int {
		if d.Budget.Since.IsZero() {
			return 0
		}
		return 1
	}
	return tried(a) - tried(b)
}

// Free reports whether a claim need not ask at all.
func (p *Pacer) Free(s Settings) bool {
	return s.Interval == 0 && s.MaxInFlight == 0 && p.Learner.Rate == 0 && !p.Breaker.open()
}

// CountsInFlight reports whether the end of an attempt may let the next begin.
func (p *Pacer) CountsInFlight(s Settings) bool {
	return s.MaxInFlight > 0 || p.Breaker.open() || p.Learner.Rate > 0
}

// Relax forgets a learned limit that has held nothing back for a while.
// It comes before any other use of a stored Pacer.
func (p *Pacer) Relax(now time.Time) {
	p.followClock(now)
	if p.Breaker.open() {
		return
	}
	if p.Learner.calm(now) {
		p.Learner = Learner{}
	}
	p.forget(now)
	if p.Learner.Rate == 0 || now.After(p.NewestUntil) {
		p.Newest, p.NewestUntil = false, time.Time{}
	}
}

// forget drops the evidence that has become too old to go by.
func (p *Pacer) forget(now time.Time) {
	t := &p.Tolerance
	if p.Learner.Rate == 0 && (now.Sub(t.FailedAt) > toleranceMemory || t.Testing > 0) {
		*t = Tolerance{}
	} else if p.Learner.Rate == 0 {
		t.measureFrom(0)
		t.Escapes = 0
	}
	if now.Sub(p.Struck.Last.At) > throttleMemory {
		p.Struck = Struck{}
	}
	if now.Sub(p.SucceededFrom) > longestMemory {
		p.SucceededFrom = time.Time{}
	}
}

// ForgetAt returns when a pacer that is not used again can be dropped, if it has just changed.
func (p *Pacer) ForgetAt(s Settings, now time.Time) time.Time {
	if p.Breaker.failing() {
		return now.Add(longestMemory)
	}
	refill := time.Duration(min(float64(s.Burst)*float64(s.Interval), float64(limit.Delay)))
	return latest(latest(now, p.NextAt.Add(refill)), p.Learner.PausedUntil).Add(toleranceMemory + p.Learner.interval())
}

// Reset forgets all that was learned, and what the attempts that are running will tell.
func (p *Pacer) Reset(s Settings, now time.Time) {
	*p = Pacer{NewsFrom: now, NextAt: p.toldNextAt(s, now)}
}

// toldNextAt is NextAt without what was learned. A told rate never puts it more than one interval ahead.
func (p *Pacer) toldNextAt(s Settings, now time.Time) time.Time {
	if most := now.Add(s.Interval); p.NextAt.After(most) {
		return most
	}
	return p.NextAt
}

// Respace is for when the told rate changes.
func (p *Pacer) Respace(s Settings, now time.Time) { p.NextAt = p.toldNextAt(s, now) }

// ProbeNow ends the wait for the next probe, or a pause. It reports whether there was one.
func (p *Pacer) ProbeNow(now time.Time) (changed bool) {
	now = latest(now, p.NewsFrom)
	changed = p.Breaker.NextProbeAt.After(now)
	if changed {
		p.Breaker.NextProbeAt, p.Breaker.EarlyAt = now, time.Time{}
	}
	if p.Learner.PausedUntil.After(now) {
		p.Learner.PausedUntil, changed = now, true
	}
	return changed
}

// Allow returns how many leases may be granted now.
func (p *Pacer) Allow(s Settings, inFlight int, now time.Time) int {
	if until, forSlot := p.wait(s, inFlight, now); forSlot || until.After(now) {
		return 0
	}
	if p.Breaker.open() || p.Learner.probing() {
		return 1
	}
	n := math.MaxInt
	if interval, credit := p.spacing(s, now); interval > 0 {
		n = 1 + int(min(now.Sub(p.NextAt), credit)/interval)
	}
	if s.MaxInFlight > 0 {
		n = min(n, s.MaxInFlight-inFlight)
	}
	if window := p.Learner.Window(); window > 0 {
		n = min(n, max(window-inFlight, 1))
	}
	return n
}

// Took counts leases that Allow had allowed.
func (p *Pacer) Took(s Settings, n int, now time.Time) {
	if n == 0 {
		return
	}
	if interval, credit := p.spacing(s, now); interval > 0 {
		p.NextAt = latest(p.NextAt, now.Add(-credit)).Add(time.Duration(n) * interval)
	}
	if p.Breaker.open() {
		p.Breaker.ProbedAt = now
	} else if p.Learner.Rate > 0 {
		p.NextAt = latest(p.NextAt, p.Learner.took(n, now))
	}
}

// Hold notes that due work is being held back. It returns when to ask again, which is zero if only
// the end of an attempt can help, and now or earlier if nothing holds it after all.
func (p *Pacer) Hold(s Settings, inFlight int, now time.Time) time.Time {
	until, forSlot := p.wait(s, inFlight, now)
	if forSlot {
		return time.Time{}
	}
	if until.After(now) && p.Learner.Rate > 0 && p.Learner.interval() >= s.Interval {
		p.Learner.held(now)
	}
	return latest(until, now.Add(-instant))
}

// Refuses reports whether a claim would get nothing and leave the pacer as it is. Such a claim needs no lock.
func (p *Pacer) Refuses(s Settings, inFlight int, now time.Time) bool {
	after := *p
	after.Hold(s, inFlight, now)
	return p.Allow(s, inFlight, now) == 0 && after == *p
}

// wait says what the next lease has to wait for.
func (p *Pacer) wait(s Settings, inFlight int, now time.Time) (until time.Time, forSlot bool) {
	if s.MaxInFlight > 0 && inFlight >= s.MaxInFlight || p.Breaker.probing() && inFlight > 0 {
		return now, true
	}
	until = latest(p.Breaker.firstProbeAt(), p.Learner.PausedUntil)
	if interval, _ := p.spacing(s, now); interval > 0 {
		until = latest(until, p.NextAt)
	}
	if window := p.Learner.Window(); window > 0 && inFlight >= window && !p.Breaker.open() {
		until = latest(until, p.NextAt.Add(p.Learner.patience()))
	}
	return until, false
}

// spacing returns the time between leases, and how much unused time may be saved up.
func (p *Pacer) spacing(s Settings, now time.Time) (interval, credit time.Duration) {
	if now.Sub(p.NextAt) < lull {
		credit = catchUp
	}
	if learned := p.Learner.interval(); learned > s.Interval {
		// A slow rate needs little, and learns to make up for the rest. Some is for the time that a full window cost.
		return learned, min(2*credit, max(catchUp-learned, catchUp/4, seconds(p.Learner.Latency/4)))
	}
	return s.Interval, max(credit, time.Duration(min(float64(s.Burst-1)*float64(s.Interval), math.MaxInt64/2)))
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
