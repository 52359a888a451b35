package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/ncruces/go-sqlite3"
)

// sqliteConn implements conn on SQLite's own API. It keeps each statement prepared.
type sqliteConn struct {
	db         *sqlite3.Conn
	statements map[string]*sqlite3.Stmt
	unfiled    *unfiled // shared by all of one database
	ended      func()
	begun      bool // a transaction should be open
}

func openSQLiteConn(uri, pragmas string, u *unfiled) (*sqliteConn, error) {
	db, err := sqlite3.Open(uri)
	if err != nil {
		return nil, err
	}
	// Without stable plans, binding a LIMIT prepares the statement anew each time.
	if _, err = db.Config(sqlite3.DBCONFIG_ENABLE_QPSG, true); err == nil {
		err = db.Exec(pragmas)
	}
	if err != nil {
		return nil, errors.Join(sqliteFailure(err), db.Close())
	}
	return &sqliteConn{db: db, statements: map[string]*sqlite3.Stmt{}, unfiled: u}, nil
}

// begin opens a transaction that ctx can interrupt. ended is called when it is over.
func (c *sqliteConn) begin(ctx context.Context, sql string, ended func()) (conn, error) {
	c.ended = ended
	c.db.SetInterrupt(ctx)
	if err := c.exec(sql); err != nil {
		c.rollback()
		return nil, err
	}
	c.begun = true
	return c, nil
}

func (c *sqliteConn) commit() error { return c.exec(`COMMIT`) }

func (c *sqliteConn) rollback() {
	defer c.ended()
	c.begun = false
	c.db.SetInterrupt(context.Background())
	if !c.db.GetAutocommit() {
		_ = c.exec(`ROLLBACK`) // if this fails, so does the next BEGIN, which has someone to tell
	}
}

func (c *sqliteConn) close() error {
	for _, statement := range c.statements {
		_ = statement.Close() // its error is that of its last run
	}
	return c.db.Close()
}

func (c *sqliteConn) exec(sql string, args ...any) error {
	statement, err := c.bound(sql, args)
	if err == nil {
		err = statement.Exec()
	}
	return c.failure(err)
}

// rowsAtOnce share a run of a statement, and so its cursors.
const rowsAtOnce = 16

func (c *sqliteConn) insert(into *insertion, rows [][]any) error {
	many := len(rows) - len(rows)%rowsAtOnce
	if err := c.insertBy(rowsAtOnce, into, rows[:many]); err != nil {
		return err
	}
	return c.insertBy(1, into, rows[many:])
}

// insertBy runs one statement for each n rows. Those of a batch are much alike, so it binds only what differs from the run before.
func (c *sqliteConn) insertBy(n int, into *insertion, rows [][]any) error {
	if len(rows) == 0 {
		return nil
	}
	width := len(rows[0])
	row := "(?" + strings.Repeat(", ?", width-1) + ")"
	// OR FAIL spares SQLite a journal for the statement. A failure rolls back the whole transaction anyway.
	statement, err := c.bound("INSERT OR FAIL "+into.from("VALUES "+row+strings.Repeat(", "+row, n-1)), nil)
	for r := 0; r < len(rows) && err == nil; r++ {
		for i := 0; i < width && err == nil; i++ {
			if r < n || !same(rows[r][i], rows[r-n][i]) {
				err = bind(statement, r%n*width+i+1, rows[r][i])
			}
		}
		if err == nil && r%n == n-1 {
			err = statement.Exec()
		}
	}
	return c.failure(err)
}

func (c *sqliteConn) script(sql string) error { return c.failure(c.db.Exec(sql)) }

func (c *sqliteConn) query(sql string, args []any, each func(scanner) error) error {
	statement, err := c.bound(sql, args)
	if err != nil {
		return c.failure(err)
	}
	defer func() { _ = statement.Reset() }() // it would repeat statement.Err
	scan := func(dest ...any) {
		for i, d := range dest {
			scanColumn(statement, i, d)
		}
	}
	for statement.Step() {
		if err := each(scan); err != nil {
			return err
		}
	}
	return c.failure(statement.Err())
}

func (c *sqliteConn) oneOf(param string) string { return "IN (" + c.listed(param) + ")" }

func (*sqliteConn) listed(param string) string { return "SELECT value FROM json_each(" + param + ")" }

func (*sqliteConn) via(index string, _ bool) string {
	if index == "" {
		return " NOT INDEXED"
	}
	return " INDEXED BY " + index
}

func (*sqliteConn) joinByKey(table, condition string) string {
	return " CROSS JOIN " + table + " ON " + condition
}

// The one writer has nobody to lock out, and nobody to share a counter with.

func (*sqliteConn) locking(string) string { return "" }
func (*sqliteConn) lock(string) error     { return nil }
func (*sqliteConn) shard() int            { return 0 }

func (c *sqliteConn) reserve(n int) ([]int64, error) {
	ids := make([]int64, n)
	return ids, c.query(`UPDATE ids SET last = last + $1 RETURNING last`, []any{n}, func(scan scanner) error {
		var last int64
		scan(&last)
		for i := range ids {
			ids[i] = last - int64(n-1-i)
		}
		return nil
	})
}

func (*sqliteConn) now() time.Time { return processTime() }

func (c *sqliteConn) failure(err error) error {
	if err == nil {
		return nil
	}
	if cancelled := c.db.GetInterrupt().Err(); cancelled != nil {
		return cancelled
	}
	return sqliteFailure(err)
}

// sqliteFailure sorts an error by what can be done about it.
func sqliteFailure(err error) error {
	kind := ErrUnavailable
	is := func(causes ...error) bool {
		return slices.ContainsFunc(causes, func(cause error) bool { return errors.Is(err, cause) })
	}
	switch {
	case err == nil:
		return nil
	case is(sqlite3.CONSTRAINT, sqlite3.TOOBIG):
		kind = errRejected
	case is(sqlite3.FULL, syscall.ENOSPC, syscall.EDQUOT, syscall.EFBIG):
		kind = ErrFull
	case is(sqlite3.CORRUPT, sqlite3.NOTADB):
		kind = ErrDamaged
	}
	return fmt.Errorf("%w: %w", kind, err)
}

var errRolledBack = errors.New("an earlier failure has ended the transaction")

func (c *sqliteConn) bound(sql string, args []any) (statement *sqlite3.Stmt, err error) {
	if c.begun && c.db.GetAutocommit() { // as on a full disk; SQLite would now commit each statement by itself
		return nil, errRolledBack
	}
	if statement = c.statements[sql]; statement == nil {
		// SQLite would number $1 and $2 by where they first appear; ?1 and ?2 mean what they say.
		statement, _, err = c.db.PrepareFlags(strings.ReplaceAll(sql, "$", "?"), sqlite3.PREPARE_PERSISTENT)
		if err != nil {
			return nil, err
		}
		c.statements[sql] = statement
	}
	for i, arg := range args {
		if err := bind(statement, i+1, arg); err != nil {
			return nil, err
		}
	}
	return statement, nil
}

func bind(s *sqlite3.Stmt, i int, arg any) error {
	switch a := arg.(type) {
	case string:
		return s.BindText(i, a)
	case *string:
		return s.BindText(i, *a)
	case int:
		return s.BindInt(i, a)
	case *int:
		return s.BindInt(i, *a)
	case int64:
		return s.BindInt64(i, a)
	case *int64:
		return s.BindInt64(i, *a)
	case bool:
		return s.BindBool(i, a)
	case *bool:
		return s.BindBool(i, *a)
	case []byte:
		return s.BindBlob(i, a)
	case *[]byte:
		return s.BindBlob(i, *a)
	case time.Time:
		return bindTime(s, i, a)
	case *time.Time:
		return bindTime(s, i, *a)
	case []int64, []string:
		list, err := json.Marshal(a, jsontext.AllowInvalidUTF8(true))
		return errors.Join(err, s.BindRawText(i, list))
	}
	panic(fmt.Sprintf("store: cannot bind a %T", arg))
}

func bindTime(s *sqlite3.Stmt, i int, t time.Time) error {
	if t.IsZero() {
		return s.BindNull(i)
	}
	return s.BindInt64(i, t.UnixMilli())
}

func scanColumn(s *sqlite3.Stmt, i int, dest any) {
	switch d := dest.(type) {
	case *string:
		*d = s.ColumnText(i)
	case *int:
		*d = s.ColumnInt(i)
	case *int64:
		*d = s.ColumnInt64(i)
	case *bool:
		*d = s.ColumnBool(i)
	case *[]byte:
		*d = s.ColumnBlob(i, nil)
	case *time.Time:
		if s.ColumnType(i) == sqlite3.NULL {
			*d = time.Time{}
		} else {
			*d = time.UnixMilli(s.ColumnInt64(i))
		}
	default:
		panic(fmt.Sprintf("store: cannot scan into a %T", dest))
	}
}
