package store

import (
	"time"

	"github.com/reknock/reknock/internal/store/dialect"
)

func (v *View) each(sql string, args []any, each func(dialect.Scanner) error) error {
	if v.before != nil {
		if err := v.before(sql); err != nil {
			return err
		}
	}
	return dialect.Each(v.conn, sql, args, each)
}

func (v *View) one(sql string, args []any, dest ...any) (found bool, err error) {
	err = v.each(sql, args, func(scan dialect.Scanner) error {
		scan(dest...)
		found = true
		return dialect.ErrEnough
	})
	return found, err
}

func collect[T any](v *View, sql string, args []any, fields func(*T) []any) ([]T, error) {
	var rows []T
	err := v.each(sql, args, func(scan dialect.Scanner) error {
		var row T
		scan(fields(&row)...)
		rows = append(rows, row)
		return nil
	})
	return rows, err
}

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
