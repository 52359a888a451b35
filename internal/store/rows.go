package store

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/reknock/reknock/internal/store/dialect"
)

func (v *View) each(sql string, args []any, each func(dialect.Scanner) error) error {
	return dialect.Each(v.conn, sql, args, each)
}

func (v *View) one(sql string, args []any, dest ...any) (found bool, err error) {
	return dialect.One(v.conn, sql, args, dest...)
}

func collect[T any](v *View, sql string, args []any, fields func(*T) []any) ([]T, error) {
	return dialect.Collect(v.conn, sql, args, fields)
}

func insertRows(c dialect.Conn, into *dialect.Insertion, rows [][]any) error {
	if len(rows) == 0 {
		return nil
	}
	return c.Insert(into, rows)
}

// sortedKeys gives statements and locks an order that is the same on each run.
func sortedKeys[K cmp.Ordered, V any](m map[K]V) []K { return slices.Sorted(maps.Keys(m)) }

// first is collect for a statement with at most one row. It returns nil for none.
func first[T any](v *View, sql string, args []any, fields func(*T) []any) (*T, error) {
	row := new(T)
	if found, err := v.one(sql, args, fields(row)...); !found || err != nil {
		return nil, err
	}
	return row, nil
}

// insertAll inserts rows, whose columns fields lists.
func insertAll[T any](tx *Tx, into *dialect.Insertion, rows []T, fields func(*T) []any) error {
	return tx.insert(into, dialect.Mapped(rows, func(row T) []any { return fields(&row) })...)
}

// until returns how soon the time comes that sql selects, or nil if it selects none.
func (v *View) until(sql string, args ...any) (*time.Duration, error) {
	var at time.Time
	_, err := v.one(sql, args, &at)
	return v.untilFirst(at), err
}

// untilFirst returns how soon the first of some times comes, or nil if all are zero.
func (v *View) untilFirst(times ...time.Time) (first *time.Duration) {
	for _, at := range times {
		first = sooner(first, at, v.Now)
	}
	return first
}

// sooner returns the span from now to at, unless at is zero or a shorter one is known.
func sooner(known *time.Duration, at, now time.Time) *time.Duration {
	if in := at.Sub(now); !at.IsZero() && (known == nil || in < *known) {
		return new(in)
	}
	return known
}

// earliest returns the earlier of two times that are not zero, or zero.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
