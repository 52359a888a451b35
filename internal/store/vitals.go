package store

import (
	"strings"
	"time"

	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/store/dialect"
)

const hasDeadline = "deadline IS NOT NULL"

var selectBusy = queuesIn("live", isWaiting, "yields, due_at") +
	" UNION " + queuesIn("live", hasDeadline, "deadline") +
	" UNION " + queuesIn("finished", isDead, "finished_at") +
	" UNION SELECT name FROM queues WHERE gone UNION SELECT queue FROM alerts ORDER BY 1"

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
	MostAutoRedrives int // of the dead

	due, yieldingDue time.Time
}

// FirstDue is that of the waiting deliveries which no order key holds back.
func (v Vitals) FirstDue() time.Time {
	if v.due.IsZero() || !v.yieldingDue.IsZero() && v.yieldingDue.Before(v.due) {
		return v.yieldingDue
	}
	return v.due
}

// Vitals returns those of each of the queues.
func (v *View) Vitals(queues []string) (map[string]Vitals, error) {
	return perQueue(v, queues, []string{
		firstOf("due_at", "live", isWaiting+" AND yields = $2", "due_at"),
		firstOf("due_at", "live", isWaiting+" AND yields = $3", "due_at"),
		firstOf("deadline", "live", hasDeadline, "deadline"),
		firstOf("finished_at", "finished", isDead, "finished_at"),
		"coalesce(" + firstOf("auto_redrives", "finished", isDead+" AND auto_redrives > 0", "auto_redrives DESC") + ", 0)",
	}, []any{false, true}, func(v *Vitals) []any {
		return []any{&v.due, &v.yieldingDue, &v.FirstDeadline, &v.FirstDeath, &v.MostAutoRedrives}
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
		`(SELECT count(*) FROM (SELECT 1 FROM live WHERE queue = value AND ` + isWaiting + ` AND yields IN ($3, $4) AND due_at <= $2 LIMIT $5) AS due)`,
		firstOf("due_at", "live", isWaiting+" AND yields = $3 AND due_at > $2", "due_at"),
		"coalesce(" + firstOf("worked_at", "minutes", "worked_at > 0", "minute DESC") + ", 0)",
	}, []any{v.Now, false, true, limit.Counted}, func(b *Backlog) []any { return []any{&b.Due, &b.NextDue, &b.WorkedAtMS} })
}

// riskBegins is when a live delivery begins to count as unlikely to meet its deadline. One that
// fails once, and whose retry is taken when it is due, never does. In order, the cases are:
//
//   - waiting for its first attempt or its first retry: a quarter of the way from when it is due
//   - due too late ever to be attempted: a quarter of the way from its publishing
//   - in its first attempt: three quarters of the way; in its first retry: at the deadline
//   - it has failed twice: a quarter of the way from its first attempt
const riskBegins = `CASE
	WHEN state <> 'leased' AND attempts < 2 AND due_at < deadline THEN due_at + (deadline - due_at) / 4
	WHEN attempts = 0 THEN first_seen_at + (deadline - first_seen_at) / 4
	WHEN state = 'leased' AND attempts = 1 THEN deadline - (deadline - first_attempt_at) / 4
	WHEN state = 'leased' AND attempts = 2 THEN deadline
	ELSE first_attempt_at + (deadline - first_attempt_at) / 4 END`

// Risk is the deliveries of a queue that are unlikely to meet their deadlines.
type Risk struct {
	Count    int
	First    delivery.ID // to reach its deadline
	Deadline time.Time
}

// Risks looks at the first limit.Counted live deliveries of each queue whose deadlines come by t.
func (v *View) Risks(queues []string, t time.Time) (map[string]Risk, error) {
	const atRisk = ` FROM (SELECT id, deadline, ` + riskBegins + ` AS begins FROM live
		WHERE queue = value AND ` + hasDeadline + ` AND deadline <= $2 ORDER BY deadline LIMIT $3) AS near WHERE begins <= $4`
	return perQueue(v, queues, []string{
		`(SELECT count(*)` + atRisk + `)`,
		`coalesce((SELECT id` + atRisk + ` ORDER BY deadline LIMIT 1), 0)`,
		`(SELECT deadline` + atRisk + ` ORDER BY deadline LIMIT 1)`,
	}, []any{t, limit.Counted, v.Now}, func(r *Risk) []any { return []any{&r.Count, (*int64)(&r.First), &r.Deadline} })
}

// AutoRedriven returns up to limit.Batch dead deliveries of a queue that have had so many automatic redrives, or more.
func (v *View) AutoRedriven(queue string, times int) ([]Summary, error) {
	return collect(v, selectFrom("finished"+v.conn.Via("finished_auto_redriven", false), summaryColumns)+
		` WHERE queue = $1 AND `+isDead+` AND auto_redrives > 0 AND auto_redrives >= $2 ORDER BY auto_redrives LIMIT $3`,
		[]any{queue, times, limit.Batch}, summaryFields)
}
