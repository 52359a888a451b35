package store

import (
	"cmp"
	"slices"
	"time"

	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/store/dialect"
)

func (v *View) deadByVisibility() string { return v.conn.Via("finished_dead_visible", false) }

// VisibleDead returns up to n of the dead of some queues that are visible now, beginning with the queue whose have been so
// for longest, and lists them by id. It passes over those that another writer holds. next is how soon more may be had, or nil.
func (tx *Tx) VisibleDead(queues []string, n int) (dead []*Delivery, next *time.Duration, _ error) {
	fronts, err := tx.firstVisible(queues)
	clauses := tx.deadByVisibility() + ` WHERE queue = $1 AND ` + isDead + ` AND visible_at <= $2 ORDER BY visible_at, id LIMIT $3` + tx.conn.Locking(dialect.SkipLocked)
	for i := 0; i < len(fronts) && !fronts[i].at.After(tx.Now) && len(dead) < n && err == nil; i++ {
		var more []*Delivery
		more, err = tx.load(finished, clauses, fronts[i].queue, tx.Now, n-len(dead))
		dead = append(dead, more...)
	}
	slices.SortFunc(dead, func(a, b *Delivery) int { return cmp.Compare(a.ID, b.ID) })
	if len(fronts) > 0 {
		next = tx.untilFirst(fronts[0].at)
	}
	return dead, next, err
}

// HiddenBy returns the dead of some queues that a viewer's request has hidden. It looks at the limit.Batch of each that stay hidden longest.
func (tx *Tx) HiddenBy(queues []string, viewer, requestID string) (dead []*Delivery, _ error) {
	clauses := tx.deadByVisibility() + ` WHERE queue = $1 AND ` + isDead + ` AND visible_at > $2 ORDER BY visible_at DESC LIMIT $3`
	var ids []delivery.ID
	err := tx.conn.QueryEach(queues, finished.selectWith(clauses), []any{tx.Now, limit.Batch}, eachSummary(func(d *Summary) {
		if d.Viewer == viewer && d.RequestID == requestID {
			ids = append(ids, d.ID)
		}
	}))
	if err := cmp.Or(err, tx.conn.Send()); err != nil {
		return nil, err
	}
	locked, err := tx.Deliveries(ids...)
	for _, id := range sortedKeys(locked) {
		if locked[id].RequestID == requestID {
			dead = append(dead, locked[id])
		}
	}
	return dead, err
}

// front is when the first of a queue's dead is visible.
type front struct {
	queue string
	at    time.Time
}

// firstVisible returns the fronts of those queues that have any dead, the earliest first.
func (v *View) firstVisible(queues []string) (fronts []front, _ error) {
	sql := `SELECT queue, visible_at FROM finished` + v.deadByVisibility() + ` WHERE queue = $1 AND ` + isDead + ` ORDER BY visible_at LIMIT 1`
	err := v.conn.QueryEach(queues, sql, nil, func(scan dialect.Scanner) error {
		var f front
		scan(&f.queue, &f.at)
		fronts = append(fronts, f)
		return nil
	})
	if err == nil {
		err = v.conn.Send()
	}
	slices.SortStableFunc(fronts, func(a, b front) int { return a.at.Compare(b.at) })
	return fronts, err
}

// HiddenDead counts the dead of some queues that are not visible now.
func (v *View) HiddenDead(queues []string) (n int, err error) {
	_, err = v.one(`SELECT count(*) FROM finished`+v.deadByVisibility()+
		` WHERE queue `+v.conn.OneOf("$1")+` AND `+isDead+` AND visible_at > $2`, []any{queues, v.Now}, &n)
	return n, err
}
