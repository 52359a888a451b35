package store

import (
	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/store/dialect"
)

// A run is the head of a line and those right behind it, which one consumer takes together. Loading them takes two
// round trips: one lists the lines, and one reads the rows. No line is locked, since a head that is locked cannot leave it.

// runs is the part of a Due that loads them.
type runs struct {
	behind    map[*Work][]delivery.ID // by head
	unread    []*Work                 // the heads whose lines have been listed
	followers map[delivery.ID]*Work
	inAllRuns int
}

func (l *loader) loadRuns(d *Due) {
	if d.want.Run < 2 {
		return
	} else if d.behind == nil {
		d.behind, d.followers = map[*Work][]delivery.ID{}, map[delivery.ID]*Work{}
	}
	l.readRuns(d)
	l.listRuns(d)
}

func (l *loader) listRuns(d *Due) {
	heads := map[string]*Work{}
	for _, f := range d.inOrder {
		for _, w := range f.work {
			if _, listed := d.behind[w]; !listed && w.OrderKey != "" {
				heads[lineOf(w.Delivery)], d.behind[w], d.unread = w, nil, append(d.unread, w)
			}
		}
	}
	if len(heads) == 0 {
		return
	}
	const sql = `SELECT line, delivery_id FROM lines WHERE line = $1 ORDER BY position LIMIT $2 OFFSET 1`
	l.queryEach(sortedKeys(heads), sql, []any{d.want.Run - 1}, func(scan dialect.Scanner) error {
		var line string
		var id delivery.ID
		scan(&line, (*int64)(&id))
		d.behind[heads[line]] = append(d.behind[heads[line]], id)
		return nil
	})
}

// readRuns reads those of the first heads, until they would fill the claims. A row that another writer holds ends its run.
func (l *loader) readRuns(d *Due) {
	var ids []int64
	for _, head := range d.unread {
		if d.inAllRuns < d.want.Leases {
			ids = append(ids, numbers(d.behind[head])...)
			d.inAllRuns += 1 + len(d.behind[head])
		}
	}
	d.unread = nil
	if len(ids) == 0 {
		return
	}
	clauses := `WHERE d.id ` + l.conn.OneOf("$1") + ` ORDER BY d.id` + l.conn.Locking(dialect.SkipLocked)
	l.query(l.selectWork(clauses), []any{ids}, l.eachWork(func(w *Work) bool {
		if w.Size > d.want.Bytes || !l.set.keep(w) {
			return false
		}
		w.Delivery, d.want.Bytes = l.set.adopt(w.Delivery), d.want.Bytes-w.Size
		d.followers[w.ID] = w
		return true
	}))
}

// Behind returns the work that has been loaded from behind a head, in its order and without a gap.
func (d *Due) Behind(head *Work) (run []*Work) {
	for _, id := range d.behind[head] {
		w := d.followers[id]
		if w == nil {
			break
		}
		run = append(run, w)
	}
	return run
}
