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

	"github.com/reknock/reknock/internal/store/dialect"
)

const writers = 4

// DB is a schema in a database.
type DB struct {
	config   *pgxpool.Config
	schema   string
	log      *slog.Logger
	pool     *pool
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
	db.log, db.config.AfterConnect = o.Log, db.startSession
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

// Begin implements dialect.DB. It sends nothing yet: the opening travels with the first statements.
func (db *DB) Begin(ctx context.Context, a dialect.Access) (dialect.Conn, error) {
	c, err := db.open(ctx, a, db.openingFor(a))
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
