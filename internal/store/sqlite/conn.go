package sqlite

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/reknock/reknock/internal/store/dialect"
)

// conn implements dialect.Conn on SQLite's own API. It runs each statement at once, and keeps it prepared.
type conn struct {
	db         *sqlite3.Conn
	statements map[string]*statement
	digests    *pendingDigests // shared by all of one database
	writes     bool            // it is that database's writer
	log        *logFile        // the writer's, if each commit is flushed
	ended      func()
	begun      bool // a transaction should be open
	nearlyFull bool
}

func openConn(uri, pragmas string, digests *pendingDigests) (*conn, error) {
	db, err := sqlite3.Open(uri)
	if err != nil {
		return nil, err
	}
	// Without stable plans, binding a LIMIT prepares the statement anew each time.
	if _, err = db.Config(sqlite3.DBCONFIG_ENABLE_QPSG, true); err == nil {
		err = db.Exec(pragmas)
	}
	if err != nil {
		return nil, errors.Join(classify(err), db.Close())
	}
	return &conn{db: db, statements: map[string]*statement{}, digests: digests}, nil
}

// begin opens a transaction that ctx can interrupt. ended is called when it is over.
func (c *conn) begin(ctx context.Context, sql string, ended func()) error {
	c.ended = ended
	c.db.SetInterrupt(ctx)
	if err := c.Exec(sql); err != nil {
		c.Rollback()
		return err
	}
	c.begun = true
	return nil
}

func (*conn) Send() error { return nil }

func (c *conn) NearlyFull() bool { return c.nearlyFull }

func (c *conn) Commit() error {
	if log := c.log; log != nil {
		log.gathering = true
		defer log.stopGathering()
	}
	return c.Exec(`COMMIT`)
}

func (c *conn) Rollback() {
	defer c.ended()
	c.begun = false
	c.db.SetInterrupt(context.Background())
	if !c.db.GetAutocommit() {
		_ = c.Exec(`ROLLBACK`) // if this fails, so does the next BEGIN, which has someone to tell
	}
}

func (c *conn) Close() error {
	for _, statement := range c.statements {
		_ = statement.Close() // its error is that of its last run
	}
	return c.db.Close()
}

func (c *conn) Exec(sql string, args ...any) error {
	statement, err := c.bound(sql, args)
	if err == nil {
		err = statement.Exec()
	}
	return c.failure(err)
}

// rowsAtOnce are the sizes of an insert. Its rows share a run of the statement, and so its cursors.
var rowsAtOnce = []int{32, 4, 1}

func (c *conn) Insert(into *dialect.Insertion, rows [][]any) error {
	for _, n := range rowsAtOnce {
		whole := len(rows) - len(rows)%n
		if err := c.insertBy(n, into, rows[:whole]); err != nil {
			return err
		}
		rows = rows[whole:]
	}
	return nil
}

// insertBy runs one statement for each n rows.
func (c *conn) insertBy(n int, into *dialect.Insertion, rows [][]any) error {
	if len(rows) == 0 {
		return nil
	}
	width := len(rows[0])
	row := "(?" + strings.Repeat(", ?", width-1) + ")"
	// OR FAIL spares SQLite a journal for the statement. A failure rolls back the whole transaction anyway.
	statement, err := c.bound("INSERT OR FAIL "+into.From("VALUES "+row+strings.Repeat(", "+row, n-1)), nil)
	for r := 0; r < len(rows) && err == nil; r++ {
		for i := 0; i < width && err == nil; i++ {
			err = statement.bind(r%n*width+i+1, rows[r][i])
		}
		if err == nil && r%n == n-1 {
			err = statement.Exec()
		}
	}
	return c.failure(err)
}

func (c *conn) Script(sql string) error { return c.failure(c.db.Exec(sql)) }

func (c *conn) Query(sql string, args []any, each func(dialect.Scanner) error) error {
	statement, err := c.bound(sql, args)
	if err != nil {
		return c.failure(err)
	}
	defer func() { _ = statement.Reset() }() // it would repeat statement.Err
	scan := func(dest ...any) {
		for i, d := range dest {
			scanColumn(statement.Stmt, i, d)
		}
	}
	for statement.Step() {
		if err := each(scan); errors.Is(err, dialect.ErrEnough) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return c.failure(statement.Err())
}

func (c *conn) QueryEach(values any, sql string, args []any, each func(dialect.Scanner) error) error {
	list, args := reflect.ValueOf(values), append([]any{nil}, args...)
	for i := range list.Len() {
		args[0] = list.Index(i).Addr().Interface()
		if err := c.Query(sql, args, each); err != nil {
			return err
		}
	}
	return nil
}

func (c *conn) OneOf(param string) string { return "IN (" + c.Listed(param) + ")" }

func (*conn) AmongRows(query string) string { return "IN (" + query + ")" }

func (*conn) Listed(param string) string { return "SELECT value FROM json_each(" + param + ")" }

func (*conn) Via(index string, _ bool) string {
	if index == "" {
		return " NOT INDEXED"
	}
	return " INDEXED BY " + index
}

func (*conn) JoinByKey(table, condition string) string {
	return " CROSS JOIN " + table + " ON " + condition
}

func (*conn) LeftJoinByKey(table, condition string) string {
	return " LEFT JOIN " + table + " ON " + condition
}

// The one writer has nobody to lock out, and nobody to share a counter with.

func (*conn) Locking(string) string           { return "" }
func (*conn) Lock(...string) error            { return nil }
func (*conn) LockShared(...string) error      { return nil }
func (*conn) LockRows(string, []string) error { return nil }
func (*conn) LockMany([]string) error         { return nil }
func (*conn) TryLockMany([]string) error      { return nil }
func (*conn) Shard() int                      { return 0 }

func (c *conn) Reserve(ids []int64) error {
	last, err := c.LastID()
	for i := range ids {
		ids[i] = last + int64(i) + 1
	}
	return err
}

func (c *conn) Use(last int64) error { return c.SetLastID(last) }

func (*conn) Now() time.Time   { return dialect.ProcessTime() }
func (*conn) ReadClock() error { return nil }

func (c *conn) failure(err error) error {
	if err == nil {
		return nil
	}
	if cancelled := c.db.GetInterrupt().Err(); cancelled != nil {
		return cancelled
	}
	return classify(err)
}

// classify sorts an error by what can be done about it.
func classify(err error) error {
	kind := dialect.ErrUnavailable
	is := func(causes ...error) bool {
		return slices.ContainsFunc(causes, func(cause error) bool { return errors.Is(err, cause) })
	}
	switch {
	case err == nil:
		return nil
	case is(sqlite3.CONSTRAINT, sqlite3.TOOBIG):
		kind = dialect.ErrRejected
	case is(sqlite3.FULL, syscall.ENOSPC, syscall.EDQUOT, syscall.EFBIG):
		kind = dialect.ErrFull
	case is(sqlite3.CORRUPT, sqlite3.NOTADB):
		kind = dialect.ErrDamaged
	}
	return fmt.Errorf("%w: %w", kind, err)
}

var errRolledBack = errors.New("an earlier failure has ended the transaction")

func (c *conn) bound(sql string, args []any) (*statement, error) {
	if c.begun && c.db.GetAutocommit() { // as on a full disk; SQLite would now commit each statement by itself
		return nil, errRolledBack
	}
	s, err := c.prepared(sql)
	for i := 0; i < len(args) && err == nil; i++ {
		err = s.bind(i+1, args[i])
	}
	return s, err
}

func (c *conn) prepared(sql string) (*statement, error) {
	if known := c.statements[sql]; known != nil {
		return known, nil
	}
	// SQLite would number $1 and $2 by where they first appear; ?1 and ?2 mean what they say.
	prepared, _, err := c.db.PrepareFlags(strings.ReplaceAll(sql, "$", "?"), sqlite3.PREPARE_PERSISTENT)
	if err != nil {
		return nil, err
	}
	c.statements[sql] = &statement{prepared, make([]binding, prepared.BindCount()+1)}
	return c.statements[sql], nil
}
