package pace

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"
)

// party is a tenant or a queue, with its work and with how the provider treats it.
type party struct {
	backlog int
	perSec  float64   // that it goes on to publish, for the length of the mix
	own     *provider // what its calls meet before the shared limit, or nil
	doomed  bool      // none of its calls ever succeeds
}

// labelling is what Reknock is told of whose work is whose.
type labelling int

const (
	asTenants labelling = iota
	asQueues
	unlabelled
)

// mix is parties on one provider.
type mix struct {
	name    string
	shared  func() provider
	parties func() []party
	labels  labelling
	length  float64 // seconds for which parties publish
}

func each(n int, p func(i int) party) func() []party {
	return func() (all []party) {
		for i := range n {
			all = append(all, p(i))
		}
		return all
	}
}

func together(groups ...func() []party) func() []party {
	return func() (all []party) {
		for _, group := range groups {
			all = append(all, group()...)
		}
		return all
	}
}

func backlogs(n, size int) func() []party {
	return each(n, func(int) party { return party{backlog: size} })
}

func trickles(n int, perSec float64) func() []party {
	return each(n, func(int) party { return party{perSec: perSec} })
}

// limited is parties with limits of their own, and 20 s of work for those.
func limited(limit func(rate float64) provider, rates ...float64) func() []party {
	return each(len(rates), func(i int) party { return party{backlog: int(20 * rates[i]), own: new(limit(rates[i]))} })
}

func doomed(n int, r reply, backlog int, perSec float64) func() []party {
	return each(n, func(int) party {
		return party{backlog: backlog, perSec: perSec, doomed: true, own: new(unlimited().failing(r, func(float64, int) bool { return true }))}
	})
}

// played is a mix that has run until all work had arrived that can.
type played struct {
	*sim
	parties []party
}

func (m mix) play(seed uint64, adaptive bool) played {
	p := played{newSim(m.shared(), 0, seed), m.parties()}
	p.settings, p.perTenant = Settings{MaxInFlight: 64, Adaptive: adaptive}, Settings{Adaptive: adaptive}
	p.longest = 120
	p.meetOwnLimits()
	wanted := 0
	for i, party := range p.parties {
		n := party.backlog + int(party.perSec*m.length)
		for k := range n {
			p.publishAt(max(float64(k-party.backlog)+p.random.Float64(), 0)/cmp.Or(party.perSec, math.Inf(1)), fmt.Sprint(i), m.labels)
		}
		if !party.doomed {
			wanted += n
		}
	}
	p.run(wanted)
	return p
}

func (p played) publishAt(at float64, owner string, labels labelling) {
	publish := func() {
		p.publish([...]string{asQueues: owner, unlabelled: ""}[labels], [...]string{asTenants: owner, unlabelled: ""}[labels], owner)
	}
	if at == 0 {
		publish()
		return
	}
	p.at(simStart.Add(seconds(at)), func() { publish(); p.claimBy(p.now) })
}

func (p played) partyOf(j *job) (i int) {
	i, _ = strconv.Atoi(j.owner)
	return i
}

func (p played) meetOwnLimits() {
	shared, serving := p.provider.answer, map[string]int{}
	p.provider.answer = func(now float64, id, inFlight int) (r reply) {
		j := p.jobs[id-1]
		if own := p.parties[p.partyOf(j)].own; own != nil {
			r = own.answer(now, id, serving[j.owner])
		}
		if r.kind == "" {
			r = shared(now, id, inFlight)
		}
		if r.kind == "" {
			serving[j.owner]++
		}
		return r
	}
	p.provider.ended = func(id int) { serving[p.jobs[id-1].owner]-- }
}

// figures are of the work that can succeed.
type figures struct {
	took, callsEach float64
	wait            float64 // that 95% of what was published after the first seconds stayed under
	doomedCalls     int
	dead            int
}

func (p played) figures(settling time.Duration) (f figures) {
	var waits []float64
	var jobs, calls int
	for _, j := range p.jobs {
		if p.parties[p.partyOf(j)].doomed {
			f.doomedCalls += j.calls
			continue
		} else if j.accepted == 0 {
			f.dead++
		}
		jobs, calls, f.took = jobs+1, calls+j.calls, max(f.took, j.accepted)
		if j.published > settling.Seconds() {
			waits = append(waits, j.accepted-j.published)
		}
	}
	slices.Sort(waits)
	if len(waits) > 0 {
		f.wait = waits[len(waits)*95/100]
	}
	f.callsEach = float64(calls) / float64(jobs)
	return f
}

// worst returns the worst of each figure over some seeds.
func (m mix) worst(settling time.Duration) (w figures) {
	for seed := range uint64(*mixSeeds) {
		f := m.play(seed, true).figures(settling)
		w = figures{max(w.took, f.took), max(w.callsEach, f.callsEach), max(w.wait, f.wait), max(w.doomedCalls, f.doomedCalls), max(w.dead, f.dead)}
	}
	return w
}
