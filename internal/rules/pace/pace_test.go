package pace

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/reknock/reknock/internal/rules/delivery"
)

const seeds = 5

// trial is a backlog against a provider, and the most time and calls that it may take.
type trial struct {
	name       string
	provider   func() provider
	deliveries int
	told       time.Duration
	time       float64 // as a multiple of the ideal
	calls      int
}

// ordinary may take 1.6 times the ideal time, and 1.2 calls per delivery after the first wave.
func ordinary(deliveries int, p func() provider, format string, args ...any) trial {
	return trial{name: fmt.Sprintf(format, args...), provider: p, deliveries: deliveries, time: 1.6, calls: simInFlight + deliveries*6/5}
}

func trials() []trial {
	headline := func() provider { return bucket(100, 10) }
	list := []trial{
		{"untold", headline, 2000, 0, 1.25, 2200},
		{"untold, Retry-After 1", func() provider { return headline().asking(always(1)) }, 2000, 0, 1.4, 2200},
		{"told", headline, 2000, 10 * time.Millisecond, 1.1, 2005},
		{"told five times too much", headline, 2000, 2 * time.Millisecond, 1.25, 2200},
	}
	for _, rate := range []float64{5, 20, 100, 300, 1000} {
		n := int(15 * rate)
		for _, burst := range []float64{max(rate/50, 1), max(rate/10, 2), rate} {
			list = append(list, ordinary(n, func() provider { return bucket(rate, burst) }, "bucket of %v/s, burst %v", rate, burst))
		}
		list = append(list,
			ordinary(n, func() provider { return bucket(rate, max(rate/10, 2)).asking(always(1)) }, "bucket of %v/s, Retry-After 1", rate),
			ordinary(n, func() provider { return fixedWindow(rate, 1, 0) }, "%v per fixed second", rate),
			ordinary(n, func() provider { return fixedWindow(rate, 1, 0.6) }, "%v per fixed second, begun", rate),
			ordinary(n, func() provider { return fixedWindow(rate, 1, 0).asking(always(1)) }, "%v per fixed second, Retry-After 1", rate),
			ordinary(n, func() provider { return slidingWindow(rate, 1) }, "%v per sliding second", rate))
	}
	for _, width := range []float64{2, 5, 60} {
		untilNext := func(now float64) float64 { return math.Ceil(width - math.Mod(now, width)) }
		list = append(list,
			ordinary(1500, func() provider { return fixedWindow(250, width, 0) }, "250 per fixed %vs", width),
			ordinary(1500, func() provider { return fixedWindow(250, width, 0).asking(untilNext) }, "250 per fixed %vs, Retry-After", width),
			ordinary(1500, func() provider { return slidingWindow(250, width) }, "250 per sliding %vs", width))
	}
	for _, most := range []int{1, 3, 10, 25} {
		for _, latency := range []float64{0.02, 0.1, 1} {
			n := int(float64(most) * max(15/latency, 40))
			for _, spread := range []float64{0, 0.5} {
				list = append(list, ordinary(n, func() provider { return concurrent(most, latency).taking(latency, spread) },
					"%d at once, taking %vs ± %v", most, latency, spread))
			}
		}
	}
	return append(list,
		ordinary(2000, func() provider { return moving(10, 6, 100, 20, 200) }, "100/s, 20/s, 200/s"),
		ordinary(3000, func() provider { return moving(10, 5, 200, 50, 200) }, "200/s, 50/s, 200/s"),
		ordinary(4000, func() provider { return moving(10, 8, 20, 400) }, "20/s, 400/s"),
		ordinary(2000, func() provider { return moving(10, 5, 200, 20) }, "200/s, 20/s"),
		ordinary(1500, func() provider { return headline().taking(0.3, 0.5) }, "slow replies"),
		ordinary(400, func() provider { return bucket(20, 5).taking(1, 0.2) }, "very slow replies"),
		ordinary(1500, func() provider { return headline().taking(0.2, 0.2).refusingIn(0.2) }, "slow replies and throttles"),
		ordinary(400, func() provider { return fixedWindow(20, 1, 0).taking(0.5, 0).refusingIn(0.5) }, "slow replies and throttles, fixed window"),
		ordinary(6000, func() provider { return headline().asking(always(10)) }, "bucket of 100/s, Retry-After 10"),
		ordinary(120, func() provider { return bucket(1, 2) }, "bucket of 1/s"))
}

// worst returns the most time, as a multiple of the ideal, and the most calls that some seeds take.
func (tr trial) worst(seeds uint64) (slowdown float64, calls, dead int) {
	ideal := tr.provider().ideal(tr.deliveries, simInFlight)
	for seed := range seeds {
		s := newSim(tr.provider(), tr.deliveries, seed)
		s.settings.Interval = tr.told
		s.run(tr.deliveries)
		slowdown, calls, dead = max(slowdown, s.elapsed()/ideal), max(calls, s.calls), max(dead, s.dead)
	}
	return slowdown, calls, dead
}

// With -v it prints the figures.
func TestOrdinaryLimitsNeedNoTuning(t *testing.T) {
	for _, tr := range trials() {
		slowdown, calls, dead := tr.worst(seeds)
		report := t.Logf
		if slowdown > tr.time || calls > tr.calls || dead > 0 {
			report = t.Errorf
		}
		report("%-45s %.2f× (at most %.2f), %d calls for %d (at most %d), %d dead", tr.name, slowdown, tr.time, calls, tr.deliveries, tr.calls, dead)
	}
}

var unavailable = reply{kind: delivery.Unavailable}

// eachSeed runs a backlog until so many are delivered, and fails the test unless check is content.
func eachSeed(t *testing.T, p func() provider, backlog, until int, check func(*sim) bool) {
	t.Helper()
	for seed := range uint64(seeds) {
		s := newSim(p(), backlog, seed).run(until)
		if t.Logf("%d delivered in %.1f s and %d calls, %d dead", s.delivered, s.elapsed(), s.calls, s.dead); !check(s) {
			t.Errorf("seed %d ends with %+v", seed, s.Pacer)
		}
	}
}

func TestAnOutageKillsNothingAndWastesLittle(t *testing.T) {
	for _, begins := range []float64{0, 0.2} {
		outage := func() provider {
			return unlimited().failing(unavailable, func(now float64, _ int) bool { return now >= begins && now < begins+30 })
		}
		eachSeed(t, outage, 1000, 1000, func(s *sim) bool { return s.dead == 0 && s.calls <= 1085 && s.elapsed() <= begins+36 })
	}
}

func TestWorkIsLetBackInGradually(t *testing.T) {
	outage := func() provider {
		return unlimited().failing(unavailable, func(now float64, _ int) bool { return now < 5 })
	}
	eachSeed(t, outage, 20_000, 1, func(s *sim) bool {
		back := s.elapsed()
		gradual := s.run(50).elapsed() > back+0.5 && s.Health() == Healthy
		return gradual && s.run(15_000).Free(Settings{}) && s.elapsed() < back+12
	})
}

func TestAProviderIsHealthyAgainOnceItsLimitIsGone(t *testing.T) {
	lifted := func() provider {
		limited := bucket(100, 10)
		return unlimited().failing(throttle, func(now float64, _ int) bool { return now < 10 && limited.answer(now, 0, 0) == throttle })
	}
	eachSeed(t, lifted, 40_000, 40_000, func(s *sim) bool { return s.Health() == Healthy && s.elapsed() < 35 })
}

func TestHealthyWorkIsNoHostage(t *testing.T) {
	recipient := reply{kind: delivery.Throttled, retryAfter: 3600}
	layouts := map[string]func(id int) bool{
		"one":          func(id int) bool { return id == 1 },
		"the first":    func(id int) bool { return id <= 200 },
		"the middle":   func(id int) bool { return id > 100 && id <= 300 },
		"the last":     func(id int) bool { return id > 300 },
		"one in fifty": func(id int) bool { return id%50 == 0 },
		"one in ten":   func(id int) bool { return id%10 == 0 },
	}
	for name, bad := range layouts {
		good := 0
		for id := 1; id <= 500; id++ {
			if !bad(id) {
				good++
			}
		}
		// A recipient costs a pause of 5 s, and one of 10 s more if the probe is theirs too, as with one in ten.
		for r, within := range map[reply]float64{{kind: delivery.Transient}: 1, unavailable: 10, recipient: 20} {
			t.Run(fmt.Sprint(name, " ", r.kind), func(t *testing.T) {
				p := func() provider { return unlimited().failing(r, func(_ float64, id int) bool { return bad(id) }) }
				eachSeed(t, p, 500, good, func(s *sim) bool { return s.delivered == good && s.elapsed() <= within })
			})
		}
	}
}

func TestAPauseGrowsWhileOthersAreThrottledToo(t *testing.T) {
	var pauses []time.Duration
	p, settings, now := Pacer{}, Settings{Adaptive: true}, simStart
	for id := range delivery.ID(6) {
		p.Took(settings, min(p.Allow(settings, 0, now), 1), now)
		attempt := delivery.Attempt{StartedAt: now, Outcome: delivery.Outcome(delivery.Throttled)}
		(&Chain{OfProvider: {Pacer: &p, Settings: settings}}).Observe(Outcome{Delivery: id + 1, Attempt: attempt, RetryAfter: time.Hour}, now)
		until := p.Hold(settings, 0, now)
		pauses, now = append(pauses, until.Sub(now)), until
	}
	if got := fmt.Sprint(pauses); got != "[5s 10s 20s 40s 1m0s 1m0s]" {
		t.Error(got)
	}
}

func TestBadMessagesDoNotProlongAnOutage(t *testing.T) {
	back := func() provider {
		return unlimited().failing(reply{kind: delivery.Permanent}, func(_ float64, id int) bool { return id != 100 }).
			failing(unavailable, func(now float64, _ int) bool { return now < 300 })
	}
	eachSeed(t, back, 200, 1, func(s *sim) bool { return s.delivered == 1 && s.elapsed() < 335 })
}

func TestTheOldestWorkHasItsTurnAgainAfterADetour(t *testing.T) {
	blip := func() provider {
		return bucket(20, 2).failing(unavailable, func(now float64, _ int) bool { return now < 1.5 })
	}
	eachSeed(t, blip, 5000, 20, func(s *sim) bool { return s.Newest && !s.run(300).Newest && s.Health() == Throttled })
}

func TestATestOfToleranceKeepsToAToldRate(t *testing.T) {
	now, told := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), Settings{Interval: time.Second, Adaptive: true}
	p := Pacer{Learner: Learner{Rate: 0.1}, Tolerance: Tolerance{Calls: 4, Throttles: 1}, NextAt: now.Add(10 * time.Second)}
	p.beginTest(told, now)
	if at := p.Hold(told, 0, now); !at.Equal(now.Add(told.Interval)) {
		t.Errorf("the next lease may go after %s", at.Sub(now))
	}
}
