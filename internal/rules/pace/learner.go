package pace

import (
	"cmp"
	"math"
	"time"
)

// These were tuned against the providers of TestOrdinaryLimitsNeedNoTuning. Rates are per second, and times in seconds.
const (
	startRate = 7.0
	rampRate  = 25.0 // after an outage, for a provider that was not throttling
	startGain = 3.5  // per success, which doubles the rate every fifth of a second
	staleGain = 0.5  // per success of the first wave: the more of it was accepted, the higher the limit

	deepestCut    = 0.47
	shallowestCut = 0.85
	overAccepted  = 1.1 // what was accepted is an average over the climb, and so somewhat under the limit
	horizon       = 1.0 // how soon that average forgets

	// A period is longer where a throttle costs more: in time, as a share of the calls, or until it is heard of.
	leastPeriod        = 0.65
	mostPeriod         = 30.0
	crowdedPeriod      = 2.5 // at most, while others are throttled too: what one of them leaves, the rest should soon find
	pausesPerPeriod    = 10.0
	callsPerPeriod     = 20.0
	latenciesPerPeriod = 4.0
	creep              = 0.05
	acquittalGain      = 1.2 // for each throttle that turns out to be for a tenant's own limit

	exhaustedShare = 0.75 // of the time that a window has been exhausted is waited before the next probe
	probeMargin    = 1.3
	latencyWeight  = 0.05

	// repeatCalls is so few between two throttles that a shared limit would seldom strike one tenant twice.
	repeatCalls = 8
)

const (
	lowestRate  = 1.0 / 60
	highestRate = 1e6

	// firstPause is the most that one Retry-After holds everyone up, since it may be one recipient's.
	firstPause = 5 * time.Second
	// labelledPause is the most that a tenant's or a queue's throttle holds the others up. The next of them may well pass.
	labelledPause = time.Second
	// longestPause holds however many are throttled, since even they may all be one recipient's.
	longestPause = time.Minute
	// longestRefusal is the most of an attempt's length that is put down to the provider being slow to refuse.
	longestRefusal = 2 * time.Second
	// longestExhaustedWait bounds how late the end of a closed window is noticed, when no Retry-After names it.
	longestExhaustedWait = 5 * time.Second

	// While throttles seem to be a recipient's, the first of them cut nothing, and
	// later the rate falls only if over about one call in six gets one.
	recipientTrust = 30
	recipientCut   = 0.9
	recipientGain  = 1.02
	// recipientProbes is how many probes may meet such a throttle before it is taken for the provider's after all.
	recipientProbes = 2

	// A rate is forgotten once it has held nothing back for this long.
	throttleMemory = 10 * time.Second
	rampMemory     = time.Second
)

// Learner finds the rate that a provider accepts.
//
// After the first throttle it starts slowly, and gains with every success until the next. From then on
// each throttle cuts the rate, the deeper the less was really accepted of late, and it creeps
// up again, ever faster. After a cut one call goes ahead, as a probe. If that is throttled too, the provider's
// window is exhausted, which says nothing of the rate: so it waits, and cuts no further.
type Learner struct {
	Rate float64 `json:"rate,omitzero"` // per second, or 0 while there is no limit
	// Since is when the first throttle came. It is zero during the ramp that follows an outage.
	Since       time.Time `json:"since,omitzero"`
	PausedUntil time.Time `json:"paused_until,omitzero"`
	HeldAt      time.Time `json:"held_at,omitzero"` // when it last kept work waiting, roughly

	Period float64 `json:"period,omitzero"` // the seconds in which the rate creeps; 0 while it is starting
	Age    float64 `json:"age,omitzero"`    // periods' worth of successes since the last cut

	Sent      int       `json:"sent,omitzero"` // since the last throttle
	SentSince time.Time `json:"sent_since,omitzero"`
	Accepted  float64   `json:"accepted,omitzero"` // before that, fading
	Span      float64   `json:"span,omitzero"`     // the seconds in which they were, fading alike

	ProbedAt        time.Time `json:"scouted_at,omitzero"`
	ExhaustedSince  time.Time `json:"wall_since,omitzero"`
	ThrottledProbes int       `json:"walls,omitzero"` // in a row

	Latency float64       `json:"latency,omitzero"` // of a success, in seconds
	Refusal time.Duration `json:"refusal,omitzero"` // how long the last throttle took to come

	// Contested says that the last cut came among those of others, and so may have been for a limit that they share.
	// If all throttles then stop, the rate starts afresh and does not creep.
	Contested bool `json:"contested,omitzero"`

	LongWaits  int       `json:"long_waits,omitzero"`  // throttles with a Retry-After above firstPause
	AskedUntil time.Time `json:"asked_until,omitzero"` // the end of the last of them
	Recipient  bool      `json:"recipient,omitzero"`   // other calls succeeded before that end
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

func (l *Learner) interval() time.Duration {
	if l.Rate == 0 {
		return 0
	}
	return seconds(1 / l.Rate)
}

// Window is the most attempts at once, or 0 for any number. It is what the rate needs at the usual
// latency, so one number finds a limit on either, and a provider that slows down gets no pile-up.
func (l *Learner) Window() int {
	needed := l.Rate * l.Latency
	if l.Since.IsZero() {
		needed *= 2 // a ramp has no limit to find, and a slow store must not drag it out
	}
	return int(math.Ceil(needed))
}

// patience is how long a full window holds the next lease, so that a call which hangs blocks nothing.
func (l *Learner) patience() time.Duration { return seconds(4*l.Latency) + 100*time.Millisecond }

func (l *Learner) probing() bool { return l.Rate > 0 && l.Sent == 0 }

// took returns how long the next lease must wait at least: after a probe, until its throttle would have come.
func (l *Learner) took(n int, now time.Time) (next time.Time) {
	if l.probing() {
		l.ProbedAt, next = now, now.Add(seconds(probeMargin*l.Refusal.Seconds()))
	}
	l.Sent += n
	return next
}

// held is coarse, so that a claim which gets nothing seldom has a row to write.
func (l *Learner) held(now time.Time) {
	if now.Sub(l.HeldAt) > rampMemory/4 {
		l.HeldAt = now
	}
}

// binding reports whether the rate is what has kept work waiting just now, and not some wider limit.
func (l *Learner) binding(now time.Time) bool {
	return l.Rate > 0 && !l.HeldAt.IsZero() && now.Sub(latest(l.HeldAt, l.PausedUntil)) < rampMemory/2+2*l.interval()+l.Refusal
}

// Confirmed reports whether the rate rests on more than one throttle.
func (l *Learner) Confirmed() bool { return l.Period > 0 || l.ThrottledProbes > 0 }

// ownsThrottle reports whether a throttle that comes now is to be expected, whatever a wider scope does.
func (l *Learner) ownsThrottle(now time.Time) bool {
	return l.Period > 0 && l.binding(now) || l.refusedAgain()
}

// refusedAgain reports whether a throttle that comes now is the second in a row.
func (l *Learner) refusedAgain() bool { return !l.Since.IsZero() && l.Sent <= 1 }

// throttledUnpressed is for a tenant or a queue that its own rate was not holding back. The limit may be a wider one, so this is no cut.
// But if it keeps happening the rate drops to what was sent, and starts slowly from there. A limit of its own then shows.
func (l *Learner) throttledUnpressed(o Outcome, now time.Time) {
	if span := o.StartedAt.Sub(l.SentSince); l.Sent <= repeatCalls && span > 0 {
		l.Rate, l.Period = min(l.Rate, max(shallowestCut*float64(l.Sent)/span.Seconds(), 1)), 0
	}
	l.Sent, l.SentSince, l.PausedUntil = 0, o.StartedAt, now.Add(max(l.asked(o.RetryAfter), l.interval()))
}

func (l *Learner) calm(now time.Time) bool {
	memory := throttleMemory
	if l.Since.IsZero() {
		memory = rampMemory
	}
	busyUntil := latest(l.HeldAt, l.PausedUntil).Add(l.patience() + l.interval())
	return l.Rate > 0 && now.Sub(busyUntil) > memory
}

// ramp starts slowly, to let waiting work back in after an outage.
func (l *Learner) ramp(now time.Time) {
	*l = Learner{Rate: startRate, Since: l.Since, HeldAt: now, Sent: 1, SentSince: now}
	if l.Since.IsZero() {
		l.Rate = rampRate
	}
}

func (l *Learner) timed(success time.Duration) {
	if l.Rate > 0 {
		l.Latency = cmp.Or(l.Latency, success.Seconds())
		l.Latency += latencyWeight * (success.Seconds() - l.Latency)
	}
}

// admitted grows the rate by calls and not by the clock, so that it stands still while there is no work.
func (l *Learner) admitted(news bool) {
	if l.Rate == 0 {
		return
	}
	switch {
	case !news && l.Period == 0:
		l.Rate += staleGain
	case !news:
	case l.Recipient && (l.LongWaits > recipientTrust || l.Period > 0):
		l.Rate *= recipientGain
	case l.Period == 0:
		l.Rate += min(startGain, l.Rate/2, math.Ln2/l.Refusal.Seconds()) // it must not more than double before a throttle is heard of
	default:
		before := l.Age
		l.Age += 1 / l.Rate / l.Period
		l.Rate *= math.Exp(growth(l.Age) - growth(before))
	}
	l.Rate = min(l.Rate, highestRate)
}

// growth is the logarithm of how far the rate has risen, some periods after a cut.
func growth(age float64) float64 { return creep * (age + age*age*age) }

func (l *Learner) throttled(s Settings, o Outcome, now time.Time) {
	exhausted := !o.StartedAt.After(l.ProbedAt)
	if exhausted {
		l.ThrottledProbes++
	} else {
		l.Recipient = o.RetryAfter > firstPause && now.Before(l.AskedUntil)
		l.cut(s, o, now)
		l.ThrottledProbes, l.ExhaustedSince, l.SentSince, l.Age = 0, now, o.StartedAt, 0
	}
	asked := l.asked(o.RetryAfter)
	l.SentSince = l.SentSince.Add(asked) // a pause that was asked for is no time in which to accept
	l.Sent, l.Refusal = 0, min(now.Sub(o.StartedAt), longestRefusal)
	if l.Period > 0 {
		l.Period = max(leastPeriod, callsPerPeriod/l.Rate, latenciesPerPeriod*(l.Latency+l.Refusal.Seconds()), min(pausesPerPeriod*asked.Seconds(), mostPeriod))
	}
	forWindow := min(seconds(exhaustedShare*now.Sub(l.ExhaustedSince).Seconds()), longestExhaustedWait)
	l.PausedUntil = now.Add(max(asked, forWindow, l.interval()))
	if o.RetryAfter > firstPause {
		l.AskedUntil = now.Add(o.RetryAfter)
	}
}

// asked is how much of a Retry-After holds for the whole provider. It doubles while others are throttled too.
func (l *Learner) asked(retryAfter time.Duration) time.Duration {
	doublings := l.ThrottledProbes
	if l.Recipient && retryAfter > firstPause {
		doublings -= recipientProbes
		if doublings < 0 {
			return 0
		}
	}
	return min(retryAfter, firstPause<<min(doublings, 8), longestPause)
}

func (l *Learner) cut(s Settings, o Outcome, now time.Time) {
	if l.Since.IsZero() {
		l.Since = now
	}
	told := 1 / s.Interval.Seconds() // infinite if there is none
	switch {
	case l.Rate == 0 && s.Interval > 0:
		l.Rate, l.Period = shallowestCut*told, leastPeriod
	case l.Rate == 0:
		l.Rate = startRate
	case l.Recipient && l.LongWaits <= recipientTrust:
	case l.Recipient:
		l.Rate = max(recipientCut*l.Rate, min(startRate, l.Rate))
	default:
		sent := min(l.Rate, told)
		l.Rate = max(min(overAccepted*l.acceptedRate(o, sent, now), shallowestCut*sent), deepestCut*sent, lowestRate)
		l.Period = leastPeriod
	}
}

// acceptedRate counts what was sent before a throttled attempt as accepted. To count
// successes would miss those whose replies are slower than the throttle.
func (l *Learner) acceptedRate(o Outcome, sentRate float64, now time.Time) float64 {
	before := max(float64(l.Sent-1)-sentRate*now.Sub(o.StartedAt).Seconds(), 0)
	span := max(o.StartedAt.Sub(l.SentSince), instant).Seconds()
	fade := math.Exp(-span / horizon)
	l.Accepted, l.Span = fade*l.Accepted+before, fade*l.Span+span
	return l.Accepted / l.Span
}
