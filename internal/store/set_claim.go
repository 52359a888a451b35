package store

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/rules/fair"
	"github.com/reknock/reknock/internal/rules/pace"
	"github.com/reknock/reknock/internal/store/dialect"
)

// claiming is the part of a working set that claims use.
type claiming struct {
	due        map[string]*Due
	dueInOrder []*Due  // as they were asked for, so that the claim which has waited longest gets the group's bytes first
	bodies     []*Work // whose bodies have yet to be loaded
	bytesLeft  int
	tokens     map[string]bool // by digest, whether each exists
	flows      map[flowKey]flowRow
	advancing  []flowKey // tiers, see AdvanceNewest
}

func newClaiming() claiming {
	return claiming{due: map[string]*Due{}, bytesLeft: limit.Claim, tokens: map[string]bool{}, flows: map[flowKey]flowRow{}}
}

// dueLoad is how far the loading of a Due has come.
type dueLoad struct {
	planned      bool
	flowsAsked   int // of each tier
	partial      [fair.Tiers + 1]bool
	passes       int
	taken        map[*Delivery]bool
	full         bool // no more bytes can be had
	tidied       bool
	clockSetBack bool
}

const (
	// A claim first looks at no more flows than this, since its provider may allow it one lease.
	firstFlows = 128
	// spareFlows are for those that turn out to be held or empty.
	spareFlows = 8
	// mostPasses bounds how often a claim's leases are shared out again, because some flows had fewer than their share.
	mostPasses = 4
)

func (s *WorkingSet) dueOf(queue string) *Due {
	if s.due[queue] == nil {
		s.due[queue] = &Due{set: s, queue: queue, flows: map[flowKey]*flow{}, dueLoad: dueLoad{taken: map[*Delivery]bool{}}}
	}
	return s.due[queue]
}

// PlanDue returns the due work of a queue, which will be there for Decide. It leaves out what another writer holds.
// What the claims of one queue want is added up.
func (s *WorkingSet) PlanDue(queue string, want Want) *Due {
	d := s.dueOf(queue)
	if !d.planned {
		d.planned, d.turns.Lead, s.dueInOrder = true, want.Lead, append(s.dueInOrder, d)
	}
	if want.Leases > 0 {
		d.want = Want{Leases: want.Leases + d.want.Leases, Bytes: want.Bytes + d.want.Bytes, Run: max(want.Run, d.want.Run), Past: want.Past, Ask: want.Ask}
	}
	return d
}

func (s *WorkingSet) asked(queue string) int {
	if d := s.due[queue]; d != nil {
		return d.want.Leases
	}
	return 0
}

func (s *WorkingSet) askedInAll() (leases int) {
	for _, d := range s.dueInOrder {
		leases += d.want.Leases
	}
	return leases
}

func (s *WorkingSet) offer(d *Delivery, e *NewEvent) {
	if due := s.due[d.Queue]; due != nil && due.planned && d.Claimable() && !d.DueAt.After(s.Now) {
		due.offer(&Work{Delivery: d, Body: e.body(), Size: len(e.Payload) + e.MetadataSize()})
	}
}

// PlanToken must come before HasToken.
func (s *WorkingSet) PlanToken(digest string) { s.tokens[digest] = false }

// HasToken reports whether a token's secret has that digest.
func (s *WorkingSet) HasToken(digest string) bool { return s.tokens[digest] }

func (l *loader) loadTokens() {
	if tokens := l.set.tokens; len(tokens) > 0 {
		l.query(`SELECT digest FROM tokens WHERE digest `+l.conn.OneOf("$1")+` AND (expires_at IS NULL OR expires_at > $2)`, []any{sortedKeys(tokens), l.Now}, func(scan dialect.Scanner) error {
			var digest string
			scan(&digest)
			tokens[digest] = true
			return nil
		})
	}
}

// loadFlows comes with the queues, so that a claim can plan its tenants.
func (l *loader) loadFlows(claims map[string]int) {
	for _, queue := range sortedKeys(claims) {
		l.readFlows(l.set.dueOf(queue), min(claims[queue], firstFlows)+spareFlows)
	}
}

var selectUnnamedFlow = `SELECT $1, due_at, ready_at, coalesce(round, 0), coalesce(used, 0) FROM (` + firstDue("''", "$1") + `) AS first`

func (v *View) selectNamedFlows() string {
	return `SELECT tier, ready_at, round, used, moved_at, tenant, coalesce(tenants.provider, ''), ` + joinedTenant + ` FROM flows` +
		v.conn.LeftJoinByKey("tenants", isTenantOfFlow) +
		` WHERE queue = $2 AND tier = $1 AND ` + isReady + ` ORDER BY ready_at, round, tenant LIMIT $3`
}

// readFlows reads the first n of each tier. Those that it has read before stay as they are.
func (l *loader) readFlows(d *Due, n int) {
	if d.flowsAsked == 0 {
		l.readUnnamedFlows(d)
	}
	d.flowsAsked, d.partial = n, [fair.Tiers + 1]bool{}
	var inTier [fair.Tiers + 1]int
	var f fair.Flow
	var movedAt time.Time
	var t Tenant
	row := append([]any{&f.Tier, &f.At, &f.Round, &f.Used, &movedAt}, tenantFields(&t)...)
	l.queryEach(tiers, l.selectNamedFlows(), []any{d.queue, n + 1}, func(scan dialect.Scanner) error {
		scan(row...)
		key, now := flowKey{t.Name, d.queue, f.Tier}, l.now()
		inTier[f.Tier]++
		switch {
		case f.At.After(now):
			d.NextAt, d.clockSetBack = earliest(d.NextAt, f.At), d.clockSetBack || movedAt.After(now.Add(limit.ClockStep))
			return dialect.ErrEnough
		case inTier[f.Tier] > n:
			d.partial[f.Tier] = true
		case d.flows[key] == nil:
			d.add(key, f.Place).stored = true
			if t.Provider != "" && l.set.tenants.rows[t.TenantKey] == nil {
				l.set.tenants.rows[t.TenantKey] = new(t)
			}
		}
		return nil
	})
}

func (l *loader) readUnnamedFlows(d *Due) {
	sql := selectUnnamedFlow + l.conn.LeftJoinByKey("flows", "tenant = '' AND queue = $2 AND tier = $1")
	l.queryEach(tiers, sql, []any{d.queue}, func(scan dialect.Scanner) error {
		var tier int
		var due time.Time
		var place fair.Place
		scan(&tier, &due, &place.At, &place.Round, &place.Used)
		if now := l.now(); due.After(now) {
			d.NextAt = earliest(d.NextAt, due)
		} else if place.At.Before(due) || place.At.After(now) {
			d.add(flowKey{"", d.queue, tier}, fair.Place{At: due})
		} else {
			d.add(flowKey{"", d.queue, tier}, place)
		}
		return nil
	})
}

// loadForClaims takes each queue's claims one step further. It is called until none has anything left to send.
func (l *loader) loadForClaims() {
	for _, d := range l.set.dueInOrder {
		switch wanted := d.want.Leases + d.want.Past + spareFlows; {
		case d.flowsAsked == 0, d.passes == 0 && d.flowsAsked < wanted && d.partial != [fair.Tiers + 1]bool{}:
			l.readFlows(d, wanted)
			continue
		case d.passes == 0:
			l.beginTurns(d)
		}
		if !l.readPreferred(d) && d.passes < mostPasses && !d.full {
			l.readShares(d)
		}
		d.passes++
		l.planLinesOfEnding(d)
		l.loadRuns(d)
	}
	l.loadBodies()
}

var selectNextDue = `SELECT due_at FROM live WHERE queue = $1 AND ` + isClaimable + ` AND due_at > $2 ORDER BY due_at LIMIT 1`

func (l *loader) beginTurns(d *Due) {
	slices.SortFunc(d.inOrder, func(a, b *flow) int { return fair.Compare(&a.Flow, &b.Flow) })
	for _, f := range d.inOrder {
		f.ask = d.ask(f.Tenant)
		f.Weight = f.ask.Weight
		d.turns.Add(&f.Flow)
	}
	for tier, partial := range d.partial {
		if partial {
			d.turns.Partial(tier)
		}
	}
	if len(d.inOrder) == 0 {
		return
	}
	l.query(selectNextDue, []any{d.queue, l.Now}, func(scan dialect.Scanner) error {
		var next time.Time
		scan(&next)
		d.NextAt = earliest(d.NextAt, next)
		return nil
	})
}

// share is a number of rows from each of some flows of a tier.
type share struct{ tier, rows int }

// readShares reads what each flow would get of the leases, as far as it is known how much they have.
func (l *loader) readShares(d *Due) {
	shares := d.turns.Shares(d.want.Leases, func(turn *fair.Flow) int {
		f := d.flows[d.keyOf(turn)]
		if f.asked > 0 && (f.read < f.asked || !f.unread()) {
			return f.read
		}
		return f.ask.Most
	})
	alike := map[share][]string{}
	for _, f := range d.inOrder {
		if n := shares[&f.Flow]; n > f.asked {
			f.asked, f.complete = n, false
			alike[share{f.Tier, n}] = append(alike[share{f.Tier, n}], f.Tenant)
		}
	}
	for _, s := range slices.SortedFunc(maps.Keys(alike), func(a, b share) int { return cmp.Or(a.tier-b.tier, a.rows-b.rows) }) {
		l.readDue(d, s, alike[s])
	}
}

var (
	isDueInFlow  = `WHERE ` + inFlow("$1", "$3") + ` AND due_at <= $4`
	longestDue   = isDueInFlow + ` ORDER BY due_at, d.id LIMIT $5`
	countDueWork = `SELECT $1, count(*) FROM (SELECT 1 FROM live d ` + isDueInFlow + ` LIMIT $5) AS due`
)

// readDue reads rows from the front of flows, and counts whether there are more.
func (l *loader) readDue(d *Due, s share, tenants []string) {
	flowOf := func(tenant string) *flow { return d.flows[flowKey{tenant, d.queue, s.tier}] }
	var plain []string
	for _, tenant := range tenants {
		if f := flowOf(tenant); f.ask.Prefer != nil {
			l.readNear(d, f)
		} else {
			plain = append(plain, tenant)
		}
	}
	if len(plain) > 0 {
		l.queryEach(plain, l.selectWork(longestDue+l.conn.Locking(dialect.SkipLocked)), []any{d.queue, s.tier, l.Now, s.rows}, l.eachDueWork(d))
	}
	l.queryEach(tenants, countDueWork, []any{d.queue, s.tier, l.Now, s.rows + 1}, func(scan dialect.Scanner) error {
		var tenant string
		var due int
		scan(&tenant, &due)
		if f := flowOf(tenant); f != nil { // rows that another writer holds are no reason to keep new work waiting
			f.due, f.complete = due, f.ask.Prefer == nil && !d.full && (f.read < f.asked || due <= f.read)
		}
		return nil
	})
}

func (l *loader) readNear(d *Due, f *flow) {
	order := ` ORDER BY due_at, id`
	if f.ask.Newest {
		order = ` ORDER BY due_at DESC, id DESC`
	}
	l.query(live.selectWith(isDueInFlow+order+` LIMIT $5`), []any{f.Tenant, d.queue, f.Tier, l.Now, max(pace.Near, f.asked)},
		eachSummary(func(near *Summary) { f.near = append(f.near, (*Delivery)(near)) }))
}

// readPreferred reports whether any flow had near work to choose from.
func (l *loader) readPreferred(d *Due) bool {
	var ids []int64
	for _, f := range d.inOrder {
		slices.SortStableFunc(f.near, func(a, b *Delivery) int { return f.ask.Prefer(&a.Delivery, &b.Delivery) })
		for _, near := range f.near[:min(f.asked, len(f.near))] {
			ids = append(ids, int64(near.ID))
		}
		f.near = nil
	}
	if len(ids) > 0 { // "+ 0" keeps the search on the primary key
		clauses := `WHERE d.id ` + l.conn.OneOf("$1") + ` AND tier + 0 > 0 AND due_at <= $2` + l.conn.Locking(dialect.SkipLocked)
		l.query(l.selectWork(clauses), []any{ids, l.Now}, l.eachDueWork(d))
	}
	return len(ids) > 0
}

// eachDueWork adds rows that are new to their flows, for as long as they fit.
func (l *loader) eachDueWork(d *Due) func(dialect.Scanner) error {
	return l.eachWork(func(w *Work) bool {
		f := d.flows[flowOf(w.Delivery)]
		switch {
		case d.full:
		case f == nil || d.taken[l.set.deliveries[w.ID]]:
		case w.Size > d.want.Bytes:
			d.TooLarge, d.full = w.Size, true
		case !l.set.keep(w):
			d.Crowded, d.full = true, true
		default:
			w.Delivery = l.set.adopt(w.Delivery)
			f.work, f.read, d.taken[w.Delivery], d.want.Bytes = append(f.work, w), f.read+1, true, d.want.Bytes-w.Size
		}
		return !d.full
	})
}

// planLinesOfEnding is for work that a claim will end without an attempt.
func (l *loader) planLinesOfEnding(d *Due) {
	for _, f := range d.inOrder {
		for _, w := range f.work {
			if w.OrderKey != "" && (w.Damage() != "" || !w.Wanted(l.Now)) {
				l.set.planLineOf(w.Delivery)
			}
		}
	}
}
