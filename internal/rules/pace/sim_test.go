package pace

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/reknock/reknock/internal/rules/delivery"
)

// sim pushes work through pacers to a provider, in virtual time. Commits take a while and
// timers are late, by amounts that are drawn from a seed.
type sim struct {
	scope    // of the provider
	provider provider
	random   *rand.Rand

	now     time.Time
	agenda  []appointment
	claimAt time.Time // of the next claim that is on the agenda
	serving int       // at the provider

	jobs            []*job
	flows           []*flow // in the order of their turns
	tenants, queues map[string]*scope
	perTenant       Settings

	calls, delivered, dead int
	lastAccepted, longest  float64
}

type scope struct {
	Pacer
	settings Settings
	inFlight int
}

// job is a delivery, and whose it is even if Reknock is not told.
type job struct {
	delivery.Delivery
	owner               string
	flow                *flow
	calls               int
	published, accepted float64
}

type flow struct {
	queue, tenant string
	scopes        [OfProvider + 1]*scope
	waiting       []*job // by when they are due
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
	s := &sim{provider: p, random: rand.New(rand.NewPCG(seed, 0)), now: simStart, longest: 3600, tenants: map[string]*scope{}, queues: map[string]*scope{}}
	s.settings, s.perTenant = Settings{MaxInFlight: simInFlight, Adaptive: true}, Settings{Adaptive: true}
	for range deliveries {
		s.publish("", "", "")
	}
	return s
}

// publish takes "" for the provider's only queue, and for no tenant.
func (s *sim) publish(queue, tenant, owner string) {
	i := slices.IndexFunc(s.flows, func(f *flow) bool { return f.queue == queue && f.tenant == tenant })
	if i < 0 {
		scopes := [...]*scope{scopeIn(s.tenants, tenant, s.perTenant), scopeIn(s.queues, queue, Settings{Adaptive: s.settings.Adaptive}), &s.scope}
		i, s.flows = len(s.flows), append(s.flows, &flow{queue: queue, tenant: tenant, scopes: scopes})
	}
	j := &job{Delivery: delivery.Delivery{ID: delivery.ID(len(s.jobs) + 1)}, owner: owner, flow: s.flows[i], published: s.elapsed()}
	j.Start(s.clock(), s.clock())
	s.jobs = append(s.jobs, j)
	j.flow.add(j)
}

func scopeIn(all map[string]*scope, name string, settings Settings) *scope {
	if name != "" && all[name] == nil {
		all[name] = &scope{settings: settings}
	}
	return all[name]
}

func (f *flow) add(j *job) { f.waiting = slices.Insert(f.waiting, f.dueBy(j.DueAt), j) }

func (f *flow) chain(now time.Time) (c Chain) {
	for level, sc := range f.scopes {
		if sc != nil {
			sc.Relax(now)
			c[level] = Scope{&sc.Pacer, sc.settings, [...]string{f.tenant, f.queue, ""}[level]}
		}
	}
	return c
}

// run goes on until so many are delivered, or for an hour.
func (s *sim) run(until int) *sim {
	for s.claimBy(s.now); s.delivered < until && len(s.agenda) > 0 && s.elapsed() < s.longest; {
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

func (f *flow) dueBy(t time.Time) int {
	n, _ := slices.BinarySearchFunc(f.waiting, t, func(j *job, t time.Time) int { return j.DueAt.Compare(t.Add(1)) })
	return n
}

// claim asks a narrower scope only when the provider would allow a lease, as a server does.
func (s *sim) claim() {
	now, sent := s.clock(), s.soon()
	s.Relax(now)
	allowed, n := s.Allow(s.settings, s.inFlight, now), 0
	turns := slices.DeleteFunc(slices.Clone(s.flows), func(f *flow) bool {
		due := f.dueBy(now)
		if due < len(f.waiting) {
			s.claimBy(f.waiting[due].DueAt)
		}
		return due == 0
	})
	for ; n < allowed && len(turns) > 0; turns = turns[1:] {
		if f := turns[0]; s.admits(f, now) {
			s.start(f, now, sent)
			n++
			if f.dueBy(now) > 0 {
				turns = append(turns, f)
			}
		}
	}
	s.Took(s.settings, n, now)
	if len(turns) > 0 {
		s.hold(&s.scope, now)
	}
}

func (s *sim) admits(f *flow, now time.Time) bool {
	chain := f.chain(now)
	for level, sc := range slices.Backward(f.scopes[:OfProvider]) {
		switch {
		case sc == nil:
		case chain.Defers(level).After(now):
			s.claimBy(chain.Defers(level))
			return false
		case sc.Allow(sc.settings, sc.inFlight, now) == 0:
			s.hold(sc, now)
			return false
		}
	}
	return true
}

func (s *sim) hold(sc *scope, now time.Time) {
	if until := sc.Hold(sc.settings, sc.inFlight, now); !until.IsZero() {
		s.claimBy(until.Add(time.Millisecond - 1).Truncate(time.Millisecond))
	}
}

func (s *sim) start(f *flow, now time.Time, sent time.Duration) {
	j := f.takeDue(now)
	if err := j.Claim(time.Minute, simPolicy, now, 1); err != nil {
		panic(err)
	}
	for level, sc := range f.scopes {
		if sc == nil {
			continue
		}
		sc.inFlight++
		if level != OfProvider {
			sc.Took(sc.settings, 1, now)
		}
	}
	s.flows = append(slices.DeleteFunc(s.flows, func(other *flow) bool { return other == f }), f)
	s.at(s.now.Add(sent), func() { s.call(j) })
}

func (f *flow) takeDue(now time.Time) *job {
	chain := f.chain(now)
	untriedFirst, newest := chain.Search()
	due, i, step := f.dueBy(now), 0, 1
	if newest {
		i, step = due-1, -1
	}
	for j := i; untriedFirst && j >= 0 && j < due && (j-i)*step < Near; j += step {
		if f.waiting[j].Attempts == 0 {
			i = j
			break
		}
	}
	j := f.waiting[i]
	if i == 0 {
		f.waiting = f.waiting[1:]
	} else {
		f.waiting = slices.Delete(f.waiting, i, i+1)
	}
	return j
}

func (s *sim) call(j *job) {
	s.calls, j.calls = s.calls+1, j.calls+1
	p := s.provider
	r := p.answer(s.elapsed(), int(j.ID), s.serving)
	if r.kind == "" {
		s.serving++
	}
	s.at(s.now.Add(p.latencyOf(r, s.random)), func() {
		if r.kind == "" {
			s.serving, s.lastAccepted, j.accepted = s.serving-1, s.elapsed(), s.elapsed()
			if p.ended != nil {
				p.ended(int(j.ID))
			}
		}
		s.at(s.now.Add(s.soon()), func() { s.settle(j, r) })
	})
}

func (s *sim) settle(j *job, r reply) {
	now, policy := s.clock(), simPolicy
	chain, first := j.flow.chain(now), j.Budget.Since
	policy.ProviderDown, policy.Pressing = chain.Down(), chain.Pressing(now)
	if r.kind == "" {
		_, _ = j.Ack(j.Receipt(), delivery.OutcomeDelivered, "", now)
		s.delivered++
	} else {
		_, _ = j.Nack(j.Receipt(), delivery.Failure{Kind: r.kind, RetryAfter: seconds(r.retryAfter)}, policy, now, s.random.Float64())
	}
	if j.State.Waiting() {
		j.flow.add(j)
	} else if j.State == delivery.Dead {
		s.dead++
	}
	for _, sc := range j.flow.scopes {
		if sc != nil {
			sc.inFlight--
		}
	}
	if chain.Heeds(j.LastAttempt().Outcome) {
		chain.Observe(Outcome{Delivery: j.ID, Attempt: *j.LastAttempt(), RetryAfter: seconds(r.retryAfter), FirstAt: first}, now)
	}
	s.claimBy(s.now)
}
