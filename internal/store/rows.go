package store

import (
	"errors"
	"time"
)

// errEnough ends a query early, and is no failure.
var errEnough = errors.New("enough rows")

func (v *View) each(sql string, args []any, each func(scanner) error) error {
	if v.before != nil {
		if err := v.before(sql); err != nil {
			return err
		}
	}
	if err := v.conn.query(sql, args, each); !errors.Is(err, errEnough) {
		return err
	}
	return nil
}

// one scans the first row into dest, and reports whether there was one. sql should have no more.
func (v *View) one(sql string, args []any, dest ...any) (found bool, err error) {
	err = v.each(sql, args, func(scan scanner) error {
		scan(dest...)
		found = true
		return errEnough
	})
	return found, err
}

// collect reads every row into a T, whose columns fields lists.
func collect[T any](v *View, sql string, args []any, fields func(*T) []any) ([]T, error) {
	var rows []T
	err := v.each(sql, args, func(scan scanner) error {
		var row T
		scan(fields(&row)...)
		rows = append(rows, row)
		return nil
	})
	return rows, err
}

// only is the fields of a row that has one column.
func only[T any](value *T) []any { return []any{value} }

// first is collect for a statement with at most one row. It returns nil for none.
func first[T any](v *View, sql string, args []any, fields func(*T) []any) (*T, error) {
	row := new(T)
	if found, err := v.one(sql, args, fields(row)...); !found || err != nil {
		return nil, err
	}
	return row, nil
}

// insertAll inserts rows, whose columns fields lists.
func insertAll[T any](tx *Tx, into *insertion, rows []T, fields func(*T) []any) error {
	return tx.insert(into, mapped(rows, func(row T) []any { return fields(&row) })...)
}

func mapped[From, To any](list []From, fn func(From) To) []To {
	result := make([]To, len(list))
	for i, item := range list {
		result[i] = fn(item)
	}
	return result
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
