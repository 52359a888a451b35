package store

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/store/dialect"
)

// errorsPerGroup is how many of its commonest errors a group names.
const errorsPerGroup = 5

// Group sums up the dead deliveries of one class.
type Group struct {
	Class            string
	Count, MaybeSent int
	Oldest, Newest   time.Time // of their deaths
	Errors           []ErrorCount
}

// ErrorCount is the errors of a group that fold to one text.
type ErrorCount struct {
	Group   ErrorGroupID
	Count   int
	Example delivery.ID
	Text    string // of the example, as it was given
}

var groupsByClass = order[Group]{
	list:  "groups",
	after: func(w *where, c cursor) { w.and("class > ?", c.Name) },
	key:   func(g *Group) cursor { return cursor{Name: g.Class} },
}

// DeadGroups returns a page of the groups of the dead deliveries that match, by class.
func (v *View) DeadGroups(f Filter, p Page) (Listing[Group], error) {
	table, w, err := v.deadToGroup(f)
	if err := cmp.Or(err, groupsByClass.resume(&w, p)); err != nil {
		return Listing[Group]{}, err
	}
	var groups []Group
	err = v.each(`SELECT class, count(*), count(*) FILTER (WHERE maybe_sent), min(finished_at), max(finished_at), max(id), error_digest FROM `+
		table+w.String()+` GROUP BY class, error_digest ORDER BY class, error_digest`, w.args, func(scan dialect.Scanner) error {
		var part Group
		var example ErrorCount
		scan(&part.Class, &part.Count, &part.MaybeSent, &part.Oldest, &part.Newest, (*int64)(&example.Example), (*int64)(&example.Group))
		if len(groups) == 0 || groups[len(groups)-1].Class != part.Class {
			groups = append(groups, Group{Class: part.Class, Oldest: part.Oldest})
			if len(groups) > p.size() {
				return dialect.ErrEnough
			}
		}
		groups[len(groups)-1].add(part, example)
		return nil
	})
	if err == nil {
		err = v.addErrorTexts(groups)
	}
	return groupsByClass.cut(groups, p, err)
}

// add takes in the deliveries that have one error.
func (g *Group) add(part Group, example ErrorCount) {
	g.Count, g.MaybeSent = g.Count+part.Count, g.MaybeSent+part.MaybeSent
	if part.Oldest.Before(g.Oldest) {
		g.Oldest = part.Oldest
	}
	if part.Newest.After(g.Newest) {
		g.Newest = part.Newest
	}
	example.Count = part.Count
	g.Errors = append(g.Errors, example)
	slices.SortStableFunc(g.Errors, func(a, b ErrorCount) int { return b.Count - a.Count })
	g.Errors = g.Errors[:min(len(g.Errors), errorsPerGroup)]
}

func (v *View) addErrorTexts(groups []Group) error {
	byExample := map[int64]*ErrorCount{}
	for _, g := range groups {
		for i := range g.Errors {
			byExample[int64(g.Errors[i].Example)] = &g.Errors[i]
		}
	}
	return v.each(`SELECT id, error FROM finished WHERE id `+v.conn.OneOf("$1"), []any{slices.Collect(maps.Keys(byExample))}, func(scan dialect.Scanner) error {
		var id int64
		var text string
		if scan(&id, &text); byExample[id] != nil {
			byExample[id].Text = text
		}
		return nil
	})
}
