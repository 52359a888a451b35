package store

import (
	"cmp"
	"time"

	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/store/dialect"
)

// Tenant is the row of a tenant at a provider. One that has no row has only those two names. Its provider's lock guards it.
type Tenant struct {
	TenantKey
	Settings string
	Paused   bool
	Paced
	// Health and ForgetAt repeat what the pacer says, for statements to search by.
	Health   string
	ForgetAt time.Time
	// Decoded is as for a Provider.
	Decoded any

	locked  bool
	running int // attempts, if it was planned for a claim
}

// TenantKey names a tenant at a provider.
type TenantKey struct{ Name, Provider string }

const (
	changingTenantColumns = "settings, paused, pacer, health, forget_at"
	tenantColumns         = "name, provider, " + changingTenantColumns
	// joinedTenant is the columns after the names, of a tenant that may have no row.
	joinedTenant = "coalesce(tenants.settings, ''), coalesce(tenants.paused, false), coalesce(tenants.pacer, ''), coalesce(health, ''), forget_at"

	inTrouble = "(paused OR health <> 'healthy')"
)

func tenantFields(t *Tenant) []any {
	return []any{&t.Name, &t.Provider, &t.Settings, &t.Paused, &t.pacer, &t.Health, &t.ForgetAt}
}

var intoTenants = dialect.Into("tenants", tenantColumns).OnConflict("name, provider", replacing(changingTenantColumns))

// Tenant returns one, whether or not it has a row. To change it, lock its provider first.
func (v *View) Tenant(key TenantKey) (Tenant, error) {
	t := Tenant{TenantKey: key}
	_, err := v.one(selectFrom("tenants", tenantColumns)+` WHERE name = $1 AND provider = $2`, []any{key.Name, key.Provider}, tenantFields(&t)...)
	return t, err
}

// SaveTenant writes a tenant whose provider is locked, and has its waiting work looked at again.
func (tx *Tx) SaveTenant(t Tenant) error {
	return cmp.Or(tx.insert(intoTenants, tenantFields(&t)), tx.releaseFlows(`tenant = $2 AND `+ofProvider("$3"), t.Name, t.Provider))
}

// ofProvider is the condition on a row's queue that it names a provider.
func ofProvider(param string) string {
	return `(SELECT provider FROM queues WHERE name = queue) = ` + param
}

// ReleaseTenants has the waiting work of all of a locked provider's tenants looked at again.
func (tx *Tx) ReleaseTenants(provider string) error {
	return tx.releaseFlows(`queue `+tx.conn.AmongRows(`SELECT name FROM queues WHERE provider = $2`), provider)
}

// RewritePacedTenants changes each tenant of a locked provider that has a pacer. It releases no work.
func (tx *Tx) RewritePacedTenants(provider string, change func(*Tenant) error) error {
	for page := (Page{Limit: limit.Batch}); ; {
		var w where
		w.and(`provider = ? AND pacer <> ''`, provider)
		found, err := tenantsByName.page(&tx.View, page, w, selectFrom("tenants", tenantColumns), tenantFields)
		if err != nil {
			return err
		}
		for i := range found.Rows {
			if err := change(&found.Rows[i]); err != nil {
				return err
			}
		}
		if err := insertAll(tx, intoTenants, found.Rows, tenantFields); err != nil || found.Next == "" {
			return err
		}
		page.Cursor = found.Next
	}
}

// PruneTenants is the Prune of rows that say nothing any more.
func PruneTenants(tx *Tx, t time.Time, n int, _ int64) (next int64, err error) {
	old, err := collect(&tx.View, `SELECT name, provider FROM tenants d WHERE forget_at < $1 ORDER BY forget_at LIMIT $2`+tx.conn.Locking(dialect.SkipLocked),
		[]any{t, n}, func(key *TenantKey) []any { return []any{&key.Name, &key.Provider} })
	for i := 0; i < len(old) && err == nil; i++ {
		err = tx.exec(`DELETE FROM tenants WHERE name = $1 AND provider = $2`, old[i].Name, old[i].Provider)
	}
	return int64(len(old) / n), err
}

// TenantFilter picks tenants. Its fields are joined by AND, and zero ones pick all.
type TenantFilter struct {
	Provider  string
	Names     []string
	Queues    []string // of which one names the provider
	InTrouble bool     // paused, or not healthy when it was last written
}

var tenantsByName = order[Tenant]{
	list:  "tenants",
	by:    "name, provider",
	after: func(w *where, c cursor) { w.and("(name, provider) > (?, ?)", c.Name, c.Then) },
	key:   func(t *Tenant) cursor { return cursor{Name: t.Name, Then: t.Provider} },
}

// Tenants returns a page of those that match and have a row or a flow, by name.
func (v *View) Tenants(f TenantFilter, p Page) (Listing[Tenant], error) {
	var w where
	w.andIf("provider = ?", f.Provider)
	w.andAmong(v, "name", f.Names)
	if f.Queues != nil {
		w.and("provider IN (SELECT provider FROM queues WHERE name "+v.conn.OneOf("?")+")", f.Queues)
	}
	if f.InTrouble {
		w.and(inTrouble)
		return tenantsByName.page(v, p, w, selectFrom("tenants", tenantColumns), tenantFields)
	}
	if err := tenantsByName.resume(&w, p); err != nil {
		return Listing[Tenant]{}, err
	}
	first := w.String() + ` ORDER BY name, provider LIMIT ` + w.param(p.size()+1)
	const flowing = `(SELECT tenant AS name, (SELECT provider FROM queues WHERE name = queue) AS provider FROM flows WHERE tenant <> '') AS f`
	known := `SELECT * FROM (SELECT name, provider FROM tenants` + first + `) AS a UNION SELECT * FROM (SELECT DISTINCT name, provider FROM ` + flowing + first + `) AS b`
	rows, err := collect(v, `SELECT known.name, known.provider, `+joinedTenant+` FROM (`+known+`) AS known`+
		v.conn.LeftJoinByKey("tenants", "tenants.name = known.name AND tenants.provider = known.provider")+` ORDER BY 1, 2`, w.args, tenantFields)
	return tenantsByName.cut(rows, p, err)
}

// TenantCounts counts the live and the dead deliveries of tenants, in some queues or in all if that is nil.
func (v *View) TenantCounts(names, queues []string) (map[TenantKey]Counts, error) {
	count := func(table, condition string) string {
		w := where{args: []any{nil}}
		w.and(`tenant = $1 AND tenant <> ''` + condition)
		if queues != nil {
			w.and(`queue || '' `+v.conn.OneOf("?"), queues) // no index by queue may take the tenant's place
		}
		return `SELECT tenant, coalesce((SELECT provider FROM queues WHERE name = queue), ''), state, count(*) FROM ` + table + w.String() + ` GROUP BY tenant, queue, state`
	}
	var args []any
	if queues != nil {
		args = []any{queues}
	}
	counts := map[TenantKey]Counts{}
	err := v.conn.QueryEach(names, count("live", "")+` UNION ALL `+count("finished", " AND "+isDead), args, func(scan dialect.Scanner) error {
		var key TenantKey
		var state string
		var n int
		scan(&key.Name, &key.Provider, &state, &n)
		if counts[key] == nil {
			counts[key] = Counts{}
		}
		counts[key][delivery.State(state)] += n
		return nil
	})
	return counts, cmp.Or(err, v.conn.Send())
}

// BusiestTenants returns those with the most live deliveries, in some queues or in all if that is nil.
func (v *View) BusiestTenants(queues []string, most int) ([]TenantKey, error) {
	var w where
	w.andAmong(v, "queue", queues)
	return collect(v, `SELECT tenant, provider FROM (SELECT tenant, queue, count(*) AS n FROM live`+v.conn.Via("live_by_flow", false)+
		` WHERE tenant <> '' GROUP BY tenant, tier, queue) AS work JOIN queues ON name = queue`+w.String()+
		` GROUP BY tenant, provider ORDER BY sum(n) DESC, tenant, provider LIMIT `+w.param(most), w.args,
		func(key *TenantKey) []any { return []any{&key.Name, &key.Provider} })
}

// Trouble counts a provider's tenants that are in some.
type Trouble struct{ Paused, Throttled, Down int }

// Troubles returns that of each provider which has any.
func (v *View) Troubles() (map[string]Trouble, error) {
	all := map[string]Trouble{}
	const sql = `SELECT provider, count(*) FILTER (WHERE paused), count(*) FILTER (WHERE health = 'throttled'), count(*) FILTER (WHERE health = 'down')
		FROM tenants WHERE ` + inTrouble + ` AND (forget_at IS NULL OR forget_at > $1) GROUP BY provider`
	return all, v.each(sql, []any{v.Now}, func(scan dialect.Scanner) error {
		var provider string
		var t Trouble
		scan(&provider, &t.Paused, &t.Throttled, &t.Down)
		all[provider] = t
		return nil
	})
}
