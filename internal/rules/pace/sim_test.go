package pace

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/reknock/reknock/internal/rules/delivery"
)

// sim pushes a backlog through a Pacer to a provider, in virtual time. Commits take a while and
// timers are late, by amounts that are drawn from a seed.
type sim struct {
	Pacer
	settings Settings
	provider provider
	random   *rand.Rand

	now      time.Time
	agenda   []appointment
	waiting  []*delivery.Delivery // by when they are due
	claimAt  time.Time            // of the next claim that is on the agenda
	inFlight int
	serving  int // at the provider

	calls, delivered, dead int
	lastAccepted           float64
}

type appointment struct {
	at time.Time
	do func()
}

const simInFlight = 50

var (
	simStart  = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	simPolicy = delivery.Policy{
		Retry: delivery.Retry{MaxAttempts: 5, Base: time.Second, Max: 15 * time.Minute}, GiveUpAfter: 24 * time.Hour, Timeout: time.Hour,
	}
)

func newSim(p provider, deliveries int, seed uint64) *sim {
	s := &sim{settings: Settings{MaxInFlight: simInFlight, Adaptive: true}, provider: p, random: rand.New(rand.NewPCG(seed, 0)), now: simStart}
	for id := range deliveries {
		d := &delivery.Delivery{ID: delivery.ID(id + 1)}
		d.Start(simStart, simStart)
		s.waiting = append(s.waiting, d)
	}
	return s
}

// run goes on until so many are delivered, or for an hour.
func (s *sim) run(until int) *sim {
	for s.claimBy(s.now); s.delivered < until && len(s.agenda) > 0 && s.elapsed() < 3600; {
		next := s.agenda[0]
		s.now, s.agenda = next.at, s.agenda[1:]
		next.do()
	}
	return s
}

func (s *sim) elapsed() float64 { return s.now.Sub(simStart).Seconds() }

// clock is the store's, which has whole milliseconds.
func (s *sim) clock() time.Time { return s.now.Truncate(time.Millisecond) }

// soon is a millisecond or two, and now and then a stall.
func (s *sim) soon() time.Duration {
	if s.random.IntN(100) == 0 {
		return seconds(0.015 * s.random.Float64())
	}
	return seconds(0.0003 + 0.002*s.random.Float64())
}

func (s *sim) at(t time.Time, do func()) {
	i, _ := slices.BinarySearchFunc(s.agenda, t, func(a appointment, t time.Time) int { return a.at.Compare(t.Add(1)) })
	s.agenda = slices.Insert(s.agenda, i, appointment{t, do})
}

func (s *sim) claimBy(t time.Time) {
	if t = latest(t, s.now).Add(s.soon()); s.claimAt.IsZero() || t.Before(s.claimAt) {
		s.claimAt = t
		s.at(t, func() {
			if s.claimAt.Equal(t) {
				s.claimAt = time.Time{}
				s.claim()
			}
		})
	}
}

func (s *sim) dueBy(t time.Time) int {
	n, _ := slices.BinarySearchFunc(s.waiting, t, func(d *delivery.Delivery, t time.Time) int { return d.DueAt.Compare(t.Add(1)) })
	return n
}

func (s *sim) claim() {
	now, sent := s.clock(), s.soon()
	s.Relax(now)
	n := min(s.Allow(s.settings, s.inFlight, now), s.dueBy(now))
	for range n {
		d := s.takeDue(now)
		if err := d.Claim(time.Minute, simPolicy, now, 1); err != nil {
			panic(err)
		}
		s.inFlight++
		s.at(s.now.Add(sent), func() { s.call(d) })
	}
	s.Took(s.settings, n, now)
	if s.dueBy(now) > 0 {
		if until := s.Hold(s.settings, s.inFlight, now); !until.IsZero() {
			s.claimBy(until.Add(time.Millisecond - 1).Truncate(time.Millisecond))
		}
	} else if len(s.waiting) > 0 {
		s.claimBy(s.waiting[0].DueAt)
	}
}

func (s *sim) takeDue(now time.Time) *delivery.Delivery {
	due, i, step := s.dueBy(now), 0, 1
	if s.Newest {
		i, step = due-1, -1
	}
	for j := i; s.UntriedFirst() && j >= 0 && j < due && (j-i)*step < Near; j += step {
		if s.waiting[j].Attempts == 0 {
			i = j
			break
		}
	}
	d := s.waiting[i]
	if i == 0 {
		s.waiting = s.waiting[1:]
	} else {
		s.waiting = slices.Delete(s.waiting, i, i+1)
	}
	return d
}

func (s *sim) call(d *delivery.Delivery) {
	s.calls++
	r := s.provider.answer(s.elapsed(), int(d.ID), s.serving)
	if r.kind == "" {
		s.serving++
	}
	s.at(s.now.Add(s.provider.latencyOf(r, s.random)), func() {
		if r.kind == "" {
			s.serving, s.lastAccepted = s.serving-1, s.elapsed()
		}
		s.at(s.now.Add(s.soon()), func() { s.settle(d, r) })
	})
}

func (s *sim) settle(d *delivery.Delivery, r reply) {
	now, policy := s.clock(), simPolicy
	policy.ProviderDown = s.Health() == Down
	if r.kind == "" {
		_, _ = d.Ack(d.Receipt(), delivery.OutcomeDelivered, "", now)
		s.delivered++
	} else {
		_, _ = d.Nack(d.Receipt(), delivery.Failure{Kind: r.kind, RetryAfter: seconds(r.retryAfter)}, policy, now, s.random.Float64())
	}
	if d.State.Waiting() {
		s.waiting = slices.Insert(s.waiting, s.dueBy(d.DueAt), d)
	} else if d.State == delivery.Dead {
		s.dead++
	}
	s.inFlight--
	s.Relax(now)
	s.Observe(s.settings, Outcome{Delivery: d.ID, Attempt: *d.LastAttempt(), RetryAfter: seconds(r.retryAfter)}, now)
	s.claimBy(s.now)
}
