package store

import (
	"strconv"
	"strings"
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

// insertInto returns a statement that inserts one row. columns are separated by commas.
func insertInto(table, columns string) string {
	values := make([]string, strings.Count(columns, ",")+1)
	for i := range values {
		values[i] = placeholder(i + 1)
	}
	return "INSERT INTO " + table + " (" + columns + ") VALUES (" + strings.Join(values, ", ") + ")"
}

// updateByID returns a statement that sets columns, from $2 on, in the row whose id is $1.
func updateByID(table, columns string) string {
	assignments := strings.Split(columns, ",")
	for i := range assignments {
		assignments[i] += " = " + placeholder(i+2)
	}
	return "UPDATE " + table + " SET " + strings.Join(assignments, ",") + " WHERE id = $1"
}
