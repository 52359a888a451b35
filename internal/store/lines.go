package store

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/store/dialect"
)

// lineName is unique, since no queue has a / in its name.
func lineName(queue, orderKey string) string { return queue + "/" + orderKey }

func lineOf(d *Delivery) string { return lineName(d.Queue, d.OrderKey) }

// lines is the part of a working set that has the lines of order keys, by name.
type lines struct {
	loaded  map[string]*delivery.Line
	planned map[string]bool    // to be loaded, or loaded again
	leavers map[string][]int64 // those that may leave each
}

func newLines() lines {
	return lines{map[string]*delivery.Line{}, map[string]bool{}, map[string][]int64{}}
}

func (s *WorkingSet) planLine(name string) { s.lines.planned[name] = true }

// planLineOf is for a delivery that may join or leave its line.
func (s *WorkingSet) planLineOf(d *Delivery) {
	if d.OrderKey == "" {
		return
	}
	name := lineOf(d)
	if !d.stored.inLine {
		s.planLine(name)
	} else if !slices.Contains(s.lines.leavers[name], int64(d.ID)) {
		s.planLine(name)
		s.lines.leavers[name] = append(s.lines.leavers[name], int64(d.ID))
	}
}

// firstStayers is a query for the first delivery of each of the lines $1 that is not among $2.
func (v *View) firstStayers() string {
	return `SELECT (SELECT delivery_id FROM lines WHERE line = given.value AND NOT delivery_id ` + v.conn.OneOf("$2") +
		` ORDER BY position LIMIT 1) FROM (` + v.conn.Listed("$1") + `) AS given`
}

// lockLines locks and loads the lines that are planned, and locks further keys along with them.
func (l *loader) lockLines(more []string) {
	l.lockKeys(l.conn.LockMany, slices.Concat(sortedKeys(l.set.lines.planned), more, l.late.lines))
	l.loadLines()
}

// lockLateLines is for those that only the loaded rows have named.
func (l *loader) lockLateLines() {
	names := sortedKeys(l.set.lines.planned)
	l.late.lines = append(l.late.lines, names...)
	l.lockKeys(l.conn.TryLockMany, names)
	l.loadLines()
}

func (l *loader) lockKeys(lock func([]string) error, names []string) {
	if len(names) > 0 {
		l.holdsNames = l.shared
		l.do(func() error { return lock(names) })
	}
}

func (l *loader) loadLines() {
	names := sortedKeys(l.set.lines.planned)
	clear(l.set.lines.planned)
	var left []string
	leavers := []int64{}
	for _, name := range names {
		l.set.lines.loaded[name] = &delivery.Line{}
		if ids := l.set.lines.leavers[name]; len(ids) > 0 {
			left, leavers = append(left, name), append(leavers, ids...)
		}
	}
	if len(names) > 0 {
		l.readLines(names, leavers)
	}
	if len(left) > 0 {
		l.readNextHeads(left, leavers)
	}
}

func (l *loader) readLines(names []string, leavers []int64) {
	const members = `SELECT line, delivery_id, position FROM lines WHERE delivery_id `
	sql := members + l.conn.AmongRows(l.firstStayers()) + ` UNION ALL ` + members + l.conn.OneOf("$2") + ` ORDER BY position`
	l.query(sql, []any{names, leavers}, func(scan dialect.Scanner) error {
		var name string
		var id delivery.ID
		scan(&name, (*int64)(&id), new(int64))
		if line := l.set.lines.loaded[name]; line != nil {
			*line = append(*line, id)
		}
		return nil
	})
}

// readNextHeads does not wait for one that another writer holds, since that writer may be waiting for the line.
func (l *loader) readNextHeads(names []string, leavers []int64) {
	for _, table := range deliveryTables {
		clauses := `WHERE id ` + l.conn.AmongRows(l.firstStayers()) + l.conn.Locking(dialect.SkipLocked)
		l.query(table.selectWith(clauses), []any{names, leavers}, newDeliveryReader().each(func(d *Delivery) { l.set.adopt(d) }))
	}
}

// moveInLine has a delivery that is being saved join or leave its line. It returns the new head, if there is one.
func (s *WorkingSet) moveInLine(d *Delivery) (head *Delivery) {
	if d.InLine() == d.saved.inLine {
		return nil
	}
	line := s.lines.loaded[lineOf(d)]
	if line == nil {
		s.failure = fmt.Errorf("the line of %s was not planned", d.ID)
	} else if d.InLine() {
		line.Join(&d.Delivery)
	} else if id, changed := line.Leave(&d.Delivery); changed {
		head = s.deliveries[id]
		if head == nil {
			s.failure, s.late.heads = dialect.ErrConflict, append(s.late.heads, id)
		}
	}
	return head
}

var intoLines = dialect.Into("lines", "line, delivery_id")

func (tx *Tx) writeLines(s *WorkingSet) error {
	var joining [][]any
	var leaving []int64
	for _, d := range s.dirty {
		if d.InLine() && !d.stored.inLine {
			joining = append(joining, []any{lineOf(d), int64(d.ID)})
		} else if !d.InLine() && d.stored.inLine {
			leaving = append(leaving, int64(d.ID))
		}
	}
	return cmp.Or(tx.deleteAll("lines", "delivery_id", leaving), tx.insert(intoLines, joining...))
}

// HeadOf returns the delivery that a blocked one is behind.
func (v *View) HeadOf(d *Delivery) (*Delivery, error) {
	var head delivery.ID
	if _, err := v.one(`SELECT delivery_id FROM lines WHERE line = $1 ORDER BY position LIMIT 1`, []any{lineOf(d)}, (*int64)(&head)); err != nil {
		return nil, err
	}
	found, err := v.Deliveries(head)
	return found[head], err
}

// Held is the deliveries of a queue that wait behind one which only a person can get moving.
type Held struct {
	Count    int // up to limit.Counted
	FirstDue time.Time
	Head     delivery.ID // one that holds some up
}

// HeldInLines goes by the first limit.Counted of the queue's paused deliveries, and as many of its dead if those may hold their lines.
func (v *View) HeldInLines(queue string, deadHold bool) (h Held, _ error) {
	stopped := `SELECT id FROM (SELECT id FROM live` + v.conn.Via("live_paused", false) + ` WHERE queue = $1 AND ` + isPaused + ` LIMIT $2) AS paused`
	if deadHold {
		stopped += ` UNION ALL SELECT id FROM (SELECT id FROM finished` + v.conn.Via("finished_dead", false) + ` WHERE queue = $1 AND ` + isDead + ` LIMIT $2) AS dead`
	}
	heads := `SELECT line, position, delivery_id AS head FROM lines h WHERE delivery_id ` + v.conn.AmongRows(stopped) +
		` AND NOT EXISTS (SELECT 1 FROM lines WHERE line = h.line AND position < h.position)`
	behind := `SELECT head, due_at FROM (` + heads + `) AS h` + v.conn.JoinByKey("lines", "lines.line = h.line AND lines.position > h.position") +
		v.conn.JoinByKey("live", "live.id = lines.delivery_id") + ` WHERE NOT ` + isPaused + ` LIMIT $2`
	_, err := v.one(`SELECT count(*), min(due_at), coalesce(min(head), 0) FROM (`+behind+`) AS behind`, []any{queue, limit.Counted}, &h.Count, &h.FirstDue, (*int64)(&h.Head))
	return h, err
}
