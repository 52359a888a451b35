package store

import (
	"context"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

const (
	// mostPrepared bounds a session's memory. An insert has a text for each set of columns in which its rows differ.
	mostPrepared = 200
	// planLife is short because a plan that was made for an empty table may be a bad one a moment later.
	planLife = time.Second

	sessionKey = "session"
)

// isDirect reports whether a connection has a session to itself. A pooler gives itself away by a process id of its own.
func isDirect(ctx context.Context, pg *pgconn.PgConn) (bool, error) {
	results, err := pg.Exec(ctx, `SELECT pg_backend_pid()`).ReadAll()
	return err == nil && string(results[0].Rows[0][0]) == strconv.FormatUint(uint64(pg.PID()), 10), err
}

// session is what a writer keeps between transactions, if no pooler stands in between: its statements and
// their plans. To parse and plan those of a small write takes longer than to run them.
type session struct {
	prepared map[string]bool
	planned  time.Time
}

func startSession(ctx context.Context, conn *pgx.Conn) error {
	ctx, cancel := context.WithTimeout(ctx, tripTimeout)
	defer cancel()
	direct, err := isDirect(ctx, conn.PgConn())
	if direct {
		conn.PgConn().CustomData()[sessionKey] = &session{prepared: map[string]bool{}}
	}
	return err
}

// sessionOf returns nil for a connection that may keep nothing.
func sessionOf(conn *pgx.Conn) *session {
	s, _ := conn.PgConn().CustomData()[sessionKey].(*session)
	return s
}

// forgetOldPlans returns a statement for the beginning of a transaction, or "".
func (s *session) forgetOldPlans() string {
	if s == nil || time.Since(s.planned) < planLife {
		return ""
	}
	s.planned = time.Now()
	return ` DISCARD PLANS;`
}

func (s *session) prepare(ctx context.Context, conn *pgx.Conn, batch *pgx.Batch) error {
	if s == nil {
		return nil
	}
	if len(s.prepared) > mostPrepared {
		if err := conn.DeallocateAll(ctx); err != nil {
			return err
		}
		clear(s.prepared)
	}
	for _, query := range batch.QueuedQueries {
		if _, err := conn.Prepare(ctx, query.SQL, query.SQL); err != nil { // at no cost, if it has been
			return err
		}
		s.prepared[query.SQL] = true
	}
	return nil
}
