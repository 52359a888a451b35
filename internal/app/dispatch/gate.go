package dispatch

import (
	"cmp"
	"math"
	"time"

	"github.com/reknock/reknock/internal/app/catalog"
	"github.com/reknock/reknock/internal/base/millis"
	"github.com/reknock/reknock/internal/rules/fair"
	"github.com/reknock/reknock/internal/rules/pace"
	"github.com/reknock/reknock/internal/store"
)

// gate is the say that a provider, a queue and the tenants have in one claim. The provider is asked once. The others are asked
// for each lease that it would allow, so that a pacer which says no is known to be what holds the work back.
type gate struct {
	scopes
	slots Slots // nil for a worker

	granted    map[string]int // by tenant, if there are slots to share
	inAll      int
	ending     int // attempts that the group will end, while it is being planned
	asked      []*catalog.Tenant
	queueHeld  bool
	queueUntil time.Time // zero for until an attempt ends
	crowded    bool      // see Claim
	err        error     // of a row that cannot be read
}

func gateOf(set *store.WorkingSet, q *catalog.Queue, slots Slots) (*gate, error) {
	s, err := scopesOf(set, q)
	return &gate{scopes: s, slots: slots}, err
}

// limiting reports whether each claim has to ask. If not, the provider is locked only for a tenant that limits.
func (g *gate) limiting() bool {
	return !g.provider.Pacer.Free(g.limits) || g.provider.PerTenant != nil || g.own != nil && g.own.Holding()
}

func (g *gate) inFlight() int {
	onlyDefault := g.provider.MaxInFlight == 0 && !g.provider.Holding() // which is a bound on pushes alone
	return g.set.InFlight(g.set.Provider(g.provider.Name), onlyDefault)
}

// plan cuts the leases that are to be loaded down to what is likely to be allowed, once the group's settles are through.
// It leaves one, since the provider is not locked yet, and may then allow more.
//
// Each node hears of a free slot and only one can have it, so most claims are refused. Those get 0, and do not queue for the lock.
func (g *gate) plan(leases int) int {
	if !g.limiting() {
		return leases
	}
	p, row, now := &g.provider.Pacer, g.set.Provider(g.provider.Name), g.set.Now
	g.ending = row.Ending()
	if g.ending == 0 && !g.provider.PacerChanged() && p.Refuses(g.limits, g.inFlight(), now) {
		return 0
	}
	g.set.PlanProvider(g.provider.Name)
	leases = min(leases, p.Allow(g.limits, max(g.inFlight()-g.ending, 0), now))
	if g.own != nil {
		leases = min(leases, g.own.Pacer.Allow(g.provider.QueueLimits(), 0, now))
	}
	return max(leases, 1)
}

// planTenants plans those that will have a say: the ones that limit, and the ones that may have to leave a probe to others.
func (g *gate) planTenants(names []string) error {
	for _, name := range names {
		t, err := g.knownTenant(name)
		if err != nil {
			return err
		} else if t != nil && g.hasSay(t) {
			g.set.PlanTenant(g.key(name), true)
		}
	}
	return nil
}

func (g *gate) hasSay(t *catalog.Tenant) bool {
	chain := g.chain(t)
	return t.Limiting() || !chain.Defers(pace.OfTenant).IsZero()
}

// ask says how much of a tenant's work is worth loading, and which.
func (g *gate) ask(name string) store.Ask {
	t, _ := g.knownTenant(name) // planTenants or judge reports that
	ask, chain := store.Ask{Most: g.share(name, t).More, Weight: 1}, g.chain(t)
	if t != nil {
		ask.Weight, ask.Most = t.Weight, min(ask.Most, t.Pacer.Allow(t.Limits(), 0, g.set.Now))
		if t.Paused || chain.Defers(pace.OfTenant).After(g.set.Now) {
			ask.Most = 0
		} else if t.Limiting() {
			ask.Most = max(ask.Most, 1)
		}
	}
	untriedFirst, newest := chain.Search()
	if name != "" && t == nil { // nothing of it has failed
		untriedFirst = false
	}
	if untriedFirst {
		ask.Prefer, ask.Newest = pace.CompareProbes, newest
	}
	return ask
}

// share keeps tenants whose calls hang from taking all of a provider's pushes.
func (g *gate) share(name string, t *catalog.Tenant) fair.Share {
	if g.slots == nil {
		return fair.Share{More: math.MaxInt}
	}
	mostFree := math.MaxInt
	if g.limits.MaxInFlight > 0 { // which other nodes, and workers, may be using
		mostFree = g.limits.MaxInFlight - g.inFlight() + g.ending
	}
	well := g.limits.Adaptive && (t == nil || !t.Pacer.Failing())
	return g.slots.Share(fair.Demand{Tenant: name, Granted: g.granted, Well: well}, g.inAll, mostFree)
}

func (g *gate) allowed() int { return g.provider.Pacer.Allow(g.limits, g.inFlight(), g.set.Now) }

// hold returns how soon the provider may allow more, or nil if only the end of an attempt can tell.
func (g *gate) hold() *time.Duration {
	return until(g.provider.Pacer.Hold(g.limits, g.inFlight(), g.set.Now), g.set.Now)
}

// until returns nil for a zero time, and rounds up to the store's clock.
func until(t, now time.Time) *time.Duration {
	if t.IsZero() {
		return nil
	}
	return new(millis.AtLeast(t.Sub(now)))
}

// longestDeferral is how soon one that stands back for a probe is asked again, since another's probe may succeed at any time.
const longestDeferral = time.Second

// refusal asks a scope for one lease. If that is refused it returns until when, which is zero for the end of an attempt.
func (g *gate) refusal(chain *pace.Chain, level, inFlight int) (until time.Time, refused bool) {
	s, now := chain[level], g.set.Now
	if deferred := chain.Defers(level); deferred.After(now) {
		return now.Add(min(deferred.Sub(now), longestDeferral)), true
	} else if s.Allow(s.Settings, inFlight, now) > 0 {
		return until, false
	}
	until = s.Hold(s.Settings, inFlight, now)
	if until.IsZero() {
		return until, true
	}
	return millis.Up(until), true
}

// holdsQueue reports whether the queue's own pacer refuses the next lease.
func (g *gate) holdsQueue(due *store.Due) bool {
	if g.own != nil && g.locked() && (g.own.Holding() || g.provider.Pacer.Health() == pace.Down) && due.More() {
		chain := g.chain(nil)
		g.queueUntil, g.queueHeld = g.refusal(&chain, pace.OfQueue, g.set.QueueInFlight(g.set.Queue(g.queue.Name)))
	}
	return g.queueHeld
}

// judge says whether a tenant may have the next lease.
func (g *gate) judge(name string) store.Verdict {
	t, err := g.knownTenant(name)
	g.err = cmp.Or(g.err, err)
	if t != nil && g.hasSay(t) {
		if verdict := g.judgeLimited(t); verdict.Supply != fair.AtHand {
			return verdict
		}
	}
	switch share := g.share(name, t); {
	case err != nil:
	case share.More > 0:
		return store.Verdict{Supply: fair.AtHand}
	case share.Aside > 0: // The time is drawn by lot, or the same ones would always be first.
		return store.Verdict{Held: true, Until: millis.Up(g.set.Now.Add(1 + time.Duration(random.Int64N(int64(share.Aside)))))}
	}
	g.crowded = true
	return store.Verdict{Supply: fair.Nothing}
}

func (g *gate) judgeLimited(t *catalog.Tenant) store.Verdict {
	inFlight, planned := g.set.TenantInFlight(g.key(t.Tenant))
	if !planned {
		return store.Verdict{Supply: fair.Elsewhere}
	} else if t.Paused {
		return store.Verdict{Held: true}
	}
	chain := g.chain(t)
	g.asked = append(g.asked, t)
	until, refused := g.refusal(&chain, pace.OfTenant, inFlight)
	if !refused {
		return store.Verdict{Supply: fair.AtHand}
	}
	return store.Verdict{Held: true, Until: cmp.Or(until, g.set.Now.Add(slotPatience))}
}

// took counts a lease that was judged. The provider is told of all of a claim's at once.
func (g *gate) took(tenant string) error {
	if g.own != nil && g.locked() {
		g.own.Pacer.Took(g.provider.QueueLimits(), 1, g.set.Now)
	}
	g.inAll++
	if g.slots != nil {
		if g.granted == nil {
			g.granted = map[string]int{}
		}
		g.granted[tenant]++
	}
	t, err := g.knownTenant(tenant)
	if t != nil && t.Limiting() {
		t.Pacer.Took(t.Limits(), 1, g.set.Now)
	}
	return err
}

func (g *gate) save() error {
	err := g.savePacers(nil)
	for _, t := range g.asked {
		err = cmp.Or(err, g.savePacers(t))
	}
	return err
}
