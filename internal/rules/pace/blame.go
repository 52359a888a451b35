package pace

import (
	"hash/fnv"
	"slices"
	"time"

	"github.com/reknock/reknock/internal/rules/delivery"
)

// Scope is something that a failure may be the fault of. Its Pacer is nil if the attempt has no such scope.
type Scope struct {
	*Pacer
	Settings
	Name string
}

// The places in a Chain.
const (
	OfTenant = iota
	OfQueue
	OfProvider
)

// Chain is the scopes of one attempt, narrowest first. Work without a tenant lacks the first, and a provider's only queue the second.
//
// Each scope hears of the attempt, unless it failed in a way that a narrower scope explains. So the narrowest
// that fits the evidence holds back, and a wider one joins in only on more.
type Chain [OfProvider + 1]Scope

// Levels says something of each place in a Chain.
type Levels [len(Chain{})]bool

// Down reports whether any of the scopes is.
func (c *Chain) Down() bool { return c.downFrom(OfTenant) }

func (c *Chain) downFrom(level int) bool {
	return slices.ContainsFunc(c[level:], func(s Scope) bool { return s.Pacer != nil && s.Breaker.open() })
}

// Pressing reports whether the tenant's rate has been creeping up, with some success, and is what holds its work back.
func (c *Chain) Pressing(now time.Time) bool {
	t := c[OfTenant].Pacer
	return t != nil && t.Learner.Period > 0 && t.Learner.binding(now) && t.Learner.Sent > 2
}

// Search says which due work of a flow to take: that which has not failed, whose outcome says more, and that at the far end.
// A wider scope looks for the well among its tenants, and not among each one's messages.
func (c *Chain) Search() (untriedFirst, newest bool) {
	for _, s := range c {
		if s.Pacer != nil {
			untriedFirst, newest = untriedFirst || s.Breaker.open() || s.Newest, newest || s.Newest
		}
	}
	if tenant := c[OfTenant]; tenant.Pacer != nil {
		return tenant.Newest || c.Down(), tenant.Newest
	}
	return untriedFirst, newest
}

// ProbesAtTheBack reports whether the next probe of a queue or a provider is for the tenant that has come last, as every other one is. The
// tenants that fail may lie together at the front, and would otherwise each have a probe before one that is well.
func (c *Chain) ProbesAtTheBack() bool {
	for _, s := range slices.Backward(c[OfQueue:]) {
		if s.Pacer != nil && s.Breaker.open() {
			return s.Breaker.Probes%2 == 0
		}
	}
	return false
}

// handicap is how long a scope that is known to fail leaves the probe of a wider one to others.
const handicap = 100 * time.Millisecond

// Defers returns until when a scope stands back, or zero. A probe says more if it comes from a tenant or a queue that has not failed yet.
func (c *Chain) Defers(level int) (until time.Time) {
	for _, wider := range c[level+1:] {
		if wider.Pacer != nil && wider.Breaker.open() && c[level].Breaker.failing() {
			until = latest(until, wider.Breaker.NextProbeAt.Add(handicap))
		}
	}
	return until
}

// Heeds reports whether Observe could change anything. If not, nobody needs to lock or write a row.
func (c *Chain) Heeds(o delivery.Outcome) bool {
	return slices.ContainsFunc(c[:], func(s Scope) bool { return s.Pacer != nil && s.heeds(s.Settings, o) })
}

// Observe learns from an attempt that has just ended. It goes from the widest scope inwards, so each is judged by how the narrower ones stood before.
func (c *Chain) Observe(o Outcome, now time.Time) {
	for level, s := range slices.Backward(c[:]) {
		if s.Pacer != nil && s.Adaptive {
			s.observe(s.Settings, c.evidenceFor(level, o, now), now)
		}
	}
}

func (c *Chain) evidenceFor(level int, o Outcome, now time.Time) evidence {
	s, struck := c[level], &c[OfProvider].Struck
	e := evidence{Outcome: o, shielded: c.downFrom(level + 1)}
	e.StartedAt = s.startOf(o, now)
	for inner, narrower := range c[:level] {
		if narrower.Pacer != nil {
			e.within[inner], e.known = markOf(narrower.Name), e.known || narrower.Breaker.failing()
		}
	}
	e.explained = c.explains(level, e, now)
	e.ownLimit = e.explained && e.kind() == delivery.Throttled && c.Pressing(now)
	if level < OfProvider {
		e.unpressed, e.crowded = !s.Learner.binding(now), now.Sub(struck.CrowdAt) < throttleMemory
		e.contested, e.quiet = struck.CrowdAt.Equal(now) && struck.Close, now.Sub(struck.Last.At) > quietLimit
	}
	return e
}

// evidence is an outcome as one scope hears of it.
type evidence struct {
	Outcome
	within    marks // the narrower scopes that it comes from
	explained bool  // by one of those, or by its own delivery
	ownLimit  bool  // it is a throttle for a limit that its tenant is known to have
	known     bool  // one of those was failing already
	shielded  bool  // a wider scope is down

	// These are only for a tenant or a queue.
	unpressed bool // a wider scope sets the pace, so that a success says nothing of this one's limit
	crowded   bool // others on the provider are throttled too, and may be taking what this one is refused
	contested bool // one of them was just before
	quiet     bool // nobody has been for a while
}

// mark stands for the name of a scope, and is never 0. If two names share one, blame is misplaced only until the next failure.
type mark uint32

// marks has one for a tenant and one for a queue, or 0 for none.
type marks [OfProvider]mark

func markOf(name string) mark {
	h := fnv.New32a()
	h.Write([]byte(name))
	return max(mark(h.Sum32()), 1)
}

func (c *Chain) explains(level int, e evidence, now time.Time) bool {
	wider := c[level]
	narrower := func(does func(*Pacer) bool) bool {
		return slices.ContainsFunc(c[:level], func(s Scope) bool { return s.Pacer != nil && does(s.Pacer) })
	}
	switch e.kind() {
	case delivery.Unavailable:
		return e.Overtaken[level] || e.Number >= attemptsUntilOwnFault && wider.outlasted(e.FirstAt) ||
			narrower(func(p *Pacer) bool { return p.Breaker.open() || wider.outlasted(p.Breaker.FailingFrom) })
	case delivery.Throttled:
		wider.Struck.note(e.within, now)
		if wider.Tolerance.Testing > 0 { // or a shared limit would pass for that of each tenant
			return false
		} else if narrower(func(p *Pacer) bool { return p.Learner.ownsThrottle(now) }) {
			return true
		}
		news, probe := !e.StartedAt.Before(wider.NewsFrom), !e.StartedAt.After(wider.Learner.ProbedAt)
		return e.within != marks{} && news && !probe && !wider.Struck.spreads(e.within, &wider.Learner, now)
	}
	return false
}

// attemptsUntilOwnFault is the first attempt of a delivery whose failure can be put down to that alone. A second may just meet a second outage.
const attemptsUntilOwnFault = 3

// outlasted reports whether something has succeeded that started after a failure did.
func (p *Pacer) outlasted(failingFrom time.Time) bool {
	return !failingFrom.IsZero() && !p.SucceededFrom.Before(failingFrom)
}

// Struck tells on whom throttles have fallen of late.
type Struck struct {
	// Unexplained are the last that no narrower scope has accounted for, newest first.
	Unexplained [2]strike `json:"unexplained,omitzero"`
	// Witnesses are those whose throttles were last taken for a limit that they share.
	Witnesses [3]marks `json:"witnesses,omitzero"`
	Last      strike   `json:"last,omitzero"`
	// CrowdAt is when one last followed that of another tenant or queue.
	CrowdAt time.Time `json:"crowd_at,omitzero"`
	Close   bool      `json:"close,omitzero"` // within closeSpan
}

type strike struct {
	Within marks     `json:"within"`
	At     time.Time `json:"at"`
}

func (s *Struck) note(within marks, now time.Time) {
	if within == (marks{}) {
		return
	} else if !s.Last.At.IsZero() && s.Last.Within != within {
		s.CrowdAt, s.Close = now, now.Sub(s.Last.At) < closeSpan
	}
	s.Last = strike{within, now}
}

// Throttles lie close together within this time and so many calls.
const (
	closeSpan  = 500 * time.Millisecond
	closeCalls = 20
)

// quietLimit is a time without any throttle, which shows that no shared limit is being reached.
const quietLimit = time.Second

// spreads notes a throttle, and reports whether it is close behind some of others. A shared limit goes on striking whoever
// comes next, while one of their own ends once they are held back.
func (s *Struck) spreads(within marks, l *Learner, now time.Time) bool {
	spreads := true
	for _, earlier := range s.Unexplained {
		near := now.Sub(earlier.At) < closeSpan+closeCalls*l.interval()+l.Refusal
		spreads = spreads && near && !within.overlap(earlier.Within)
	}
	if spreads {
		s.Witnesses = [...]marks{within, s.Unexplained[0].Within, s.Unexplained[1].Within}
		clear(s.Unexplained[:])
	} else {
		s.Unexplained = [...]strike{{within, now}, s.Unexplained[0]}
	}
	return spreads
}

// acquit hears that a tenant has met a limit of its own, which may be what the last cut was for.
func (s *Struck) acquit(within marks, l *Learner, now time.Time) {
	switch {
	case l.Period == 0:
	case slices.Contains(s.Witnesses[:], within):
		l.Period, s.Witnesses = 0, [3]marks{} // so it rises as fast as at first
	case s.CrowdAt.Equal(now):
		l.Rate = min(l.Rate*acquittalGain, highestRate)
	}
}

func (m marks) overlap(other marks) bool {
	return m[OfTenant] != 0 && m[OfTenant] == other[OfTenant] || m[OfQueue] != 0 && m[OfQueue] == other[OfQueue]
}
