// Package postgres is the dialect that several nodes can share. It needs nothing of a
// session, so that a pooler may stand in between.
package postgres

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/reknock/reknock/internal/base/pgurl"
	"github.com/reknock/reknock/internal/store/dialect"
)

const writers = 4

// DB is a schema in a database.
type DB struct {
	config   *pgxpool.Config
	schema   string
	log      *slog.Logger
	pool     *pool
	openings map[dialect.Access][]string
	link     *link                     // nil until Join
	answered atomic.Pointer[time.Time] // when a transaction last began
	vacuum   vacuumWatch
}

// Open connects, and unless the schema is to be left as found creates or migrates it. Until
// Join is called it keeps this process's time and leaves no call waiting on a socket, as virtual time needs.
func Open(ctx context.Context, o dialect.Options) (*DB, error) {
	db, err := parseURL(o.Location)
	if err != nil {
		return nil, err
	}
	db.log, db.openings = o.Log, openings(db.schema)
	if db.pool, err = newPool(ctx, db.config, o.Log); err != nil {
		return nil, err
	}
	if err := db.setUp(ctx, o); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot open %s: %w", db, err), db.Close())
	}
	return db, nil
}

// Writers implements dialect.DB.
func (*DB) Writers() int { return writers }

// Condition implements dialect.DB.
func (db *DB) Condition(c dialect.Conn) (dialect.Condition, error) {
	condition := dialect.Condition{VacuumHeld: time.Duration(db.vacuum.held.Load())}
	// By way of pg_depend, which has an index for it.
	_, err := dialect.One(c, `SELECT sum(pg_total_relation_size(objid))::bigint FROM pg_depend JOIN pg_class ON pg_class.oid = objid
		WHERE refclassid = 'pg_namespace'::regclass AND refobjid = (SELECT oid FROM pg_namespace WHERE nspname = $1)
		AND classid = 'pg_class'::regclass AND relkind = 'r'`, []any{db.schema}, &condition.Bytes)
	return condition, err
}

// settings hold for one transaction.
//
// The idle timeout frees the locks of a node that has frozen or been cut off. The
// planner is kept to index scans, for which every statement is written: live swings
// between empty and huge faster than its statistics can follow.
const settings = `
	set_config('idle_in_transaction_session_timeout', '5s', true), set_config('client_min_messages', 'warning', true),
	set_config('enable_seqscan', 'off', true), set_config('enable_bitmapscan', 'off', true),
	set_config('enable_hashjoin', 'off', true), set_config('enable_mergejoin', 'off', true), set_config('jit', 'off', true)`

// openings returns the statements that begin a transaction. Each locks the table reknock before it takes a snapshot
// or any other lock. That is the gate which lets a write run alone, and lets a migration wait for everyone.
func openings(schema string) map[dialect.Access][]string {
	opening := func(isolation, gate string, more ...string) []string {
		return append([]string{
			`BEGIN ISOLATION LEVEL ` + isolation,
			`SET LOCAL statement_timeout = '10s'`,
			`LOCK TABLE "` + schema + `".reknock IN ` + gate + ` MODE`,
			`SELECT set_config('search_path', '"` + schema + `"', true),` + settings,
		}, more...)
	}
	// The statements of a write have one good plan, whatever their arguments.
	const planOnce = `SET LOCAL plan_cache_mode = force_generic_plan`
	reading := opening("REPEATABLE READ READ ONLY", "ACCESS SHARE")
	return map[dialect.Access][]string{
		dialect.Reading:        reading,
		dialect.ReadingBriefly: reading,
		dialect.Writing:        opening("READ COMMITTED", "ROW SHARE", planOnce, pgurl.DurableCommit),
		dialect.WritingAlone:   opening("READ COMMITTED", "EXCLUSIVE", pgurl.DurableCommit),
	}
}

// Begin implements dialect.DB. It sends nothing yet: the opening travels with the first statements.
func (db *DB) Begin(ctx context.Context, a dialect.Access) (dialect.Conn, error) {
	c, err := db.open(ctx, a, db.openings[a]...)
	if err != nil {
		return nil, err
	}
	return c, nil
}

// Close implements dialect.DB.
func (db *DB) Close() error {
	if db.link != nil {
		db.link.stop()
	}
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		db.pool.conns.Close()
	}()
	select {
	case <-closed:
	case <-time.After(pingTimeout): // a database that is silent will not say goodbye
	}
	return nil
}
