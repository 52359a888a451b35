package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/reknock/reknock/internal/store/dialect"
)

// tripTimeout bounds a call on a connection that has died in silence. It outlasts statement_timeout.
const tripTimeout = 12 * time.Second

// transaction implements dialect.Conn. Its statements wait for Send or Commit, and then travel in one round trip.
type transaction struct {
	db      *DB
	pooled  *pgxpool.Conn
	access  dialect.Access
	opening opening
	now     time.Time // by the database's clock. It is zero until the opening has been sent
	waiting []statement
	timeout time.Duration // of a trip
	lastTag pgconn.CommandTag

	triesLocks bool // a lock that is taken counts as a lost race

	caller context.Context
	ctx    context.Context // also ends when the link finds the database gone
	ended  func()
}

type statement struct {
	sql  string
	args []any
	each func(dialect.Scanner) error // or nil
}

// open takes a connection for a transaction that begins with these statements.
func (db *DB) open(ctx context.Context, a dialect.Access, opening opening) (*transaction, error) {
	c := &transaction{db: db, access: a, opening: opening, caller: ctx, timeout: tripTimeout}
	c.ctx, c.ended = db.link.whileUp(ctx)
	if err := c.acquire(); err != nil {
		c.ended()
		return nil, err
	}
	return c, nil
}

func (c *transaction) acquire() (err error) {
	trip, cancel := context.WithTimeout(c.ctx, tripTimeout)
	defer cancel()
	c.pooled, err = c.db.pool.acquire(trip, c.access)
	return c.failure(err)
}

func (c *transaction) session() *session { return sessionOf(c.pooled.Conn()) }

func (c *transaction) Exec(sql string, args ...any) error { return c.Query(sql, args, nil) }

func (c *transaction) Query(sql string, args []any, each func(dialect.Scanner) error) error {
	c.waiting = append(c.waiting, statement{sql, values(args), each})
	return nil
}

func (c *transaction) Send() error {
	batch := c.waiting
	c.waiting = nil
	if c.pooled == nil {
		return errHungUp
	}
	err := c.send(batch)
	if errors.Is(err, errHungUp) && c.now.IsZero() {
		// The connection broke while it lay in the pool, and most likely so did the others.
		c.db.pool.release(c.pooled, c.access)
		c.db.pool.conns.Reset()
		if err = c.acquire(); err == nil {
			err = c.send(batch)
		}
	}
	return err
}

// send puts the opening in front of the batch. A statement that the session has not seen must be described
// first, and that needs the transaction's search path, so the opening then takes a trip of its own.
func (c *transaction) send(batch []statement) error {
	var opening []statement
	if c.now.IsZero() {
		opening = c.openingStatements()
	}
	if c.session().knowsAll(batch, c.access) {
		return c.trip(append(opening, batch...))
	}
	if err := c.trip(opening); err != nil {
		return err
	}
	err := within(c.ctx, c.timeout, func(ctx context.Context) error { return c.session().forgetIfFull(ctx, c.pooled.Conn().PgConn()) })
	if err != nil {
		return c.failure(err)
	}
	return c.trip(batch)
}

const selectClock = `SELECT floor(extract(epoch FROM clock_timestamp()) * 1000)::bigint`

func (c *transaction) openingStatements() (opening []statement) {
	for _, sql := range slices.Concat(c.opening(c.session()), c.session().forgetOldPlans()) {
		opening = append(opening, statement{sql: sql})
	}
	return append(opening, statement{sql: selectClock, each: c.setClock})
}

func (c *transaction) ReadClock() error { return c.Query(selectClock, nil, c.setClock) }

func (c *transaction) setClock(scan dialect.Scanner) error {
	var millis int64
	scan(&millis)
	c.now = time.UnixMilli(millis)
	c.db.answered.Store(new(time.Now()))
	return nil
}

// trip sends statements, and reads all of their results.
func (c *transaction) trip(statements []statement) error {
	if len(statements) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(c.ctx, c.timeout)
	defer cancel()
	batch, err := c.session().encode(ctx, c.pooled.Conn(), statements, c.access)
	if err != nil {
		return c.failure(err)
	}
	results := c.pooled.Conn().PgConn().ExecBatch(ctx, batch)
	var stopped error
	for i := 0; err == nil && stopped == nil && results.NextResult(); i++ {
		stopped, err = c.readRows(results.ResultReader(), statements[i].each)
	}
	if err = c.failure(cmp.Or(results.Close(), err)); err != nil {
		return err
	}
	return stopped
}

// readRows tells an error of each from one of the database.
func (c *transaction) readRows(result *pgconn.ResultReader, each func(dialect.Scanner) error) (stopped, scanErr error) {
	if each == nil {
		c.lastTag, _ = result.Close() // the batch reports its error too
		return nil, nil
	}
	rows := pgx.RowsFromResultReader(c.pooled.Conn().TypeMap(), result)
	defer rows.Close()
	scan := func(dest ...any) { scanErr = rows.Scan(targets(dest)...) }
	for stopped == nil && scanErr == nil && rows.Next() {
		stopped = each(scan)
	}
	if errors.Is(stopped, dialect.ErrEnough) {
		return nil, scanErr
	}
	return stopped, scanErr
}

// Script has no timeout, since a migration takes as long as it takes.
func (c *transaction) Script(sql string) error {
	if err := c.Send(); err != nil {
		return err
	}
	return c.failure(c.pooled.Conn().PgConn().Exec(c.ctx, sql).Close())
}

func (c *transaction) Now() time.Time {
	if c.db.link == nil {
		return dialect.ProcessTime()
	}
	return c.now
}

// NearlyFull cannot tell: PostgreSQL does not say how much room its disk has.
func (*transaction) NearlyFull() bool { return false }

// Commit succeeds only on the database's own word. If the answer is lost it fails
// as unavailable, which is never tried again: the first try may have gone through.
func (c *transaction) Commit() error {
	if c.now.IsZero() { // Send repeats a first trip that breaks, so that must not have the commit
		if err := c.Send(); err != nil {
			return err
		}
	}
	c.waiting = append(c.waiting, statement{sql: `COMMIT`})
	notes := c.pooled.Conn().PgConn().CustomData()
	delete(notes, unreplicated)
	switch err := c.Send(); {
	case err != nil:
		return err
	case c.lastTag.String() != "COMMIT":
		return c.failure(pgx.ErrTxCommitRollback)
	case notes[unreplicated] != nil:
		return fmt.Errorf("%w: the commit's wait for a standby was cancelled", dialect.ErrUnavailable)
	}
	return nil
}

const unreplicated = "unreplicated"

// noteUnreplicated catches the one warning that makes a commit less than it says.
func noteUnreplicated(pg *pgconn.PgConn, notice *pgconn.Notice) {
	if notice.Routine == "SyncRepWaitForLSN" {
		pg.CustomData()[unreplicated] = true
	}
}

func (c *transaction) Rollback() {
	defer c.ended()
	if c.pooled == nil {
		return
	}
	pg := c.pooled.Conn().PgConn()
	if !pg.IsClosed() && pg.TxStatus() != 'I' {
		trip, cancel := context.WithTimeout(c.ctx, pingTimeout)
		defer cancel()
		_ = pg.Exec(trip, `ROLLBACK`).Close() // failing this, Release closes the connection
	}
	c.db.pool.release(c.pooled, c.access)
}
