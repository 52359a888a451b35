package store

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/rules/fair"
	"github.com/reknock/reknock/internal/store/dialect"
)

// The table flows is an index of the tenants that have waiting work, in the order of their turns. A row may be early, which costs a claim
// one look, and must never be late or missing. On PostgreSQL that holds without a lock being kept while a group decides: whoever adds work or
// puts a flow off first locks its row, at the end of the write, and only then looks whether any work is left.

// The column tier is that of package fair while a claim can take the delivery, and otherwise one of these.
const (
	leasedTier  = -1
	restingTier = 0
)

func tierOf(d *delivery.Delivery) int64 {
	switch {
	case d.State == delivery.Leased:
		return leasedTier
	case !d.Claimable():
		return restingTier
	}
	return int64(fair.TierOf(d.Priority, d.Yields))
}

var tiers = []int64{1, 2, 3, 4, 5, fair.Tiers}

// workingTiers is those and leasedTier, for a statement that must reach each by the index.
const workingTiers = "-1, 1, 2, 3, 4, 5, 6"

// A statement reaches a partial index only by repeating its condition word for word. Those of live_due and live_by_flow
// differ more than they need to, so that no planner can take one for the other.
const (
	isClaimable   = "tier > 0 AND state <> 'leased'"
	isUnclaimable = "tier < 1"
)

// inFlow is the condition for the waiting work of a flow, whose queue is $2.
func inFlow(tenant, tier string) string {
	return "d.tenant = " + tenant + " AND d.queue = $2 AND d.tier = " + tier + " AND lease_until IS NULL"
}

// firstDue is a query for when the first of a flow's work is.
func firstDue(tenant, tier string) string {
	return "SELECT due_at FROM live d WHERE " + inFlow(tenant, tier) + " ORDER BY due_at LIMIT 1"
}

type flowKey struct {
	tenant, queue string
	tier          int
}

func flowOf(d *Delivery) flowKey {
	return flowKey{d.Tenant, d.Queue, fair.TierOf(d.Priority, d.Yields)}
}

// flowRow is a change to a flow. With only readyAt it tells of new work, and may bring the flow forward. Otherwise it replaces the row.
type flowRow struct {
	readyAt     time.Time
	round, used int
	held        bool
	drained     bool // a claim has found no more that is due
}

const flowColumns = "tenant, queue, tier, ready_at, round, used, held, moved_at"

var intoFlows = dialect.Into("flows", flowColumns).RacingOn("tenant, queue, tier").OnConflict("tenant, queue, tier",
	replacing("ready_at, round, used, held, moved_at")+
		" WHERE excluded.round > 0 OR excluded.used > 0 OR excluded.held OR NOT flows.held AND excluded.ready_at < flows.ready_at")

const rebuildFlows = `INSERT INTO flows (tenant, queue, tier, ready_at, round, used, held) SELECT tenant, queue, tier, min(due_at), 0, 0, false
	FROM live WHERE tenant <> '' AND tier > 0 GROUP BY tenant, tier, queue`

func (s *WorkingSet) moveFlow(key flowKey, to flowRow) {
	s.changes++
	s.flows[key] = to
}

// noteArrival is for a delivery that is about to be written. A flow that gets work joins at the back, however long that has been due.
func (s *WorkingSet) noteArrival(d *Delivery) {
	if d.Tenant == "" || !d.Claimable() {
		return
	}
	key, at := flowOf(d), latest(d.DueAt, s.Now)
	if row, known := s.flows[key]; !known || row == (flowRow{readyAt: row.readyAt}) && at.Before(row.readyAt) {
		s.flows[key] = flowRow{readyAt: at}
	}
}

// AdvanceNewest gives the next turn in a delivery's tier to the tenant that has joined it last, of those that are not failing.
// One that is at the back because it has just had a turn has not joined, and its call may be hanging still.
func (s *WorkingSet) AdvanceNewest(d *delivery.Delivery) {
	s.advancing = append(s.advancing, flowKey{queue: d.Queue, tier: fair.TierOf(d.Priority, d.Yields)})
}

// advanceNewest looks at no more than a batch of flows, since all may be failing.
func (tx *Tx) advanceNewest(s *WorkingSet, key flowKey) error {
	const waiting, newestFirst = ` FROM flows WHERE queue = $2 AND tier = $1 AND ` + isReady, ` ORDER BY ready_at DESC, round DESC, tenant DESC`
	return tx.each(`SELECT tenant, coalesce(tenants.pacer, ''), (SELECT ready_at`+waiting+` ORDER BY ready_at LIMIT 1)
		FROM (SELECT tenant, ready_at, round, used, held`+waiting+` AND ready_at <= $3`+newestFirst+` LIMIT $4) AS newest`+
		tx.conn.LeftJoinByKey("tenants", isTenantOfFlow)+` WHERE round = 0 AND used = 0 AND NOT held`+newestFirst,
		[]any{key.tier, key.queue, s.Now, limit.Batch}, func(scan dialect.Scanner) error {
			var paced Paced
			var front time.Time
			scan(&key.tenant, &paced.pacer, &front)
			pacer, err := paced.Pacer()
			if _, moved := s.flows[key]; moved || err != nil || pacer.Failing() {
				return nil
			}
			s.flows[key] = flowRow{readyAt: front.Add(-time.Millisecond)}
			return dialect.ErrEnough
		})
}

// isTenantOfFlow joins a flow of the queue $2 to its tenant.
const isTenantOfFlow = "tenants.name = tenant AND tenants.provider = (SELECT provider FROM queues WHERE name = $2)"

// writeFlows follows the deliveries.
func (tx *Tx) writeFlows(s *WorkingSet) error {
	for _, d := range s.dueInOrder {
		d.noteMoves()
	}
	for _, tier := range s.advancing {
		if err := tx.advanceNewest(s, tier); err != nil {
			return err
		}
	}
	for _, d := range s.dirty {
		s.noteArrival(d)
	}
	rows, drained := make([][]any, 0, len(s.flows)), map[flowKey][]string{}
	for _, key := range slices.SortedFunc(maps.Keys(s.flows), compareFlows) {
		row := s.flows[key]
		rows = append(rows, []any{key.tenant, key.queue, key.tier, row.readyAt, row.round, row.used, row.held, s.Now})
		if tier := (flowKey{queue: key.queue, tier: key.tier}); row.drained {
			drained[tier] = append(drained[tier], key.tenant)
		}
	}
	err := tx.insert(intoFlows, rows...)
	for _, tier := range slices.SortedFunc(maps.Keys(drained), compareFlows) {
		err = cmp.Or(err, tx.retireFlows(tier, drained[tier]))
	}
	return cmp.Or(err, tx.followClock(s))
}

func compareFlows(a, b flowKey) int {
	return cmp.Or(cmp.Compare(a.tenant, b.tenant), cmp.Compare(a.queue, b.queue), cmp.Compare(a.tier, b.tier))
}

// retireFlows deletes those that have no work left, and puts the others off until theirs is due.
func (tx *Tx) retireFlows(tier flowKey, tenants []string) error {
	these := ` WHERE tenant ` + tx.conn.OneOf("$1") + ` AND queue = $2 AND tier = $3 AND `
	first := `(` + firstDue("flows.tenant", "$3") + `)`
	return cmp.Or(
		tx.exec(`DELETE FROM flows`+these+first+` IS NULL`, tenants, tier.queue, tier.tier),
		tx.exec(`UPDATE flows SET ready_at = `+first+`, round = 0, used = 0, held = false`+these+`(NOT held OR ready_at <= $4) AND `+first+` > $4`, tenants, tier.queue, tier.tier, tx.Now))
}

// followClock brings forward the flows that were moved before the clock was set back. They would otherwise wait until it has caught up.
func (tx *Tx) followClock(s *WorkingSet) (err error) {
	for _, d := range s.dueInOrder {
		if d.clockSetBack {
			tx.news.addDue(d.queue, 0)
			err = cmp.Or(err, tx.exec(`UPDATE flows SET ready_at = $1, moved_at = $1, held = false WHERE queue = $2 AND `+isReady+` AND moved_at > $1`, tx.Now, d.queue))
		}
	}
	return err
}

const isReady = "tenant <> '' AND ready_at IS NOT NULL"

// releaseFlows has the held flows that meet a condition looked at again. Its arguments begin at $2.
func (tx *Tx) releaseFlows(condition string, args ...any) error {
	tx.changes++
	return tx.each(`UPDATE flows SET ready_at = $1, moved_at = $1, held = false WHERE held AND `+condition+` RETURNING queue`, append([]any{tx.Now}, args...),
		func(scan dialect.Scanner) error {
			var queue string
			scan(&queue)
			tx.news.addDue(queue, 0)
			return nil
		})
}

func (tx *Tx) deleteFlows(queue string) (err error) {
	for _, condition := range []string{isReady, "held", "tenant = ''"} {
		err = cmp.Or(err, tx.exec(`DELETE FROM flows WHERE queue = $1 AND `+condition, queue))
	}
	return err
}

// Ahead counts, up to most, what a claim would take before d, which is due: the earlier work of its own flow,
// that without a tenant in the tiers above, and a turn of each other tenant that is waiting in its tier or above.
func (v *View) Ahead(d *Delivery, most int) (ahead int, _ error) {
	count := func(from string) string {
		return `(SELECT count(*) FROM (SELECT 1 FROM ` + from + ` LIMIT $4) AS ahead)`
	}
	own, above := inFlow("$3", "$1")+` AND $1 = $5 AND due_at <= $6 AND (due_at < $6 OR id < $7)`, inFlow("''", "$1")+` AND $1 < $5 AND due_at <= $8`
	others := `flows WHERE queue = $2 AND tier = $1 AND ` + isReady + ` AND ready_at <= $8 AND (tenant <> $3 OR $1 < $5)`
	tier := flowOf(d).tier
	err := v.conn.QueryEach(tiers[:tier], `SELECT `+count("live d WHERE "+own)+` + `+count("live d WHERE "+above)+` + `+count(others),
		[]any{d.Queue, d.Tenant, most, tier, d.DueAt, int64(d.ID), v.Now}, func(scan dialect.Scanner) error {
			var n int
			scan(&n)
			ahead += n
			return nil
		})
	err = cmp.Or(err, v.conn.Send())
	return min(ahead, most), err
}
