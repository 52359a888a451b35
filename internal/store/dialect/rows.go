package dialect

import "errors"

// Scanner copies the columns of a row into the given pointers.
type Scanner func(dest ...any)

// ErrEnough ends a query early, and is no failure.
var ErrEnough = errors.New("enough rows")

// Each is Query and Send.
func Each(c Conn, sql string, args []any, each func(Scanner) error) error {
	if err := c.Query(sql, args, each); err != nil {
		return err
	}
	return c.Send()
}

// One scans the first row into dest, and reports whether there was one. sql should have no more.
func One(c Conn, sql string, args []any, dest ...any) (found bool, err error) {
	err = Each(c, sql, args, func(scan Scanner) error {
		scan(dest...)
		found = true
		return ErrEnough
	})
	return found, err
}

// Collect reads every row into a T, whose columns fields lists.
func Collect[T any](c Conn, sql string, args []any, fields func(*T) []any) ([]T, error) {
	var rows []T
	err := Each(c, sql, args, func(scan Scanner) error {
		var row T
		scan(fields(&row)...)
		rows = append(rows, row)
		return nil
	})
	return rows, err
}

// Only is the fields of a row that has one column.
func Only[T any](value *T) []any { return []any{value} }

// Mapped returns the result of fn for each item.
func Mapped[From, To any](list []From, fn func(From) To) []To {
	result := make([]To, len(list))
	for i, item := range list {
		result[i] = fn(item)
	}
	return result
}
