package store

import (
	"fmt"
	"hash/fnv"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/reknock/reknock/internal/base/clean"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/store/dialect"
)

// ErrorGroupID stands for a class and the errors that fold to one text. It is the same in each queue and on each server.
type ErrorGroupID int64

const errorGroupPrefix = "err_"

func (id ErrorGroupID) String() string { return fmt.Sprintf("%s%012x", errorGroupPrefix, int64(id)) }

// ParseErrorGroupID reads what String writes.
func ParseErrorGroupID(text string) (ErrorGroupID, bool) {
	n, _ := strconv.ParseUint(strings.TrimPrefix(text, errorGroupPrefix), 16, 48) // what it cannot read does not come back the same
	return ErrorGroupID(n), n != 0 && ErrorGroupID(n).String() == text
}

// ErrorGroupOf returns that of a dead delivery, and 0 for any other. The stack is no part of it, since a deploy moves lines.
func ErrorGroupOf(d *delivery.Delivery) ErrorGroupID {
	if d.State != delivery.Dead {
		return 0
	}
	digest := fnv.New64a()
	digest.Write([]byte(d.Class + "\n" + clean.Fold(d.Error)))
	sum := digest.Sum64()
	return ErrorGroupID(max((sum^sum>>48)&(1<<48-1), 1))
}

// errorDigestOf is stored with each death, so that groups can be counted from an index, without reading a text.
func errorDigestOf(d *delivery.Delivery) int64 { return int64(ErrorGroupOf(d)) }

// ErrorGroup sums up the dead deliveries with one ErrorGroupID.
type ErrorGroup struct {
	ID                       ErrorGroupID
	Count, MaybeSent, Recent int
	Oldest, Newest           time.Time // of their deaths
	Queues                   []string
	Example                  Summary // the one that was published last
}

// ErrorGroups is a page of them, with the sums over this page and all that follow.
type ErrorGroups struct {
	Listing[ErrorGroup]
	Groups, Count, MaybeSent int
	Newest                   time.Time
}

// A group whose count changes between two pages may be shown twice, or not at all.
var groupsLargestFirst = order[ErrorGroup]{
	list:  "error groups",
	by:    "n DESC, error_digest DESC",
	after: func(w *where, c cursor) { w.and("(n, error_digest) < (?, ?)", c.Count, c.ID) },
	key:   func(g *ErrorGroup) cursor { return cursor{Count: int64(g.Count), ID: int64(g.ID)} },
}

// ErrorGroups returns a page of the groups of the dead deliveries that match, the largest first.
func (v *View) ErrorGroups(f Filter, p Page) (all ErrorGroups, _ error) {
	table, w, err := v.deadToGroup(f)
	if err != nil {
		return all, err
	}
	// The inner groups come in the order of an index, so only they have to be sorted, and not each delivery.
	byQueue := `SELECT queue, error_digest, count(*) AS n, count(*) FILTER (WHERE maybe_sent) AS sent, count(*) FILTER (WHERE finished_at > ` + w.param(v.Now.Add(-limit.Recent)) + `) AS recent,
		min(finished_at) AS oldest, max(finished_at) AS newest, max(id) AS example FROM ` + table + w.String() + ` GROUP BY queue, class, error_digest`
	groups := `SELECT error_digest, CAST(sum(n) AS bigint) AS n, CAST(sum(sent) AS bigint) AS sent, CAST(sum(recent) AS bigint) AS recent, min(oldest) AS oldest, max(newest) AS newest,
		max(example) AS example, string_agg(queue, ' ') AS queues FROM (` + byQueue + `) AS parts GROUP BY error_digest`
	const sums = `count(*) OVER (), CAST(sum(n) OVER () AS bigint), CAST(sum(sent) OVER () AS bigint), max(newest) OVER ()`
	selection := `SELECT error_digest, n, sent, recent, oldest, newest, example, queues, ` + sums + ` FROM (` + groups + `) AS g`
	all.Listing, err = groupsLargestFirst.pageBy(p, where{args: w.args}, selection, func(sql string, args []any) (rows []ErrorGroup, _ error) {
		err := v.each(sql, args, func(scan dialect.Scanner) error {
			var g ErrorGroup
			var queues string
			scan((*int64)(&g.ID), &g.Count, &g.MaybeSent, &g.Recent, &g.Oldest, &g.Newest, (*int64)(&g.Example.ID), &queues, &all.Groups, &all.Count, &all.MaybeSent, &all.Newest)
			g.Queues = slices.Sorted(strings.FieldsSeq(queues))
			rows = append(rows, g)
			return nil
		})
		return rows, err
	})
	if err != nil {
		return all, err
	}
	return all, v.addExamples(all.Rows)
}

func (v *View) addExamples(groups []ErrorGroup) error {
	places := map[delivery.ID]*Summary{}
	for i := range groups {
		places[groups[i].Example.ID] = &groups[i].Example
	}
	ids := dialect.Mapped(groups, func(g ErrorGroup) int64 { return int64(g.Example.ID) })
	return v.each(v.selectSummaries(), []any{ids}, eachSummary(func(s *Summary) { *places[s.ID] = *s }))
}
