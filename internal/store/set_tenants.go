package store

import (
	"cmp"
	"maps"
	"slices"

	"github.com/reknock/reknock/internal/store/dialect"
)

// tenants is the part of a working set that has them. It knows those of its deliveries, of its Keys and of its flows.
type tenants struct {
	rows     map[TenantKey]*Tenant
	planned  map[TenantKey]bool // and whether a claim has, which needs their attempts counted
	started  map[TenantKey]int  // the group's change to those counts
	heldBack map[TenantKey][]flowKey
}

func newTenants() tenants {
	return tenants{map[TenantKey]*Tenant{}, map[TenantKey]bool{}, map[TenantKey]int{}, map[TenantKey][]flowKey{}}
}

// Tenant returns one that the set knows, or nil if it has no row and was not planned.
func (s *WorkingSet) Tenant(key TenantKey) *Tenant { return s.tenants.rows[key] }

// PlanTenant has the tenant's provider locked and the tenant read again, so that its pacer may be changed.
func (s *WorkingSet) PlanTenant(key TenantKey, forClaim bool) {
	s.PlanProvider(key.Provider)
	s.tenants.planned[key] = s.tenants.planned[key] || forClaim
}

// Locked reports whether the tenant was planned. t may be nil.
func (t *Tenant) Locked() bool { return t != nil && t.locked }

// TenantInFlight counts the running attempts of a tenant, with the group's own changes. It reports whether that was planned for a claim.
func (s *WorkingSet) TenantInFlight(key TenantKey) (n int, counted bool) {
	if t := s.tenants.rows[key]; t.Locked() && s.tenants.planned[key] {
		return t.running + s.tenants.started[key], true
	}
	return 0, false
}

// ReleaseTenant has the flows that a planned tenant holds back looked at again, since it may allow more.
func (s *WorkingSet) ReleaseTenant(key TenantKey) {
	for _, flow := range s.tenants.heldBack[key] {
		s.moveFlow(flow, flowRow{readyAt: s.Now, round: 1})
		s.news.addDue(flow.queue, 0)
	}
}

// countAttempt notes that a delivery's attempt has begun or ended. Its queue is nil if that has been deleted.
func (t *tenants) countAttempt(d *Delivery, q *Queue) {
	if d.Tenant == "" || q == nil || len(t.planned) == 0 {
		return
	}
	key := TenantKey{d.Tenant, q.Provider.Name}
	if q.wayOf(d.saved.state) != "" {
		t.started[key]--
	}
	if q.wayOf(d.State) != "" {
		t.started[key]++
	}
}

// loadTenants reads the rows of those that the Keys and the deliveries name, at any provider.
func (l *loader) loadTenants(named []string) {
	names := map[string]bool{}
	for _, name := range named {
		names[name] = true
	}
	for _, d := range l.set.deliveries {
		names[d.Tenant] = true
	}
	delete(names, "")
	l.readTenants(slices.Collect(maps.Keys(names)), func(t *Tenant) { l.set.tenants.rows[t.TenantKey] = t })
}

func (l *loader) readTenants(names []string, keep func(*Tenant)) {
	if len(names) == 0 {
		return
	}
	l.query(selectFrom("tenants", tenantColumns)+` WHERE name `+l.conn.OneOf("$1"), []any{names}, func(scan dialect.Scanner) error {
		t := &Tenant{}
		scan(tenantFields(t)...)
		keep(t)
		return nil
	})
}

func compareTenants(a, b TenantKey) int {
	return cmp.Or(cmp.Compare(a.Provider, b.Provider), cmp.Compare(a.Name, b.Name))
}

// readPlannedTenants follows the lock on their providers.
func (l *loader) readPlannedTenants() {
	ts := &l.set.tenants
	var names []string
	counted := map[string][]string{}
	for _, key := range slices.SortedFunc(maps.Keys(ts.planned), compareTenants) {
		// Claims size their loads before the new row arrives. If none does, the old one had nothing left to remember.
		ts.rows[key], names = cmp.Or(ts.rows[key], &Tenant{TenantKey: key}), append(names, key.Name)
		ts.rows[key].locked = true
		if ts.planned[key] {
			counted[key.Provider] = append(counted[key.Provider], key.Name)
		}
	}
	l.readTenants(names, func(t *Tenant) {
		if ts.rows[t.TenantKey].Locked() {
			t.locked, ts.rows[t.TenantKey] = true, t
		}
	})
	l.readHeldFlows(names)
	for _, provider := range sortedKeys(counted) {
		l.countRunning(provider, counted[provider])
	}
}

// readHeldFlows goes by the tenants, and so does not repeat the condition of the index by queue.
func (l *loader) readHeldFlows(names []string) {
	if len(names) == 0 {
		return
	}
	sql := `SELECT tenant, queue, tier, (SELECT provider FROM queues WHERE name = queue) FROM flows WHERE tenant ` + l.conn.OneOf("$1") + ` AND CAST(held AS integer) > 0`
	l.query(sql, []any{names}, func(scan dialect.Scanner) error {
		var flow flowKey
		var provider string
		scan(&flow.tenant, &flow.queue, &flow.tier, &provider)
		key := TenantKey{flow.tenant, provider}
		l.set.tenants.heldBack[key] = append(l.set.tenants.heldBack[key], flow)
		return nil
	})
}

// The subquery hides from the planner that the index by request would also do.
var selectRunningOfTenant = `SELECT $1, count(*) FROM live WHERE tenant = $1 AND tenant <> '' AND tier = (SELECT -1) AND ` + ofProvider("$2")

func (l *loader) countRunning(provider string, names []string) {
	l.queryEach(names, selectRunningOfTenant, []any{provider}, func(scan dialect.Scanner) error {
		key, n := TenantKey{Provider: provider}, 0
		scan(&key.Name, &n)
		if t := l.set.tenants.rows[key]; t != nil {
			t.running = n
		}
		return nil
	})
}

func (tx *Tx) writeTenants(s *WorkingSet) error {
	var rows [][]any
	for _, key := range slices.SortedFunc(maps.Keys(s.tenants.planned), compareTenants) {
		if t := s.tenants.rows[key]; t.changed {
			rows = append(rows, tenantFields(t))
		}
	}
	return tx.insert(intoTenants, rows...)
}
