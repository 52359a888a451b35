package store

import (
	"strconv"
	"strings"

	"github.com/reknock/reknock/internal/base/clean"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/store/dialect"
)

// where builds a condition from fixed terms. Values only ever travel as arguments.
type where struct {
	terms []string
	args  []any
}

// and adds a term, with a ? for each of its arguments.
func (w *where) and(term string, args ...any) {
	for _, arg := range args {
		term = strings.Replace(term, "?", w.param(arg), 1)
	}
	w.terms = append(w.terms, term)
}

// andIf adds a term about a value, unless the value is empty.
func (w *where) andIf(term, value string) {
	if value != "" {
		w.and(term, value)
	}
}

// andAmong keeps the rows that have one of the values in a column. With nil it keeps all.
func (w *where) andAmong(v *View, column string, values []string) {
	if len(values) == 1 { // an index can then give the order too
		w.and(column+" = ?", values[0])
	} else if values != nil {
		w.and(column+" "+v.conn.OneOf("?"), values)
	}
}

var likeEscapes = strings.NewReplacer(`\`, `\\`, `%`, `\%`, `_`, `\_`)

// andHas keeps the rows that have a text in a column of names, in either case. With "" it keeps all.
func (w *where) andHas(column, text string) {
	if text != "" {
		text = strings.ToLower(clean.Text(text, limit.ID)) // SQLite would take a NUL for the end of the pattern
		w.and("lower("+column+`) LIKE ? ESCAPE '\'`, "%"+likeEscapes.Replace(text)+"%")
	}
}

// param adds an argument and returns its placeholder.
func (w *where) param(arg any) string {
	w.args = append(w.args, arg)
	return placeholder(len(w.args))
}

func (w *where) String() string {
	if len(w.terms) == 0 {
		return ""
	}
	return " WHERE " + strings.Join(w.terms, " AND ")
}

func placeholder(n int) string { return "$" + strconv.Itoa(n) }

// replacing returns the assignments that give columns their new values.
func replacing(columns string) string { return forEach(columns, "@ = excluded.@") }

// forEach repeats a piece of SQL for each of some columns, which @ stands for.
func forEach(columns, sql string) string {
	return strings.Join(dialect.Mapped(strings.Split(columns, ", "), func(c string) string { return strings.ReplaceAll(sql, "@", c) }), ", ")
}

// queuesIn returns a query for the name of each queue that has a row in a partial index, which begins
// with the queue and goes on with order. It hops from one to the next, and so costs no more for a long queue.
func queuesIn(table, condition, order string) string {
	first := func(more string) string {
		return "(SELECT queue FROM " + table + " WHERE " + condition + more + " ORDER BY queue, " + order + " LIMIT 1)"
	}
	return "SELECT name FROM (WITH RECURSIVE hops (name) AS (SELECT " + first("") + " UNION ALL SELECT " + first(" AND queue > name") +
		" FROM hops WHERE name IS NOT NULL) SELECT name FROM hops) AS found WHERE name IS NOT NULL"
}

// andBegins keeps the rows whose column begins with a prefix, by a range that its index serves. The character after the prefix must be ASCII.
func (w *where) andBegins(column, prefix string) {
	if prefix != "" {
		w.and(column+" >= ? AND "+column+" < ?", prefix, prefix+"\x7f")
	}
}
