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
	// Tenants that are known to hang have one slot in hungOneIn, all together.
	hungOneIn = 4

	// shortestHang tells a call that has hung from one that was refused, which frees its slot soon enough.
	shortestHang = time.Second
	// hangMemory outlasts the wait for a tenant's next probe.
	hangMemory = 5 * time.Minute
)

// Tenants shares a provider's slots for pushes, so that tenants whose calls hang leave room for the others. Anybody may have
// the first half of the slots. Beyond those a tenant has one, and more only within its Window. The zero value is ready.
type Tenants struct {
	byName   map[string]*tenant
	sweptAt  time.Time
	named    bool // until then, work without a tenant has nobody to leave room for
	holders  int
	retrials int // calls of tenants that were known to hang
}

type tenant struct {
	held       int
	window     Window
	answeredAt time.Time
	hungAt     time.Time // zero unless a call has hung, and none was answered since that began
}

func (t *tenant) hangs(now time.Time) bool { return now.Before(t.hungAt.Add(hangMemory)) }

// TenantCall is a Call that Tenants has counted.
type TenantCall struct {
	Call
	tenant  string
	retrial bool
}

// Holders returns how many tenants hold a slot.
func (ts *Tenants) Holders() int { return ts.holders }

// Held returns how many slots a tenant holds.
func (ts *Tenants) Held(name string) int { return ts.of(name).held }

func (ts *Tenants) of(name string) tenant {
	if t := ts.byName[name]; t != nil {
		return *t
	}
	return tenant{}
}

// More returns how many calls a tenant may add, when so many of all slots are free. granted has the calls
// of the present claim by tenant, which have not begun yet, and whose slots are not among the free.
func (ts *Tenants) More(name string, all, free int, granted map[string]int, now time.Time) int {
	if name == "" && !ts.named {
		return all
	}
	free = max(free, 1) // a lease that the provider allows has a slot, even if the call that had it is yet to End
	t := ts.of(name)
	held := t.held + granted[name]
	forAnybody := max(all/2, fewSlots) - (all - free)
	n := min(AmongTenants.More(free-all/spareOneIn, held), max(forAnybody, t.window.Size(now)-held))
	if held == 0 {
		n = max(n, 1)
	}
	if t.hangs(now) {
		n = min(n, ts.moreRetrials(all, granted, now))
	}
	return max(n, 0)
}

func (ts *Tenants) moreRetrials(all int, granted map[string]int, now time.Time) int {
	n := max(all/hungOneIn, 1) - ts.retrials
	for name, calls := range granted {
		if t := ts.of(name); t.hangs(now) {
			n -= calls
		}
	}
	return n
}

// Begin counts a call for each name.
func (ts *Tenants) Begin(names []string, now time.Time) []TenantCall {
	ts.sweep(now)
	calls := make([]TenantCall, len(names))
	for i, name := range names {
		calls[i] = TenantCall{tenant: name, retrial: ts.known(name).hangs(now)}
		ts.count(calls[i], 1)
	}
	for i, name := range names {
		calls[i].Call = Call{Began: now, Among: ts.byName[name].held}
	}
	return calls
}

// End is for a call that has given its slot back.
func (ts *Tenants) End(c TenantCall, answered bool, now time.Time) {
	ts.count(c, -1)
	t := ts.byName[c.tenant]
	switch {
	case answered:
		t.window.Answered(c.Call, now)
		t.answeredAt, t.hungAt = now, time.Time{}
	case now.Sub(c.Began) < shortestHang:
		t.hungAt = time.Time{}
	case c.tenant != "" && !t.answeredAt.After(c.Began):
		t.hungAt = now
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
	t := ts.byName[c.tenant]
	ts.holders += min(t.held+n, 1) - min(t.held, 1)
	t.held += n
	if c.retrial {
		ts.retrials += n
	}
}

// sweep forgets the tenants that are no different from a new one.
func (ts *Tenants) sweep(now time.Time) {
	if now.Sub(ts.sweptAt) < shortestWindow {
		return
	}
	ts.sweptAt = now
	maps.DeleteFunc(ts.byName, func(_ string, t *tenant) bool { return t.held == 0 && t.window.Size(now) == 0 && !t.hangs(now) })
}
