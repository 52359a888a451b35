package pace

import (
	"time"

	"github.com/reknock/reknock/internal/rules/delivery"
)

// Outcome is how an attempt ended.
type Outcome struct {
	Delivery delivery.ID
	delivery.Attempt
	RetryAfter time.Duration
	// FirstAt is when the delivery's first attempt started, since it was published or redriven.
	FirstAt time.Time
	// Overtaken has the scopes in which an attempt that began later is known to have succeeded.
	Overtaken Levels
}

func (o Outcome) kind() delivery.Kind { return delivery.Kind(o.Outcome) }
func (o Outcome) succeeded() bool     { return o.Outcome == delivery.OutcomeDelivered }

func (p *Pacer) heeds(s Settings, o delivery.Outcome) bool {
	troubled := p.Learner.Rate > 0 || p.Breaker != Breaker{} || p.Tolerance.Share > 0
	return s.Adaptive && (troubled || o == delivery.Outcome(delivery.Throttled) || o == delivery.Outcome(delivery.Unavailable))
}

func (p *Pacer) observe(s Settings, e evidence, now time.Time) {
	// A claim that raced with the first throttle is later by the clock, and yet was not paced.
	news := !e.StartedAt.Before(p.NewsFrom) && (p.Breaker.open() || !p.Learner.probing())
	if e.succeeded() && p.Breaker != (Breaker{}) {
		p.SucceededFrom = latest(p.SucceededFrom, e.StartedAt)
	}
	switch {
	case p.Breaker.open():
		p.observeDown(s, e, news, now)
	case e.succeeded():
		p.observeSuccess(e, news, now)
	case e.ownLimit && news:
		p.Struck.acquit(e.within, &p.Learner, now)
	case e.explained:
	case e.kind() == delivery.Throttled:
		p.observeThrottle(s, e, news, now)
	case e.kind() == delivery.Unavailable:
		p.observeUnavailable(e, news, now)
	case e.Outcome.Outcome != delivery.OutcomeReleased && e.Outcome.Outcome != delivery.OutcomeLeaseExpired:
		p.Learner.admitted(news) // or a run of bad or obsolete messages would keep a low rate for ever
	}
}

func (p *Pacer) observeSuccess(e evidence, news bool, now time.Time) {
	p.Breaker = Breaker{}
	p.Learner.timed(now.Sub(e.StartedAt))
	if p.Tolerance.Share > 0 {
		p.tolerates(e, news, now)
	} else if p.Learner.Rate > 0 {
		p.Tolerance.count(false)
		if news {
			p.compareEnds()
		}
	}
	if l := &p.Learner; l.Contested && e.quiet {
		l.Contested, l.Period = false, 0
	}
	if !e.unpressed {
		p.Learner.admitted(news)
	}
}

func (p *Pacer) observeUnavailable(e evidence, news bool, now time.Time) {
	if p.Tolerance.Flaps {
		p.Tolerance.failed(now)
	}
	if news && p.Breaker.suspect(e) && !e.shielded && !p.Tolerance.bears(p.Breaker.FailingFrom, now) {
		p.Breaker.trip(now)
		p.NewsFrom, p.Newest = now.Add(instant), false
	}
}

func (p *Pacer) observeThrottle(s Settings, e evidence, news bool, now time.Time) {
	t := &p.Tolerance
	t.failed(now)
	if t.Share > 0 && p.tolerates(e, news, now) {
		return
	}
	labelled := e.within != marks{}
	if labelled && (e.StartedAt.After(p.Learner.ProbedAt) || e.RetryAfter > labelledPause) {
		e.RetryAfter = 0 // it is the narrower scope's, unless it is short and a probe is told the same
	}
	p.lookElsewhere(e, news, now)
	if !news {
		return
	}
	if e.unpressed && p.Learner.Rate > 0 && !p.Learner.refusedAgain() {
		p.Learner.throttledUnpressed(e.Outcome, now)
	} else {
		p.Learner.throttled(s, e.Outcome, now)
	}
	if most := now.Add(max(labelledPause, p.Learner.interval())); labelled && p.Learner.PausedUntil.After(most) {
		p.Learner.PausedUntil = most
	}
	p.NewsFrom, p.NextAt = now.Add(instant), latest(p.NextAt, now.Add(instant))
	if l := &p.Learner; e.crowded && e.RetryAfter == 0 {
		l.Period = min(l.Period, max(crowdedPeriod, latenciesPerPeriod*l.Latency))
	}
	p.Learner.Contested = e.contested && e.RetryAfter == 0
	t.count(true)
	if p.inVain(e) {
		p.beginTest(s, now)
	}
}

// lookElsewhere tries the other end of the backlog if the messages at this one may be to blame, and lie together.
// That is so from the second long Retry-After on, which may be one recipient's, and when probe after probe is throttled.
func (p *Pacer) lookElsewhere(e evidence, news bool, now time.Time) {
	switch l := &p.Learner; {
	case e.RetryAfter > firstPause && (news || l.LongWaits == 1):
		p.Newest, p.NewestUntil = p.Newest != (l.LongWaits > 0), now.Add(min(e.RetryAfter, longestPause)+detour)
		l.LongWaits++
	case news && p.Tolerance.Escapes > 0:
		p.Newest, p.NewestUntil = true, now.Add(detour)
	case news && l.ThrottledProbes >= recipientProbes && !e.StartedAt.After(l.ProbedAt):
		p.Newest, p.NewestUntil = !p.Newest, now.Add(detour)
	}
}

func (p *Pacer) observeDown(s Settings, e evidence, news bool, now time.Time) {
	switch {
	case !news:
		p.Breaker.doubt(e, latest(now, p.NewsFrom))
	case e.succeeded() || e.kind() == delivery.Throttled && e.explained:
		if !p.Breaker.falseAlarm() {
			p.Learner.ramp(now)
		}
		p.Breaker, p.NewsFrom, p.NewestUntil = Breaker{}, now, now.Add(detour)
		p.Tolerance = Tolerance{RecoveredAt: now, FailedAt: now}
	case e.kind() == delivery.Throttled: // so it is up
		p.Breaker, p.Learner, p.Tolerance, p.Newest = Breaker{}, Learner{}, Tolerance{}, false
		p.observeThrottle(s, e, news, now)
	default:
		p.Breaker.probed(e, now)
		p.Newest = !p.Newest
	}
}
