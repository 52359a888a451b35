package store

import (
	"slices"
	"time"

	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/rules/topic"
	"github.com/reknock/reknock/internal/store/dialect"
)

var (
	// One that dies again moves to the front, where a reader has been already.
	deadNewestFirst = byDeath("DESC", "<")
	deadOldestFirst = byDeath("ASC", ">")
)

func byDeath(direction, beyond string) order[Summary] {
	return order[Summary]{
		list:  "dead",
		by:    "finished_at " + direction + ", id " + direction,
		after: func(w *where, c cursor) { w.and("(finished_at, id) "+beyond+" (?, ?)", time.UnixMilli(c.Time), c.ID) },
		key:   func(s *Summary) cursor { return cursor{Time: s.FinishedAt.UnixMilli(), ID: int64(s.ID)} },
	}
}

// FindDead returns a page of the dead deliveries that match, the latest to die first unless that is turned round.
func (v *View) FindDead(f Filter, p Page, oldestFirst bool) (Listing[Summary], error) {
	if oldestFirst {
		return v.dead(deadOldestFirst, f, p)
	}
	return v.dead(deadNewestFirst, f, p)
}

// EachDead shows fn the dead deliveries that match, longest dead first, while it asks for more.
func (v *View) EachDead(f Filter, fn func(*Summary) (more bool)) error {
	for p := (Page{Limit: limit.Batch}); ; {
		found, err := v.dead(deadOldestFirst, f, p)
		if err != nil {
			return err
		}
		for i := range found.Rows {
			if !fn(&found.Rows[i]) {
				return nil
			}
		}
		p.Cursor = found.Next
		if p.Cursor == "" {
			return nil
		}
	}
}

// dead reads on until it has a page of those that a pattern matches, since SQL cannot tell which do.
func (v *View) dead(o order[Summary], f Filter, p Page) (Listing[Summary], error) {
	if topic.IsLiteral(f.Topic) {
		return v.deadPage(o, f, p)
	}
	var rows []Summary
	for next := (Page{Limit: limit.Batch, Cursor: p.Cursor}); ; {
		found, err := v.deadPage(o, f, next)
		if err != nil {
			return found, err
		}
		topics, err := v.topics(dialect.Mapped(found.Rows, func(s Summary) int64 { return s.eventRow }))
		rows = append(rows, slices.DeleteFunc(found.Rows, func(s Summary) bool { return !f.matches(topics[s.eventRow]) })...)
		if err != nil || found.Next == "" || len(rows) > p.size() {
			return o.cut(rows, p, err)
		}
		next.Cursor = found.Next
	}
}

func (f Filter) matches(of string) bool { return of != "" && topic.Covers(f.Topic, of) }

func (v *View) deadPage(o order[Summary], f Filter, p Page) (Listing[Summary], error) {
	f.State = delivery.Dead
	w, err := v.where(f)
	if err != nil {
		return Listing[Summary]{}, err
	}
	index := "finished_dead_anywhere"
	if len(f.Queues) == 1 {
		index = "finished_dead"
	}
	return o.pageBy(p, w, selectFrom(v.searching(finished, f, index), deliveryColumns), v.summaries)
}

const topicOfRow = "(SELECT topic FROM events WHERE seq = event_row)"

// deadToGroup returns the table and the conditions for a statement that reads all of the dead that match.
// A pattern is held against the topics which those have.
func (v *View) deadToGroup(f Filter) (table string, w where, err error) {
	f.State = delivery.Dead
	table = v.searching(finished, f, "finished_dead_groups")
	if w, err = v.where(f); topic.IsLiteral(f.Topic) || err != nil {
		return table, w, err
	}
	found, err := collect(v, `SELECT DISTINCT `+topicOfRow+` FROM `+table+w.String(), w.args, dialect.Only[string])
	w.andAmong(v, topicOfRow, append([]string{}, slices.DeleteFunc(found, func(t string) bool { return !f.matches(t) })...))
	return table, w, err
}
