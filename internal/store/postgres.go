package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	postgresWriters = 4
	postgresReaders = 4
	defaultSchema   = "reknock"
	connectTimeout  = 5 * time.Second
)

// postgresDB is the dialect that several nodes can share. It keeps nothing in a
// session, not even a prepared statement, so that a pooler may stand in between.
type postgresDB struct {
	config *pgxpool.Config
	schema string
	// Two pools, so that slow lists never keep a write from its connection.
	readers, writerPool *pgxpool.Pool
	link                *link // nil for a node that is solo
}

func openPostgres(ctx context.Context, o Options, announce func(News)) (*postgresDB, error) {
	db, err := parsePostgres(o.Location)
	if err != nil {
		return nil, err
	}
	var readersErr, writersErr error
	db.readers, readersErr = db.newPool(ctx, postgresReaders)
	db.writerPool, writersErr = db.newPool(ctx, postgresWriters+1) // and one to notify
	if err = errors.Join(readersErr, writersErr); err != nil {
		return nil, err
	}
	if err = db.setUp(ctx, o); err == nil && !o.Solo {
		err = db.startLink(ctx, o, announce)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("cannot open %s: %w", db, err), db.close())
	}
	return db, nil
}

// schemaForm needs no quoting in psql, and leaves PostgreSQL nothing to cut off.
var schemaForm = regexp.MustCompile(`^[a-z_][a-z0-9_]{0,62}$`)

func parsePostgres(url string) (*postgresDB, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, fmt.Errorf("cannot read the database URL (%s); it looks like postgres://user:password@host:5432/database, "+
			"with any special character in the password percent-encoded", causeOfBadURL(err))
	}
	c := config.ConnConfig
	db := &postgresDB{config: config, schema: cmp.Or(c.RuntimeParams["schema"], defaultSchema)}
	if !schemaForm.MatchString(db.schema) {
		return nil, errors.New("schema, in the database URL, must be up to 63 lower-case letters, digits or '_'")
	}
	delete(c.RuntimeParams, "schema")
	c.RuntimeParams["application_name"] = cmp.Or(c.RuntimeParams["application_name"], "reknock")
	c.RuntimeParams["client_encoding"] = "UTF8"
	c.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	c.ConnectTimeout = cmp.Or(c.ConnectTimeout, connectTimeout)
	if c.ValidateConnect == nil { // of several hosts, or after a failover, only the primary will do
		c.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
	}
	return db, nil
}

// causeOfBadURL quotes nothing of the URL: in one that cannot be read, any part may be the password.
func causeOfBadURL(err error) string {
	text := err.Error()
	text = text[strings.LastIndex(text, "`: ")+1:]
	cause, _, _ := strings.Cut(strings.TrimPrefix(text, ": "), " (")
	return cause
}

func (db *postgresDB) newPool(ctx context.Context, size int32) (*pgxpool.Pool, error) {
	config := db.config.Copy()
	config.MaxConns, config.MinConns, config.MinIdleConns = size, 0, 0
	config.PingTimeout = pingTimeout
	return pgxpool.NewWithConfig(ctx, config)
}

func (db *postgresDB) String() string {
	c := db.config.ConnConfig
	return fmt.Sprintf("postgres://%s@%s/%s?schema=%s", c.User, net.JoinHostPort(c.Host, strconv.Itoa(int(c.Port))), c.Database, db.schema)
}

func (*postgresDB) writers() int { return postgresWriters }

func (db *postgresDB) tell(news News) {
	if db.link != nil {
		db.link.tell(news)
	}
}

// postgresSettings hold for one transaction.
//
// The idle timeout frees the locks of a node that has frozen or been cut off. The
// planner is kept to index scans, for which every statement is written: live swings
// between empty and huge faster than its statistics can follow.
const postgresSettings = `
	SET LOCAL statement_timeout = '10s';
	SET LOCAL idle_in_transaction_session_timeout = '5s';
	SET LOCAL enable_seqscan = off;
	SET LOCAL enable_bitmapscan = off;
	SET LOCAL enable_hashjoin = off;
	SET LOCAL enable_mergejoin = off;
	SET LOCAL jit = off;`

// postgresOpenings each lock the table reknock before any other lock is taken. It is
// the gate that lets a write run alone, and that lets a migration wait for everyone.
var postgresOpenings = map[access]struct{ begin, gate string }{
	reading:      {"REPEATABLE READ READ ONLY", "ACCESS SHARE"},
	writing:      {"READ COMMITTED", "ROW SHARE"},
	writingAlone: {"READ COMMITTED", "EXCLUSIVE"},
}

func (db *postgresDB) begin(ctx context.Context, a access) (conn, error) {
	pool := db.writerPool
	if a == reading {
		pool = db.readers
	}
	opening := fmt.Sprintf(`BEGIN ISOLATION LEVEL %s; SET LOCAL search_path = "%s"; %s LOCK TABLE reknock IN %s MODE;`,
		postgresOpenings[a].begin, db.schema, postgresSettings, postgresOpenings[a].gate)
	c, err := db.open(ctx, pool, a, opening)
	if errors.Is(err, errHungUp) {
		// It broke while it lay in the pool, and most likely so did the others.
		pool.Reset()
		c, err = db.open(ctx, pool, a, opening)
	}
	if err != nil {
		return nil, err
	}
	return c, nil
}

func (db *postgresDB) close() error {
	if db.link != nil {
		db.link.stop()
	}
	db.readers.Close()
	db.writerPool.Close()
	return nil
}
