package pace

import (
	"slices"
	"time"
)

// These were tuned against the mixes of TestFailuresThatHoldingBackDoesNotCureAreLetGo.
const (
	// Cuts end at a real limit. Once they have brought the rate down by fallUntilTest, some calls
	// go so much faster that a real limit would refuse most of them.
	fallUntilTest     = 2.5
	escapesUntilLetGo = 3
	testCalls         = 16
	testSpan          = 1500 * time.Millisecond
	testSpeedUp       = 8

	// Tolerance ends once the throttles have been mostExcess ahead of their share, with some margin, for quietSpan.
	mostExcess  = 4
	mostShare   = 0.55
	shareMargin = 0.25

	// A scope that is down again within flapSpan of a success must then go without any for quietSpan.
	flapSpan  = 10 * time.Second
	quietSpan = 5 * time.Second

	// toleranceMemory is how long all of this outlasts the last failure.
	toleranceMemory = time.Minute
)

// recipientsUntilTest is for long waits that seem to be single recipients', and so cut nothing.
var recipientsUntilTest = []int{4, 16, 64}

// Tolerance tells when holding back does not help. That is so when failures belong to some of the messages, as those of a tenant whom
// nobody has named. They are then left to each delivery's own backoff.
type Tolerance struct {
	// Peak is the highest rate that a cut has left. Calls and Throttles count from then, or in a test from its start.
	Peak      float64 `json:"peak,omitzero"`
	Calls     int     `json:"calls,omitzero"`
	Throttles int     `json:"throttles,omitzero"`

	// Testing is the rate to go back to, while a test runs.
	Testing    float64   `json:"testing,omitzero"`
	TestedFrom time.Time `json:"tested_from,omitzero"`

	// Escapes is how often in a row the far end of the backlog has succeeded, and the near end not.
	Escapes int `json:"escapes,omitzero"`

	// Share is that of throttles among first attempts which is tolerated, or in a test expected.
	Share     float64   `json:"share,omitzero"`
	Excess    float64   `json:"excess,omitzero"`
	OverSince time.Time `json:"over_since,omitzero"`

	RecoveredAt time.Time `json:"recovered_at,omitzero"`
	Flaps       bool      `json:"flaps,omitzero"`

	FailedAt time.Time `json:"failed_at,omitzero"` // roughly
}

func (t *Tolerance) failed(now time.Time) {
	if now.Sub(t.FailedAt) > time.Second {
		t.FailedAt = now
	}
}

// count is for each attempt that was throttled or has succeeded.
func (t *Tolerance) count(throttled bool) {
	t.Calls++
	if throttled {
		t.Throttles++
	}
}

func (t *Tolerance) share() float64 { return float64(t.Throttles) / float64(t.Calls) }

func (t *Tolerance) measureFrom(peak float64) { t.Peak, t.Calls, t.Throttles = peak, 0, 0 }

// inVain hears what a throttle has done to the rate, and reports whether it is time for a test.
// One among many that share a limit would pass it at the cost of the others, so that has to have fallen further.
func (p *Pacer) inVain(e evidence) bool {
	t, l := &p.Tolerance, &p.Learner
	othersPass := t.Calls-t.Throttles >= 3
	if proven := min(l.Rate, l.Accepted/l.Span); proven > t.Peak {
		t.measureFrom(proven)
	}
	fall := fallUntilTest
	if e.crowded {
		fall *= fall * fall
	}
	switch {
	case e.unpressed || !othersPass || t.Throttles == 0:
		return false
	case l.Recipient:
		return slices.Contains(recipientsUntilTest, l.LongWaits)
	}
	return l.Rate*fall < t.Peak
}

// compareEnds hears of a success. If that is at the far end of the backlog, after probes at the near end were throttled,
// the near end is tried again. A limit would not go on telling the two apart.
func (p *Pacer) compareEnds() {
	t, l := &p.Tolerance, &p.Learner
	switch {
	case !p.Newest || l.LongWaits > 0:
		t.Escapes = 0
	case t.Escapes+1 == escapesUntilLetGo:
		*l, *t = Learner{}, Tolerance{Share: mostShare, FailedAt: t.FailedAt}
	case t.Escapes > 0 || l.ThrottledProbes > recipientProbes:
		t.Escapes, p.Newest = t.Escapes+1, false
	}
}

// beginTest has the next calls go faster, whatever becomes of them.
func (p *Pacer) beginTest(s Settings, now time.Time) {
	t, l := &p.Tolerance, &p.Learner
	t.Testing, t.TestedFrom, t.Share = l.Rate, now, min(t.share(), mostShare)
	t.measureFrom(0)
	l.Rate, l.PausedUntil, l.Sent, p.NextAt = max(testSpeedUp*l.Rate, rampRate), now, 1, p.toldNextAt(s, now)
}

// tolerates hears of a success or a throttle, and reports whether throttles are still no more than the share that is in the messages.
func (p *Pacer) tolerates(e evidence, news bool, now time.Time) bool {
	t := &p.Tolerance
	switch {
	case !news:
	case t.Testing > 0:
		p.tested(!e.succeeded(), now)
	case e.Number > 1: // it may be those very messages that come again
	case t.exceeds(!e.succeeded(), now) && now.Sub(t.OverSince) > quietSpan:
		*t = Tolerance{FailedAt: now}
		return false
	}
	return true
}

// tested ends a test once its result is clear.
func (p *Pacer) tested(throttled bool, now time.Time) {
	t, l := &p.Tolerance, &p.Learner
	t.count(throttled)
	over := t.exceeds(throttled, now)
	switch {
	case !over && (l.Sent <= testCalls || now.Sub(t.TestedFrom) < testSpan || t.Excess >= mostExcess/2):
	case over || t.share() > 2*t.Share+0.05: // there is a limit
		l.Rate, l.Sent, l.SentSince, p.NewsFrom = t.Testing, 0, now, now.Add(instant)
		*t = Tolerance{FailedAt: now}
	case t.share() < t.Share/4: // the throttles have ended, and any limit is higher up
		*t, l.Recipient = Tolerance{FailedAt: now}, false
	default:
		*l, t.Testing, t.TestedFrom = Learner{}, 0, time.Time{}
	}
}

// exceeds keeps the sum by which throttles are ahead of their share.
func (t *Tolerance) exceeds(throttled bool, now time.Time) bool {
	t.Excess -= t.Share + shareMargin*(1-t.Share)
	if throttled {
		t.Excess++
	}
	t.Excess = min(max(t.Excess, 0), 2*mostExcess)
	if t.Excess <= mostExcess {
		t.OverSince = time.Time{}
	} else if t.OverSince.IsZero() {
		t.OverSince = now
	}
	return t.Excess > mostExcess
}

// bears reports whether a scope stays up although enough has failed for it to be down.
func (t *Tolerance) bears(failingFrom, now time.Time) bool {
	t.Flaps = t.Flaps || now.Sub(t.RecoveredAt) < flapSpan
	t.Flaps = t.Flaps && now.Sub(failingFrom) < quietSpan
	return t.Flaps
}
