package store

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/reknock/reknock/internal/base/pgurl"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	// tripTimeout bounds a call on a connection that has died in silence. It outlasts statement_timeout.
	tripTimeout = 12 * time.Second
	countShards = 16
)

// postgresConn implements conn. Changes wait for the next query or for the commit,
// and travel with it, so they cost no round trip of their own.
type postgresConn struct {
	db      *postgresDB
	pooled  *pgxpool.Conn
	access  access
	began   time.Time // by the database's clock
	waiting pgx.Batch
	timeout time.Duration // of a trip

	caller context.Context
	ctx    context.Context // also ends when the link finds the database gone
	ended  func()
}

// open takes a connection, sends the statements that begin a transaction, and reads the clock.
func (db *postgresDB) open(ctx context.Context, a access, opening string) (c *postgresConn, err error) {
	c = &postgresConn{db: db, access: a, caller: ctx, timeout: tripTimeout}
	c.ctx, c.ended = db.link.whileUp(ctx)
	trip, cancel := context.WithTimeout(c.ctx, tripTimeout)
	defer cancel()
	if c.pooled, err = db.pool.acquire(trip, a); err != nil {
		defer c.ended()
		return nil, c.failure(err)
	}
	if a != reading {
		opening += pgurl.DurableCommit
	}
	results, err := c.pooled.Conn().PgConn().Exec(trip,
		opening+sessionOf(c.pooled.Conn()).forgetOldPlans()+` SELECT floor(extract(epoch FROM clock_timestamp()) * 1000)::bigint`).ReadAll()
	if err != nil {
		defer c.rollback()
		return nil, c.failure(err)
	}
	millis, _ := strconv.ParseInt(string(results[len(results)-1].Rows[0][0]), 10, 64) // it is a bigint
	c.began = time.UnixMilli(millis)
	db.answered.Store(new(time.Now()))
	return c, nil
}

func (c *postgresConn) exec(sql string, args ...any) error {
	c.waiting.Queue(sql, postgresValues(args)...)
	return nil
}

// insert sends one statement for all rows, in which most columns have one value.
func (c *postgresConn) insert(into *insertion, rows [][]any) error {
	args, columns := make([]any, len(rows[0])), make([]string, len(rows[0]))
	for i, array := range sessionOf(c.pooled.Conn()).arraysFor(into, rows) {
		form, given := "unnest(%s::%s[])", rows
		if !array {
			form, given = "(%s::%s[])[1]", rows[:1]
		}
		var kind string
		args[i], kind = postgresColumn(given, i)
		columns[i] = fmt.Sprintf(form, placeholder(i+1), kind)
	}
	source := "SELECT * FROM (SELECT " + strings.Join(columns, ", ") + ") AS given (" + into.columns + ")"
	if into.lockOrder != "" {
		source += " ORDER BY " + into.lockOrder
	}
	c.waiting.Queue("INSERT "+into.from(source), args...)
	return nil
}

func (c *postgresConn) query(sql string, args []any, each func(scanner) error) (stopped error) {
	c.waiting.Queue(sql, postgresValues(args)...).Query(func(rows pgx.Rows) error {
		var scanErr error
		scan := func(dest ...any) { scanErr = rows.Scan(postgresTargets(dest)...) }
		for stopped == nil && scanErr == nil && rows.Next() {
			stopped = each(scan)
		}
		return scanErr
	})
	if err := c.send(); err != nil {
		return err
	}
	return stopped
}

func (c *postgresConn) send() error {
	trip, cancel := context.WithTimeout(c.ctx, c.timeout)
	defer cancel()
	batch := c.waiting
	c.waiting = pgx.Batch{}
	if c.access != reading { // the best plan for a list depends on its arguments
		if err := sessionOf(c.pooled.Conn()).prepare(trip, c.pooled.Conn(), &batch); err != nil {
			return c.failure(err)
		}
	}
	return c.failure(c.pooled.SendBatch(trip, &batch).Close())
}

// script has no timeout, since a migration takes as long as it takes.
func (c *postgresConn) script(sql string) error {
	return c.failure(c.pooled.Conn().PgConn().Exec(c.ctx, sql).Close())
}

func (*postgresConn) oneOf(param string) string { return "= ANY(" + param + ")" }

func (*postgresConn) listed(param string) string {
	return "SELECT unnest(" + param + "::text[]) AS value"
}

// via rules out sorting for the rest of the transaction. The planner takes the conditions of a partial
// index for independent ones, expects few rows, and would sort tens of thousands to show a hundred.
func (c *postgresConn) via(_ string, hasOrder bool) string {
	if hasOrder {
		c.waiting.Queue(`SET LOCAL enable_sort = off`)
	}
	return ""
}

// joinByKey has OFFSET keep the planner from flattening the subquery. If it last saw the table
// empty, as retention may leave it, it would otherwise read all of that for each row.
func (*postgresConn) joinByKey(table, condition string) string {
	return " CROSS JOIN LATERAL (SELECT * FROM " + table + " WHERE " + condition + " OFFSET 0) AS " + table
}

func (c *postgresConn) withDigests(digests []string) (condition string, args []any, _ error) {
	return "digest " + c.oneOf("$1"), []any{digests}, nil
}

func (c *postgresConn) locking(clause string) string {
	if c.access == reading {
		return ""
	}
	return clause
}

func (c *postgresConn) lock(name string) error {
	if c.access == reading {
		return nil
	}
	return c.exec(`SELECT pg_advisory_xact_lock(hashtextextended($1, 0))`, "reknock/"+c.db.schema+"/"+name)
}

func (*postgresConn) shard() int { return rand.IntN(countShards) }

func (c *postgresConn) reserve(n int) ([]int64, error) {
	ids, err := collect(&View{conn: c}, `SELECT nextval('ids') FROM generate_series(1, $1)`, []any{n}, only[int64])
	slices.Sort(ids)
	return ids, err
}

func (c *postgresConn) now() time.Time {
	if c.db.link == nil {
		return processTime()
	}
	return c.began
}

// commit succeeds only on the database's own word. If the answer is lost it fails
// as unavailable, which is never tried again: the first try may have gone through.
func (c *postgresConn) commit() error {
	c.waiting.Queue(`COMMIT`).Exec(func(tag pgconn.CommandTag) error {
		if tag.String() != "COMMIT" {
			return pgx.ErrTxCommitRollback
		}
		return nil
	})
	notes := c.pooled.Conn().PgConn().CustomData()
	delete(notes, unreplicated)
	if err := c.send(); err != nil || notes[unreplicated] == nil {
		return err
	}
	return fmt.Errorf("%w: the commit's wait for a standby was cancelled", ErrUnavailable)
}

const unreplicated = "unreplicated"

// noteUnreplicated catches the one warning that makes a commit less than it says.
func noteUnreplicated(pg *pgconn.PgConn, notice *pgconn.Notice) {
	if notice.Routine == "SyncRepWaitForLSN" {
		pg.CustomData()[unreplicated] = true
	}
}

func (c *postgresConn) rollback() {
	defer c.ended()
	pg := c.pooled.Conn().PgConn()
	if !pg.IsClosed() && pg.TxStatus() != 'I' {
		trip, cancel := context.WithTimeout(c.ctx, pingTimeout)
		defer cancel()
		_ = pg.Exec(trip, `ROLLBACK`).Close() // failing this, Release closes the connection
	}
	c.db.pool.release(c.pooled, c.access)
}
