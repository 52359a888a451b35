package store

import (
	"cmp"
	"maps"
	"strings"
	"time"

	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/store/dialect"
)

const (
	hasDeadline = "deadline IS NOT NULL"
	isPaused    = "state = 'paused'"
)

var selectBusy = queuesIn("live", isClaimable, "due_at") +
	" UNION " + queuesIn("live", hasDeadline, "deadline") +
	" UNION " + queuesIn("finished", isDead, "finished_at") +
	" UNION " + queuesIn("live", isPaused, "id") +
	" UNION SELECT name FROM queues WHERE gone UNION SELECT queue FROM alerts WHERE " + isOfQueue + " ORDER BY 1"

// Busy returns the queues with anything that could be or become an alert, by name. It costs nothing for the others.
func (v *View) Busy() ([]string, error) { return collect(v, selectBusy, nil, dialect.Only[string]) }

// perQueue selects the same columns, in which value is the queue's name, for each of many queues in one statement.
func perQueue[T any](v *View, queues []string, columns []string, more []any, fields func(*T) []any) (map[string]T, error) {
	all := make(map[string]T, len(queues))
	if len(queues) == 0 {
		return all, nil
	}
	sql := "SELECT value, " + strings.Join(columns, ", ") + " FROM (" + v.conn.Listed("$1") + ") AS given"
	return all, v.each(sql, append([]any{queues}, more...), func(scan dialect.Scanner) error {
		var queue string
		var row T
		scan(append([]any{&queue}, fields(&row)...)...)
		all[queue] = row
		return nil
	})
}

// firstOf is a column for perQueue, from the head of an index.
func firstOf(column, table, condition, order string) string {
	return "(SELECT " + column + " FROM " + table + " WHERE queue = value AND " + condition + " ORDER BY " + order + " LIMIT 1)"
}

// Vitals is the head of each of a queue's indexes. A time is zero if there is nothing in that one.
type Vitals struct {
	FirstDeadline    time.Time // of the live deliveries
	FirstDeath       time.Time
	MostAutoRedrives int       // of the dead
	FirstDue         time.Time // of the waiting deliveries which no order key holds back
}

// Vitals returns those of each of the queues.
func (v *View) Vitals(queues []string) (map[string]Vitals, error) {
	return perQueue(v, queues, []string{
		firstOf("due_at", "live", isClaimable, "due_at"),
		firstOf("deadline", "live", hasDeadline, "deadline"),
		firstOf("finished_at", "finished", isDead, "finished_at"),
		"coalesce(" + firstOf("auto_redrives", "finished", isDead+" AND auto_redrives > 0", "auto_redrives DESC") + ", 0)",
	}, nil, func(v *Vitals) []any {
		return []any{&v.FirstDue, &v.FirstDeadline, &v.FirstDeath, &v.MostAutoRedrives}
	})
}

// Backlog is a queue's due work.
type Backlog struct {
	Due        int       // up to limit.Counted
	NextDue    time.Time // when there will be more
	WorkedAtMS int64     // when an attempt last began or ended, as far as the minutes know, or 0
}

// Backlogs returns that of each of the queues.
func (v *View) Backlogs(queues []string) (map[string]Backlog, error) {
	return perQueue(v, queues, []string{
		`(SELECT count(*) FROM (SELECT 1 FROM live WHERE queue = value AND ` + isClaimable + ` AND due_at <= $2 LIMIT $3) AS due)`,
		firstOf("due_at", "live", isClaimable+" AND due_at > $2", "due_at"),
		"coalesce(" + firstOf("worked_at", "minutes", "worked_at > 0", "minute DESC") + ", 0)",
	}, []any{v.Now, limit.Counted}, func(b *Backlog) []any { return []any{&b.Due, &b.NextDue, &b.WorkedAtMS} })
}

// Risk is the deliveries of a queue that are unlikely to meet their deadlines.
type Risk struct {
	Count    int
	First    delivery.ID // to reach its deadline
	Deadline time.Time
}

// Risks looks at the first limit.Counted live deliveries of each queue whose deadlines come by t.
func (v *View) Risks(queues []string, t time.Time) (map[string]Risk, error) {
	const near = hasDeadline + ` AND deadline <= $2`
	const count = `(SELECT count(*) FROM (SELECT risk_at FROM live WHERE queue = value AND ` + near + ` ORDER BY deadline LIMIT $3) AS near WHERE risk_at <= $4)`
	counts, err := perQueue(v, queues, []string{count}, []any{t, limit.Counted, v.Now}, dialect.Only[int])
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(counts, func(_ string, n int) bool { return n == 0 })
	const atRisk = near + ` AND risk_at <= $3`
	risks, err := perQueue(v, sortedKeys(counts), []string{"coalesce(" + firstOf("id", "live", atRisk, "deadline") + ", 0)", firstOf("deadline", "live", atRisk, "deadline")},
		[]any{t, v.Now}, func(r *Risk) []any { return []any{(*int64)(&r.First), &r.Deadline} })
	for queue, r := range risks {
		r.Count = counts[queue]
		risks[queue] = r
	}
	return risks, err
}

// AutoRedriven returns up to limit.Batch dead deliveries of a queue that have had so many automatic redrives, or more.
func (v *View) AutoRedriven(queue string, times int) ([]Summary, error) {
	return v.summaries(selectFrom("finished"+v.conn.Via("finished_auto_redriven", false), deliveryColumns)+
		` WHERE queue = $1 AND `+isDead+` AND auto_redrives > 0 AND auto_redrives >= $2 ORDER BY auto_redrives LIMIT $3`,
		[]any{queue, times, limit.Batch})
}

// HeldTenants is a queue's tenants that are paused or down.
type HeldTenants struct {
	Down int // with work in the queue, and not paused
	// FirstDueOfOthers is Vitals.FirstDue without their work. It goes by the first limit.Counted flows of each tier.
	FirstDueOfOthers time.Time
}

// HeldTenants returns those of a queue.
func (v *View) HeldTenants(queue, provider string) (h HeldTenants, _ error) {
	const held = `SELECT 1 FROM tenants WHERE name = f.tenant AND provider = $3 AND (paused OR health = 'down')`
	others := `SELECT '' AS tenant UNION ALL SELECT * FROM (SELECT tenant FROM flows WHERE queue = $2 AND tier = $1 AND ` + isReady + ` ORDER BY ready_at LIMIT $4) AS first`
	err := v.conn.QueryEach(tiers, `SELECT min((`+firstDue("f.tenant", "$1")+`)) FROM (`+others+`) AS f WHERE NOT EXISTS (`+held+`)`,
		[]any{queue, provider, limit.Counted}, func(scan dialect.Scanner) error {
			var due time.Time
			scan(&due)
			h.FirstDueOfOthers = earliest(h.FirstDueOfOthers, due)
			return nil
		})
	if err != nil {
		return h, err
	}
	const hasWork = `(SELECT id FROM live WHERE tenant = name AND tenant <> '' AND tier IN (` + workingTiers + `) AND queue = $1 LIMIT 1) IS NOT NULL`
	_, err = v.one(`SELECT count(*) FROM tenants WHERE provider = $2 AND `+inTrouble+` AND health = 'down' AND NOT paused AND `+hasWork, []any{queue, provider}, &h.Down)
	return h, err
}

// FirstTurn returns from when a claim on a queue could have had something, as far as its tenants' limits go. It is zero for never.
func (v *View) FirstTurn(queue string) (first time.Time, err error) {
	named := `SELECT ready_at FROM flows WHERE queue = $2 AND tier = $1 AND ` + isReady + ` ORDER BY ready_at LIMIT 1`
	err = v.conn.QueryEach(tiers, `SELECT (`+named+`), (`+firstDue("''", "$1")+`)`, []any{queue}, func(scan dialect.Scanner) error {
		var named, unnamed time.Time
		scan(&named, &unnamed)
		first = earliest(first, earliest(named, unnamed))
		return nil
	})
	err = cmp.Or(err, v.conn.Send())
	return first, err
}
