package store

import "errors"

// errEnough ends a query early, and is no failure.
var errEnough = errors.New("enough rows")

func (v *View) each(sql string, args []any, each func(scanner) error) error {
	if err := v.conn.query(sql, args, each); !errors.Is(err, errEnough) {
		return err
	}
	return nil
}

// one scans the first row into dest, and reports whether there was one.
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

// first is collect for a statement with at most one row. It returns nil for none.
func first[T any](v *View, sql string, args []any, fields func(*T) []any) (*T, error) {
	row := new(T)
	if found, err := v.one(sql, args, fields(row)...); !found {
		return nil, err
	}
	return row, nil
}

// insertAll runs sql for each of rows.
func insertAll[T any](tx *Tx, sql string, rows []T, fields func(*T) []any) error {
	for i := range rows {
		if err := tx.exec(sql, fields(&rows[i])...); err != nil {
			return err
		}
	}
	return nil
}
