package store

import (
	"context"
	"time"
)

// dialect is what one kind of database has to provide.
type dialect interface {
	beginRead(ctx context.Context) (conn, error)
	// beginWrite is called by one goroutine only.
	beginWrite() (conn, error)
	close() error
}

// conn is an open transaction. Its errors wrap ErrUnavailable.
//
// Statements number their parameters $1, $2. An argument is an int, int64, bool,
// string, []byte or time.Time, or a pointer to one; a zero time is NULL.
type conn interface {
	exec(sql string, args ...any) error
	// query calls each for every row, until each returns an error. It must not run sql again.
	query(sql string, args []any, each func(scanner) error) error

	// oneOf is the test for membership in the []int64 that param stands for, as in "id " + oneOf("$1").
	oneOf(param string) string
	// reserve returns n ids, in rising order, that have never been committed before.
	reserve(n int) ([]int64, error)
	now() time.Time

	// commit returns once the transaction is flushed to disk.
	commit() error
	// rollback ends the transaction if commit has not.
	rollback()
}

// scanner copies the columns of a row into the given pointers.
type scanner func(dest ...any)
