package store

import (
	"cmp"
	"encoding/base64"
	"errors"
	"time"

	"github.com/go-json-experiment/json"
)

const defaultPageSize = 100

// ErrBadCursor refuses a cursor that this list did not hand out.
var ErrBadCursor = errors.New("bad cursor")

// Page asks for a part of a list. Zero fields mean the first 100 rows.
type Page struct {
	Limit  int
	Cursor string
}

// Listing is a page of rows. Next is the cursor of the following page, if there is one.
type Listing[T any] struct {
	Rows []T
	Next string
}

// cursor is the sort key of the last row shown. Being a key and no offset, it
// stays right while rows come and go.
type cursor struct {
	List  string `json:"l"`
	Name  string `json:"n,omitzero"`
	Then  string `json:"m,omitzero"`
	Time  int64  `json:"t,omitzero"`
	ID    int64  `json:"i,omitzero"`
	Count int64  `json:"c,omitzero"`
}

// plausible keeps out a time that no row has, and that PostgreSQL may answer with an error.
func (c cursor) plausible() bool {
	year := time.UnixMilli(c.Time).UTC().Year()
	return year >= 0 && year <= 9999
}

// order describes how a list is sorted, for paging.
type order[T any] struct {
	list  string
	by    string               // the ORDER BY
	after func(*where, cursor) // keeps the rows that follow a cursor
	key   func(*T) cursor
}

// newestFirst orders a list by a rising integer key.
func newestFirst[T any](list, column string, key func(*T) int64) order[T] {
	return order[T]{
		list:  list,
		by:    column + " DESC",
		after: func(w *where, c cursor) { w.and(column+" < ?", c.ID) },
		key:   func(row *T) cursor { return cursor{ID: key(row)} },
	}
}

// byName orders a list by its column name.
func byName[T any](list string, name func(*T) string) order[T] {
	return order[T]{
		list:  list,
		by:    "name",
		after: func(w *where, c cursor) { w.and("name > ?", c.Name) },
		key:   func(row *T) cursor { return cursor{Name: name(row)} },
	}
}

func (p Page) size() int { return cmp.Or(p.Limit, defaultPageSize) }

// page reads one page of the rows of selection that meet w.
func (o order[T]) page(v *View, p Page, w where, selection string, fields func(*T) []any) (Listing[T], error) {
	return o.pageBy(p, w, selection, func(sql string, args []any) ([]T, error) { return collect(v, sql, args, fields) })
}

func (o order[T]) pageBy(p Page, w where, selection string, read func(sql string, args []any) ([]T, error)) (Listing[T], error) {
	if err := o.resume(&w, p); err != nil {
		return Listing[T]{}, err
	}
	sql := selection + w.String() + " ORDER BY " + o.by + " LIMIT " + w.param(p.size()+1)
	rows, err := read(sql, w.args)
	return o.cut(rows, p, err)
}

// resume keeps the rows that follow the page's cursor.
func (o order[T]) resume(w *where, p Page) error {
	if p.Cursor == "" {
		return nil
	}
	var c cursor
	data, err := base64.RawURLEncoding.DecodeString(p.Cursor)
	if err != nil || json.Unmarshal(data, &c) != nil || c.List != o.list || !c.plausible() {
		return ErrBadCursor
	}
	o.after(w, c)
	return nil
}

// cut makes a page of rows, which have one more than it holds if the list goes on.
func (o order[T]) cut(rows []T, p Page, err error) (Listing[T], error) {
	if err != nil || len(rows) <= p.size() {
		return Listing[T]{Rows: rows}, err
	}
	next := o.key(&rows[p.size()-1])
	next.List = o.list
	data, err := json.Marshal(next)
	return Listing[T]{Rows: rows[:p.size()], Next: base64.RawURLEncoding.EncodeToString(data)}, err
}

func selectFrom(table, columns string) string { return "SELECT " + columns + " FROM " + table }
