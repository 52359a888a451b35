package store

import (
	"cmp"
	"slices"
	"time"

	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/store/dialect"
)

// hasEnded picks the rows of finished that retention may take.
const hasEnded = "state <> 'dead'"

// Ended is a delivery that is neither live nor dead.
type Ended struct {
	Queue      string
	FinishedAt time.Time
	Size       int // of its event's payload, its result, and the details of its attempts

	id, eventRow int64
	state        delivery.State
}

var selectFirstEnded = `SELECT name, (SELECT finished_at FROM finished WHERE queue = name AND ` + hasEnded +
	` ORDER BY finished_at LIMIT 1) FROM (` + queuesIn("finished", hasEnded, "finished_at") + `) AS kept`

// selectEndedBy locks the events too, or two writers that each remove one of the last two siblings
// would both see the other's, and leave the event. The size is -1 where another writer holds that.
func (v *View) selectEndedBy() string {
	const details = `CASE WHEN attempts < 2 THEN 0 ELSE
		(SELECT coalesce(sum(octet_length(t.error) + octet_length(reply)), 0) FROM details t WHERE delivery_id = d.id) END`
	const result = `coalesce((SELECT octet_length(r.payload) FROM results r WHERE delivery_id = d.id), 0)`
	lock := v.conn.Locking(dialect.SkipLocked)
	return `SELECT queue, finished_at, coalesce((SELECT octet_length(payload) FROM events d WHERE seq = event_row` + lock + `) + ` + details + ` + ` + result + `, -1), id, event_row, state
		FROM finished d WHERE queue = $1 AND ` + hasEnded + ` AND finished_at <= $2 ORDER BY finished_at LIMIT $3` + lock
}

// FirstEnded returns the Queue and FinishedAt of the first to end in each queue, deleted ones included.
func (v *View) FirstEnded() ([]Ended, error) {
	return collect(v, selectFirstEnded, nil, func(e *Ended) []any { return []any{&e.Queue, &e.FinishedAt} })
}

// EndedBy returns the first n of a queue to have ended by t. It passes over those that another writer holds.
func (tx *Tx) EndedBy(queue string, t time.Time, n int) ([]Ended, error) {
	found, err := collect(&tx.View, tx.selectEndedBy(), []any{queue, t, n}, func(e *Ended) []any {
		return []any{&e.Queue, &e.FinishedAt, &e.Size, &e.id, &e.eventRow, (*string)(&e.state)}
	})
	return slices.DeleteFunc(found, func(e Ended) bool { return e.Size < 0 }), err
}

// Remove deletes deliveries that EndedBy has returned, and each event that is then left with none.
func (tx *Tx) Remove(ended []Ended) error {
	if len(ended) == 0 {
		return nil
	}
	ids := dialect.Mapped(ended, func(e Ended) int64 { return e.id })
	if err := cmp.Or(tx.deleteAll(finished.name, "id", ids), tx.deleteAttachments(ids), tx.removeUses(ids)); err != nil {
		return err
	}
	if tx.news.Commit.Removed == nil {
		tx.news.Commit.Removed = map[string]int{}
	}
	for _, e := range ended {
		tx.counts.queues.move(e.Queue, string(e.state), "")
		tx.news.Commit.Removed[e.Queue]++
	}
	return tx.removeUnused(dialect.Mapped(ended, func(e Ended) int64 { return e.eventRow }))
}

func (tx *Tx) removeUnused(events []int64) error {
	sibling := func(table string) string {
		return `(SELECT id FROM ` + table + ` WHERE id BETWEEN seq AND last_id AND event_row = seq LIMIT 1)`
	}
	return tx.exec(`DELETE FROM events WHERE seq `+tx.conn.OneOf("$1")+` AND (last_id = seq OR coalesce(`+sibling(live.name)+`, `+sibling(finished.name)+`) IS NULL)`, events)
}

// Prune deletes up to n records that date from before t. It begins at a position, which is 0 at
// first, and returns that of the next call, or 0 once it is done.
type Prune func(tx *Tx, t time.Time, n int, from int64) (next int64, err error)

// pruneBy deletes the rows of a table whose keys a query returns.
func (tx *Tx) pruneBy(table, key, sql string, t any, n int) (next int64, err error) {
	keys, err := collect(&tx.View, sql, []any{t, n}, dialect.Only[int64])
	if len(keys) == 0 || err != nil {
		return 0, err
	}
	if len(keys) == n {
		next = keys[n-1]
	}
	return next, tx.deleteAll(table, key, keys)
}

func (tx *Tx) deleteAll(table, key string, keys []int64) error {
	if len(keys) == 0 {
		return nil
	}
	return tx.exec(`DELETE FROM `+table+` WHERE `+key+` `+tx.conn.OneOf("$1"), keys)
}

// PruneUnrouted is the Prune of events that no queue subscribed to.
func PruneUnrouted(tx *Tx, t time.Time, n int, _ int64) (int64, error) {
	const old = `SELECT seq FROM events d WHERE fan_out = '[]' AND published_at < $1 ORDER BY published_at LIMIT $2`
	return tx.pruneBy("events", "seq", old+tx.conn.Locking(dialect.SkipLocked), t, n)
}

// PruneRedrives is the Prune of redrives that have nothing left to release, and nothing under way.
func PruneRedrives(tx *Tx, t time.Time, n int, from int64) (next int64, err error) {
	old, err := collect(&tx.View, selectRedrives+` d WHERE seq > $1 AND started_at < $2 AND look_at IS NULL ORDER BY seq LIMIT $3`+
		tx.conn.Locking(dialect.SkipLocked), []any{from, t, n}, redriveFields)
	if len(old) == 0 || err != nil {
		return 0, err
	} else if len(old) == n {
		next = old[n-1].Seq
	}
	tallies, err := tx.Tallies(old...)
	over := []int64{}
	for i, r := range old {
		if tallies[i].Ended >= r.Released {
			over = append(over, r.Seq)
		}
	}
	return next, cmp.Or(err, tx.deleteAll("redrives", "seq", over), tx.deleteAll("redrive_counts", "redrive_seq", over))
}

// PruneAudit is the Prune of audit entries. It spares those whose delivery is still there.
func PruneAudit(tx *Tx, t time.Time, n int, from int64) (next int64, err error) {
	var old []int64
	err = tx.each(`SELECT seq, at FROM audit WHERE seq > $1 ORDER BY seq LIMIT $2`, []any{from, n}, func(scan dialect.Scanner) error {
		var e AuditEntry
		if scan(&e.seq, &e.At); !e.At.Before(t) {
			return dialect.ErrEnough
		}
		old = append(old, e.seq)
		return nil
	})
	if len(old) == 0 || err != nil {
		return 0, err
	}
	if len(old) == n {
		next = old[n-1]
	}
	return next, tx.exec(`DELETE FROM audit WHERE seq `+tx.conn.OneOf("$1")+`
		AND coalesce((SELECT id FROM live WHERE id = delivery_id), (SELECT id FROM finished WHERE id = delivery_id)) IS NULL`, old)
}
