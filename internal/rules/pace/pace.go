// Package pace holds the rules for how fast a provider may be called: the limits that it is
// given, those that are learned from its throttles, and the breaker for its outages.
//
// Like package delivery it is pure. A claim asks Allow, and tells Took and Hold. Each attempt
// that ends is told to Observe.
package pace

import (
	"math"
	"time"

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

// Pacer is all that is remembered of a provider. The zero Pacer is healthy. Its tags, and those
// of its parts, are the stored format.
type Pacer struct {
	Learner Learner `json:"learner,omitzero"`
	Breaker Breaker `json:"breaker,omitzero"`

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

// Near is how far into a backlog a claim looks for untried deliveries. It reads that many rows each time.
const Near = 200

// UntriedFirst reports whether claims should prefer deliveries that have not failed, whose outcome says more of the provider.
func (p *Pacer) UntriedFirst() bool { return p.Breaker.open() || p.Newest }

// CompareProbes orders the Near deliveries for such a claim. Those that it finds equal keep their order.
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
	if p.Learner.Rate == 0 || now.After(p.NewestUntil) {
		p.Newest, p.NewestUntil = false, time.Time{}
	}
}

// Reset forgets all that was learned, and what the attempts that are running will tell.
func (p *Pacer) Reset(now time.Time) { *p = Pacer{NewsFrom: now} }

// Respace is for when the told rate changes.
func (p *Pacer) Respace(now time.Time) {
	if p.NextAt.After(now) {
		p.NextAt = now
	}
}

// ProbeNow ends the wait for the next probe, or a pause. It reports whether there was one.
func (p *Pacer) ProbeNow(now time.Time) (changed bool) {
	now = latest(now, p.NewsFrom)
	changed = p.Breaker.NextProbeAt.After(now)
	if changed {
		p.Breaker.NextProbeAt = now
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
	until = latest(p.Breaker.NextProbeAt, p.Learner.PausedUntil)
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

// Outcome is how an attempt ended.
type Outcome struct {
	Delivery delivery.ID
	delivery.Attempt
	RetryAfter time.Duration
}

// Heeds reports whether Observe could change anything. If not, nobody needs to lock or write a row.
func (p *Pacer) Heeds(s Settings, o delivery.Outcome) bool {
	troubled := p.Learner.Rate > 0 || p.Breaker != Breaker{}
	return s.Adaptive && (troubled || o == delivery.Outcome(delivery.Throttled) || o == delivery.Outcome(delivery.Unavailable))
}

// Observe learns from an attempt that has just ended.
func (p *Pacer) Observe(s Settings, o Outcome, now time.Time) {
	if !s.Adaptive {
		return
	}
	o.StartedAt = p.startOf(o, now)
	news := !o.StartedAt.Before(p.NewsFrom)
	switch {
	case p.Breaker.open():
		p.observeDown(s, o, news, now)
	case o.Outcome == delivery.OutcomeDelivered:
		p.Breaker = Breaker{}
		p.Learner.timed(now.Sub(o.StartedAt))
		p.Learner.admitted(news)
	case o.Outcome == delivery.Outcome(delivery.Throttled):
		p.observeThrottle(s, o, news, now)
	case o.Outcome == delivery.Outcome(delivery.Unavailable):
		if news && p.Breaker.suspect(o, now) {
			p.NewsFrom, p.Newest = now.Add(instant), false
		}
	case o.Outcome != delivery.OutcomeReleased && o.Outcome != delivery.OutcomeLeaseExpired:
		p.Learner.admitted(news) // or a run of bad or obsolete messages would keep a low rate for ever
	}
}

func (p *Pacer) observeThrottle(s Settings, o Outcome, news bool, now time.Time) {
	// A long Retry-After may be one recipient's, whose messages then lie together. From the second on, try the other end.
	if o.RetryAfter > firstPause && (news || p.Learner.LongWaits == 1) {
		p.Newest, p.NewestUntil = p.Newest != (p.Learner.LongWaits > 0), now.Add(min(o.RetryAfter, longestPause)+detour)
		p.Learner.LongWaits++
	}
	if news {
		p.Learner.throttled(s, o, now)
		p.NewsFrom, p.NextAt = now.Add(instant), latest(p.NextAt, now.Add(instant))
	}
}

func (p *Pacer) observeDown(s Settings, o Outcome, news bool, now time.Time) {
	switch {
	case !news:
		p.Breaker.doubt(o, latest(now, p.NewsFrom))
	case o.Outcome == delivery.OutcomeDelivered:
		if !p.Breaker.falseAlarm() {
			p.Learner.ramp(now)
		}
		p.Breaker, p.NewsFrom, p.NewestUntil = Breaker{}, now, now.Add(detour)
	case o.Outcome == delivery.Outcome(delivery.Throttled): // so it is up
		p.Breaker, p.Learner, p.Newest = Breaker{}, Learner{}, false
		p.observeThrottle(s, o, news, now)
	default:
		p.Breaker.probed(o, now)
		p.Newest = !p.Newest
	}
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
