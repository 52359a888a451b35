package postgres

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/reknock/reknock/internal/store/dialect"
)

// NoticeSize is what the text of a notice must stay under.
const NoticeSize = 8000

const noticeChannel = "reknock"

// Notify sends a text to all nodes. It uses a transaction, since a pooler may part a statement from its description outside one.
func (db *DB) Notify(ctx context.Context, text string) error {
	c, err := db.open(ctx, dialect.Writing, fixedOpening(`BEGIN`))
	if err != nil {
		return err
	}
	defer c.Rollback()
	return errors.Join(c.Exec(`SELECT pg_notify($1, $2)`, noticeChannel, text), c.Commit())
}

// Schema returns the name of the schema.
func (db *DB) Schema() string { return db.schema }

// listenerKey names the link in the data of the connection on which it listens.
const listenerKey = "listener"

func passToListener(pg *pgconn.PgConn, heard *pgconn.Notification) {
	if l, listens := pg.CustomData()[listenerKey].(*link); listens {
		l.cluster.Notice(heard.Payload)
	}
}

// InspectSessions ends abandoned writes, warns of a transaction that has been open for longer than patience, and fits the pool to
// the database's limits. It is for one goroutine to call regularly.
func (db *DB) InspectSessions(ctx context.Context, patience time.Duration) error {
	c, err := db.open(ctx, dialect.ReadingBriefly, db.openingFor(dialect.ReadingBriefly))
	if err != nil {
		return err
	}
	defer c.Rollback()
	if ended, err := endAbandoned(c); err != nil {
		return err
	} else if ended > 0 {
		db.log.Warn("ended transactions that a frozen or lost node had left open", "count", ended)
	}
	if err := db.vacuum.look(c, db.log, patience); err != nil {
		return err
	}
	return db.pool.fitLimits(c)
}

// endAbandoned ends the writes that have been in one statement for longer than their node
// waits. PostgreSQL has no timeout for a client that stops halfway through sending.
func endAbandoned(c dialect.Conn) (ended int, err error) {
	_, err = dialect.One(c, `SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity
		WHERE state = 'active' AND usename = current_user AND datname = current_database()
		AND query_start < now() - $1 * interval '1 millisecond'
		AND pid IN (SELECT pid FROM pg_locks WHERE relation = 'reknock'::regclass AND granted
			AND mode IN ('RowShareLock', 'ExclusiveLock'))`, []any{tripTimeout.Milliseconds()}, &ended)
	return ended, err
}
