package pace

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/reknock/reknock/internal/rules/delivery"
)

var mixSeeds = flag.Int("seeds", 2, "how many seeds each mix of tenants runs with")

func ownBucket(rate float64) provider { return bucket(rate, max(2, rate/10)) }

func sharing(rate float64) func() provider { return func() provider { return ownBucket(rate) } }

// drains is a mix whose work would ideally take so many seconds.
type drains struct {
	mix
	ideal               float64
	slowdown, callsEach float64 // at most
}

func limitMixes() (list []drains) {
	add := func(ideal float64, shared func() provider, parties func() []party, format string, args ...any) {
		list = append(list, drains{mix{name: fmt.Sprintf(format, args...), shared: shared, parties: parties}, ideal, 1.5, 1.25})
	}
	spread := []float64{5, 10, 20, 40, 80}
	add(20, unlimited, limited(ownBucket, slices.Repeat(spread, 2)...), "10 own limits")
	add(20, unlimited, limited(ownBucket, 5, 80), "2 own limits")
	add(20, unlimited, limited(ownBucket, slices.Repeat([]float64{2, 5, 12}, 10)...), "30 own limits")
	add(20, unlimited, limited(ownBucket, slices.Repeat([]float64{4, 15, 40}, 4)...), "12 own limits")
	add(20, unlimited, limited(ownBucket, slices.Repeat([]float64{10}, 20)...), "20 equal limits")
	add(20, unlimited, limited(func(r float64) provider { return ownBucket(r).asking(always(1)) }, spread...), "5 own limits, Retry-After 1")
	add(20, unlimited, limited(func(r float64) provider { return fixedWindow(r, 1, 0.3) }, spread...), "5 own windows")
	add(20, unlimited, limited(func(r float64) provider { return concurrent(int(r/50), 0.02) }, 50, 100, 200), "3 own caps")
	for _, n := range []int{2, 3, 5, 10, 100, 500} {
		add(20, sharing(100), backlogs(n, 2000/n), "%d share 100/s", n)
	}
	add(20, sharing(10), backlogs(20, 10), "20 share 10/s")
	add(20, func() provider { return ownBucket(100).asking(always(1)) }, backlogs(50, 40), "50 share 100/s, Retry-After 1")
	add(20, func() provider { return fixedWindow(100, 1, 0.3) }, backlogs(50, 40), "50 share a window")
	add(20, func() provider { return concurrent(10, 0.1) }, backlogs(20, 100), "20 share a cap")
	add(17, func() provider { return moving(10, 6, 100, 20, 250) }, backlogs(40, 50), "40 share a moving limit")
	add(20.4, sharing(100), together(limited(ownBucket, 2), backlogs(20, 100)), "one slow, and 20 share 100/s")
	add(20, sharing(200), together(limited(ownBucket, 2, 4, 6, 8), backlogs(9, 400)), "four slow, and 9 share 200/s")
	add(20, sharing(100), together(doomed(5, throttle, 200, 0), backlogs(20, 100)), "five exhausted, and 20 share 100/s")
	// Many with one limit of their own look like a shared limit at first, a Retry-After makes each try dear, and the first wave is a third of a small job.
	harder := map[string][2]float64{
		"30 own limits": {1.75, 1.25}, "12 own limits": {1.75, 1.25}, "5 own limits, Retry-After 1": {1.75, 1.25},
		"50 share 100/s, Retry-After 1": {1.75, 1.25}, "20 share 10/s": {1.5, 1.7},
	}
	for i, m := range slices.Clone(list) {
		if bounds, found := harder[m.name]; found {
			list[i].slowdown, list[i].callsEach = bounds[0], bounds[1]
			m = list[i]
		}
		if len(m.parties()) <= 5 {
			m.name, m.labels = m.name+", as queues", asQueues
			list = append(list, m)
		}
	}
	return list
}

// checkDrains returns the mean slowdown.
func checkDrains(t *testing.T, mixes []drains) (mean float64) {
	for _, m := range mixes {
		f, report := m.worst(0), t.Logf
		if f.took > m.slowdown*m.ideal || f.callsEach > m.callsEach || f.dead > 0 {
			report = t.Errorf
		}
		report("%-50s %.2f× the ideal time, %.2f calls each, %d dead", m.name, f.took/m.ideal, f.callsEach, f.dead)
		mean += f.took / m.ideal / float64(len(mixes))
	}
	return mean
}

// With -v these print their figures.
func TestALimitIsLearnedAtItsOwnScope(t *testing.T) { checkDrains(t, limitMixes()) }

// randomMix draws parties with limits of their own and without, on a provider that may have one too. No rule was tuned on the seeds below 100.
func randomMix(seed uint64) drains {
	dice := rand.New(rand.NewPCG(seed, 1))
	kinds := []func(float64) provider{
		ownBucket, func(r float64) provider { return bucket(r, r) },
		func(r float64) provider { return fixedWindow(r, 1, 0.5) }, func(r float64) provider { return slidingWindow(r, 1) },
	}
	own, shared := kinds[dice.IntN(len(kinds))], kinds[dice.IntN(len(kinds))]
	rates, free, exhausted := make([]float64, dice.IntN(9)), 1+dice.IntN(60), dice.IntN(4)
	total := float64(40 + dice.IntN(200))
	left := total
	for i := range rates {
		rates[i] = float64(2 + dice.IntN(1+int(total)/(free+len(rates))))
		total += rates[i]
	}
	return drains{mix{
		name:    fmt.Sprintf("%d: %d limited, %d exhausted and %d more share %.0f/s", seed, len(rates), exhausted, free, total),
		shared:  func() provider { return shared(total) },
		parties: together(limited(own, rates...), doomed(exhausted, throttle, 100, 0), backlogs(free, int(20*left)/free)),
	}, 20, 2.5, 1.25}
}

func TestMixesThatTheRulesWereNotTunedOn(t *testing.T) {
	var mixes []drains
	for seed := range uint64(10 * *mixSeeds) {
		mixes = append(mixes, randomMix(seed))
	}
	if mean := checkDrains(t, mixes); mean > 1.6 {
		t.Errorf("on average they took %.2f× the ideal time", mean)
	}
}

func checkPrompt(t *testing.T, m mix, settling time.Duration, wait float64, doomedCalls int) {
	f, report := m.worst(settling), t.Logf
	if f.wait > wait || f.doomedCalls > doomedCalls || f.dead > 0 {
		report = t.Errorf
	}
	report("%-50s the others wait %.2f s, beside %d calls in vain; %d dead", m.name, f.wait, f.doomedCalls, f.dead)
}

var refusals = map[string]reply{"429": throttle, "401": unavailable, "429 for a minute": {delivery.Throttled, 60}, "429 for a second": {delivery.Throttled, 1}}

func TestTenantsInTroubleHoldNoOtherBack(t *testing.T) {
	for name, r := range refusals {
		for _, n := range []int{1, 2, 8, 40} {
			for _, labels := range []labelling{asTenants, asQueues} {
				m := mix{fmt.Sprint(n, " get ", name, ", labels ", labels), unlimited, together(doomed(n, r, 100, 1), trickles(7, 1)), labels, 30}
				checkPrompt(t, m, time.Duration(min(n-1, 10))*time.Second, 1, 64+30*n)
			}
		}
	}
}

func TestFailuresThatHoldingBackDoesNotCureAreLetGo(t *testing.T) {
	for name, r := range refusals {
		for _, c := range []struct {
			backlog   int
			bad, good float64
		}{{0, 5, 20}, {2000, 5, 20}, {0, 1, 20}, {0, 20, 20}, {0, 0.5, 2}} {
			if c.backlog > 0 && r.retryAfter > 0 {
				continue // each probe of such a backlog is followed by its pause; see docs/reference/pace.md
			}
			m := mix{fmt.Sprint(c, " get ", name), unlimited, together(doomed(1, r, c.backlog, c.bad), trickles(1, c.good)), unlabelled, 40}
			checkPrompt(t, m, 15*time.Second, 3, m.play(0, false).figures(0).doomedCalls*11/10)
		}
	}
}

func TestAnOutageForAllIsOneOutage(t *testing.T) {
	outage := func() provider {
		return unlimited().failing(unavailable, func(now float64, _ int) bool { return now < 20 })
	}
	for _, n := range []int{2, 5, 200} {
		for _, labels := range []labelling{asTenants, asQueues} {
			p := mix{shared: outage, parties: backlogs(n, 1000/n), labels: labels}.play(0, true)
			if f := p.figures(0); f.took > 26 || p.calls > 1090 || f.dead > 0 {
				t.Errorf("%d parties, labels %d: %+v", n, labels, f)
			}
		}
	}
}

func TestAnAttemptThatWasNotPacedCutsNothing(t *testing.T) {
	tenant, adaptive := &Pacer{}, Settings{Adaptive: true}
	chain := Chain{OfTenant: {tenant, adaptive, "t"}, OfProvider: {&Pacer{}, adaptive, ""}}
	for id := range delivery.ID(2) {
		start := simStart.Add(time.Duration(id) * 10 * time.Millisecond)
		chain.Observe(Outcome{Delivery: id + 1, Attempt: delivery.Attempt{StartedAt: start, Outcome: delivery.Outcome(delivery.Throttled)}}, start.Add(instant))
	}
	if l := tenant.Learner; l.Rate != startRate || l.Period > 0 {
		t.Errorf("%+v", l)
	}
}
