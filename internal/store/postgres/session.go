package postgres

import (
	"context"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/reknock/reknock/internal/store/dialect"
)

const (
	// mostDescribed bounds a session's memory.
	mostDescribed = 300
	// planLife is short because a plan that was made for an empty table may be a bad one a moment later.
	planLife = time.Second

	sessionKey = "session"
)

// isDirect reports whether a connection has a session to itself. A pooler gives itself away by a process id of its own.
func isDirect(ctx context.Context, pg *pgconn.PgConn) (bool, error) {
	results, err := pg.Exec(ctx, `SELECT pg_backend_pid()`).ReadAll()
	return err == nil && string(results[0].Rows[0][0]) == strconv.FormatUint(uint64(pg.PID()), 10), err
}

// session is what a connection keeps between transactions: the types of its statements' parameters. If it is direct, the server
// also keeps the writers' statements and their plans: to parse and plan those of a small write takes longer than to run them.
type session struct {
	direct    bool
	described map[statementKey]*pgconn.StatementDescription
	planned   time.Time
	varying   map[dialect.Insertion][]bool
}

func (db *DB) startSession(ctx context.Context, conn *pgx.Conn) error {
	ctx, cancel := context.WithTimeout(ctx, tripTimeout)
	defer cancel()
	direct, err := isDirect(ctx, conn.PgConn())
	if !direct {
		return err
	}
	sessionOf(conn).direct = true
	return conn.PgConn().Exec(ctx, settings(db.schema, false)).Close()
}

func sessionOf(conn *pgx.Conn) *session {
	data := conn.PgConn().CustomData()
	if data[sessionKey] == nil {
		data[sessionKey] = &session{described: map[statementKey]*pgconn.StatementDescription{}, varying: map[dialect.Insertion][]bool{}}
	}
	return data[sessionKey].(*session)
}

// arraysFor says which columns of an insert go as arrays: those in which rows have differed, now or in an earlier insert.
// Without that memory, mixed work would need a new statement for nearly each insert. The first column is always an array, to give the number of rows.
func (s *session) arraysFor(into *dialect.Insertion, rows [][]any) []bool {
	if s.varying[*into] == nil {
		s.varying[*into] = make([]bool, len(rows[0]))
	}
	varying := s.varying[*into]
	for i := range varying {
		varying[i] = varying[i] || i == 0 || slices.ContainsFunc(rows[1:], func(row []any) bool { return !dialect.Same(row[i], rows[0][i]) })
	}
	return varying
}

// forgetOldPlans returns a statement for the beginning of a transaction, or none.
func (s *session) forgetOldPlans() []string {
	if !s.direct || time.Since(s.planned) < planLife {
		return nil
	}
	s.planned = time.Now()
	return []string{`DISCARD PLANS`}
}

type statementKey struct {
	sql      string
	prepared bool
}

// keyOf leaves the statements of a read unprepared, since the best plan for a list depends on its arguments.
func (s *session) keyOf(sql string, a dialect.Access) statementKey {
	return statementKey{sql, s.direct && a.Writes()}
}

func (s *session) knowsAll(statements []statement, a dialect.Access) bool {
	return !slices.ContainsFunc(statements, func(st statement) bool { return s.described[s.keyOf(st.sql, a)] == nil })
}

// forgetIfFull makes room for statements that the session has yet to see.
func (s *session) forgetIfFull(ctx context.Context, pg *pgconn.PgConn) error {
	if len(s.described) <= mostDescribed {
		return nil
	}
	clear(s.described)
	if !s.direct {
		return nil
	}
	return pg.Exec(ctx, `DEALLOCATE ALL`).Close()
}

// describe costs a round trip the first time.
func (s *session) describe(ctx context.Context, pg *pgconn.PgConn, key statementKey) (d *pgconn.StatementDescription, err error) {
	d = s.described[key]
	if d != nil {
		return d, nil
	}
	var name string
	if key.prepared {
		name = "s" + strconv.Itoa(len(s.described))
	}
	if d, err = pg.Prepare(ctx, name, key.sql, nil); err == nil {
		s.described[key] = d
	}
	return d, err
}

// A builder grows to the size of the largest statement.
var builders = sync.Pool{New: func() any { return new(pgx.ExtendedQueryBuilder) }}

func (s *session) encode(ctx context.Context, conn *pgx.Conn, statements []statement, a dialect.Access) (*pgconn.Batch, error) {
	batch := &pgconn.Batch{}
	b := builders.Get().(*pgx.ExtendedQueryBuilder)
	defer builders.Put(b)
	for _, st := range statements {
		d, err := s.describe(ctx, conn.PgConn(), s.keyOf(st.sql, a))
		if err == nil {
			err = b.Build(conn.TypeMap(), d, st.args)
		}
		switch {
		case err != nil:
			return nil, err
		case d.Name != "":
			batch.ExecPrepared(d.Name, b.ParamValues, b.ParamFormats, b.ResultFormats)
		default:
			batch.ExecParams(d.SQL, b.ParamValues, d.ParamOIDs, b.ParamFormats, b.ResultFormats)
		}
	}
	return batch, nil
}
