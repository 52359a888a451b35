package fair

import (
	"maps"
	"time"
)

const (
	// fewSlots are not worth dividing.
	fewSlots = 8
	// One slot in spareOneIn is only for tenants that hold none.
	spareOneIn = 32
	// Tenants that hang have one slot in hungOneIn, all together. Those that have done so only once have as many again, and do not wait behind the rest.
	hungOneIn = 4

	// shortestHang tells a call that has hung from one that was refused, which frees its slot soon enough.
	shortestHang = time.Second
	// hangMemory runs from when a tenant last asked for a slot. It outlasts longestAside, and the wait for a probe.
	hangMemory = 5 * time.Minute

	// The more tenants hang, the less often each asks again, so that they cost the same together.
	shortestAside = 5 * time.Second
	asideForEach  = 20 * time.Millisecond
	longestAside  = 4 * time.Minute
)

// Tenants shares a provider's slots for pushes, so that tenants whose calls hang leave room for the others. While fewer than
// half of the slots are taken, any tenant may take more. Beyond that it has one, and more only within its Window. The zero value is ready.
type Tenants struct {
	byName  map[string]*tenant
	sweptAt time.Time
	named   bool // until then, work without a tenant has nobody to leave room for
	holders int
	hung    int                // as of the last sweep
	calls   [oftenHung + 1]int // in flight, by the standing of their tenants when they began
}

// standing counts the rounds of a tenant's calls that have hung in a row.
type standing int

const (
	sound standing = iota
	onceHung
	oftenHung
)

type tenant struct {
	held       int
	window     Window
	answeredAt time.Time
	standing   standing
	hungAt     time.Time // the end of the last round that hung
	askedAt    time.Time
}

func (t *tenant) hung(now time.Time) bool {
	return t.standing != sound && now.Sub(t.askedAt) < hangMemory
}

// Demand is a claim's question about a tenant.
type Demand struct {
	Tenant string
	// Granted has the calls of the claim so far, by tenant. They have not begun yet.
	Granted map[string]int
	// Well says that the tenant is known not to be failing, as after a reset, or a success on another node.
	Well bool
}

// Share is the answer to a Demand.
type Share struct {
	More int // calls that it may add
	// Aside is set for a tenant that hangs, and may add none. It does not keep its place, and asks again within that time.
	Aside time.Duration
}

// Holders returns how many tenants hold a slot.
func (ts *Tenants) Holders() int { return ts.holders }

// Share answers a demand, when so many of all slots are neither held nor granted.
func (ts *Tenants) Share(d Demand, all, free int, now time.Time) Share {
	if d.Tenant == "" && !ts.named {
		return Share{More: all}
	}
	t := ts.byName[d.Tenant]
	if t == nil {
		t = &tenant{}
	} else if d.Well || !t.hung(now) {
		t.standing = sound
	}
	t.askedAt = now
	held := t.held + d.Granted[d.Tenant]
	n := more(all, free, held, t.window.Size(now))
	if t.standing == sound {
		return Share{More: n}
	} else if n = min(n, ByHalves.More(ts.freeForHung(t, all, d.Granted), held)); n > 0 {
		return Share{More: n}
	}
	return Share{Aside: min(max(time.Duration(ts.hung)*asideForEach, shortestAside), longestAside)}
}

func more(all, free, held, window int) int {
	free = max(free, 1) // a lease that the provider allows has a slot, even if the call that had it is yet to End
	forAnybody := max(all/2, fewSlots) - (all - free)
	n := min(AmongTenants.More(free-all/spareOneIn, held), max(forAnybody, window-held))
	if held == 0 {
		return max(n, 1)
	}
	return max(n, 0)
}

func (ts *Tenants) freeForHung(t *tenant, all int, granted map[string]int) int {
	free := max(all/hungOneIn, 1) - ts.calls[t.standing]
	for name, calls := range granted {
		if other := ts.byName[name]; other != nil && other.standing == t.standing {
			free -= calls
		}
	}
	return free
}

// TenantCall is a Call that Tenants has counted.
type TenantCall struct {
	Call
	tenant   *tenant
	named    bool
	standing standing
}

// Begin counts a call for each name.
func (ts *Tenants) Begin(names []string, now time.Time) []TenantCall {
	ts.sweep(now)
	calls := make([]TenantCall, len(names))
	for i, name := range names {
		t := ts.known(name)
		calls[i] = TenantCall{tenant: t, named: name != "", standing: t.standing}
		ts.count(calls[i], 1)
	}
	for i := range calls {
		calls[i].Call = Call{Began: now, Among: calls[i].tenant.held}
	}
	return calls
}

// End is for a call that has given its slot back.
func (ts *Tenants) End(c TenantCall, answered bool, now time.Time) {
	ts.count(c, -1)
	switch t := c.tenant; {
	case answered:
		t.window.Answered(c.Call, now)
		t.answeredAt, t.standing = now, sound
	case now.Sub(c.Began) < shortestHang:
		t.standing = sound
	case c.named && !t.answeredAt.After(c.Began) && (t.standing == sound || !c.Began.Before(t.hungAt)):
		t.standing, t.hungAt, t.askedAt = min(t.standing+1, oftenHung), now, now
	}
}

func (ts *Tenants) known(name string) *tenant {
	if ts.byName == nil {
		ts.byName = map[string]*tenant{}
	}
	if ts.byName[name] == nil {
		ts.byName[name], ts.named = &tenant{}, ts.named || name != ""
	}
	return ts.byName[name]
}

func (ts *Tenants) count(c TenantCall, n int) {
	t := c.tenant
	ts.holders += min(t.held+n, 1) - min(t.held, 1)
	t.held += n
	ts.calls[c.standing] += n
}

// sweep forgets the tenants that are no different from a new one.
func (ts *Tenants) sweep(now time.Time) {
	if now.Sub(ts.sweptAt) < shortestWindow {
		return
	}
	ts.sweptAt, ts.hung = now, 0
	maps.DeleteFunc(ts.byName, func(_ string, t *tenant) bool {
		if t.hung(now) {
			ts.hung++
			return false
		}
		return t.held == 0 && t.window.Size(now) == 0
	})
}
