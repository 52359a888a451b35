package store

import (
	"time"

	"github.com/reknock/reknock/internal/limit"
)

const hasDeadline = "deadline IS NOT NULL"

var selectBusy = queuesIn("live", isWaiting, "yields, due_at") +
	" UNION " + queuesIn("live", hasDeadline, "deadline") +
	" UNION " + queuesIn("finished", isDead, "finished_at") +
	" UNION SELECT name FROM queues WHERE gone UNION SELECT queue FROM alerts ORDER BY 1"

// Busy returns the queues with anything that could be or become an alert, by name. It costs nothing for the others.
func (v *View) Busy() ([]string, error) { return collect(v, selectBusy, nil, only[string]) }

// Vitals is the head of each of a queue's indexes. A time is zero if there is nothing in that one.
type Vitals struct {
	FirstDue      time.Time // of the waiting deliveries that no order key holds back
	FirstDeadline time.Time // of the live ones
	FirstDeath    time.Time
}

// Vitals returns those of each of the queues.
func (v *View) Vitals(queues []string) (map[string]Vitals, error) {
	first := func(column, table, condition string) string {
		return "(SELECT " + column + " FROM " + table + " WHERE queue = value AND " + condition + " ORDER BY " + column + " LIMIT 1)"
	}
	sql := "SELECT value, " + first("due_at", "live", isWaiting+" AND yields = $2") + ", " + first("due_at", "live", isWaiting+" AND yields = $3") + ", " +
		first("deadline", "live", hasDeadline) + ", " + first("finished_at", "finished", isDead) + " FROM (" + v.conn.listed("$1") + ") AS given"
	all := make(map[string]Vitals, len(queues))
	return all, v.each(sql, []any{queues, false, true}, func(scan scanner) error {
		var queue string
		var found Vitals
		var yielding time.Time
		scan(&queue, &found.FirstDue, &yielding, &found.FirstDeadline, &found.FirstDeath)
		if !yielding.IsZero() && (found.FirstDue.IsZero() || yielding.Before(found.FirstDue)) {
			found.FirstDue = yielding
		}
		all[queue] = found
		return nil
	})
}

// CountDue counts the due deliveries of a queue up to limit.Counted, and returns when the next one comes due, or zero.
func (v *View) CountDue(queue string) (n int, next time.Time, err error) {
	const waiting = ` FROM live WHERE queue = $1 AND ` + isWaiting
	_, err = v.one(`SELECT (SELECT count(*) FROM (SELECT 1`+waiting+` AND yields IN ($3, $4) AND due_at <= $2 LIMIT $5) AS due),
		(SELECT due_at`+waiting+` AND yields = $3 AND due_at > $2 ORDER BY due_at LIMIT 1)`, []any{queue, v.Now, false, true, limit.Counted}, &n, &next)
	return n, next, err
}

// CountAtRisk looks at the first limit.Counted live deliveries of a queue whose deadlines come by t, and counts
// those that have used a quarter of their time. That runs from the first attempt, or else from when they are
// due, or, for those that are due too late, from when they were published.
func (v *View) CountAtRisk(queue string, t time.Time) (n int, err error) {
	_, err = v.one(`SELECT count(*) FROM (
		SELECT deadline, coalesce(first_attempt_at, CASE WHEN due_at < deadline THEN due_at ELSE first_seen_at END) AS began
		FROM live WHERE queue = $1 AND `+hasDeadline+` AND deadline <= $2 ORDER BY deadline LIMIT $3
	) AS near WHERE began + (deadline - began) / 4 <= $4`, []any{queue, t, limit.Counted, v.Now}, &n)
	return n, err
}

// AutoRedriven returns up to limit.Batch dead deliveries of a queue that have had so many automatic redrives, or more.
func (v *View) AutoRedriven(queue string, times int) ([]Summary, error) {
	return collect(v, selectFrom("finished"+v.conn.via("finished_auto_redriven", false), summaryColumns)+
		` WHERE queue = $1 AND `+isDead+` AND auto_redrives > 0 AND auto_redrives >= $2 ORDER BY auto_redrives LIMIT $3`,
		[]any{queue, times, limit.Batch}, summaryFields)
}
