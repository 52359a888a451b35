package storetest

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/reknock/reknock/internal/testkit/sandbox"
)

// Server is a throw-away PostgreSQL, or a PgBouncer in front of one, on a free port of loopback.
type Server struct {
	*sandbox.Sandbox
	port    int
	command []string
	signal  string // ends it at once
	halt    func()
}

var schemas atomic.Int64

// Location returns the URL of a new schema.
func (s *Server) Location() string {
	return fmt.Sprintf("%s&schema=test_%d", s.URL(), schemas.Add(1))
}

// URL names no schema.
func (s *Server) URL() string {
	return fmt.Sprintf("postgres://postgres@127.0.0.1:%d/postgres?sslmode=disable", s.port)
}

// StartPostgres starts a PostgreSQL for one test, which may stop it.
func StartPostgres(tb testing.TB) *Server {
	tb.Helper()
	s, err := newPostgres(sandbox.Initdb.OrSkip(tb))
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { s.Stop(); s.Remove() })
	return s
}

// StartSkewedPostgres is StartPostgres with a clock_timestamp() that is ahead by skew. libfaketime would not
// do: a signal handler under it can see the real time, and PostgreSQL's timeouts then fire at random.
func StartSkewedPostgres(tb testing.TB, skew time.Duration) *Server {
	tb.Helper()
	s := StartPostgres(tb)
	s.Query(tb, fmt.Sprintf(`ALTER FUNCTION pg_catalog.clock_timestamp() RENAME TO true_clock;
		CREATE FUNCTION pg_catalog.clock_timestamp() RETURNS timestamptz LANGUAGE sql AS $$SELECT true_clock() + interval '%f seconds'$$`, skew.Seconds()))
	return s
}

func newPostgres(initdb string, flags ...string) (*Server, error) {
	s, err := newServer()
	if err != nil {
		return nil, err
	}
	err = s.Run(initdb, "--pgdata=data", "--username=postgres", "--auth=trust",
		"--encoding=UTF8", "--locale=C", "--no-sync")
	if err != nil {
		return nil, err
	}
	return s, s.startPostgres(initdb, flags...)
}

func (s *Server) startPostgres(initdb string, flags ...string) error {
	s.signal = "QUIT" // unlike KILL, it takes the backends and the shared memory along
	s.command = []string{
		sandbox.Beside(initdb, "postgres"), "-D", "data", "-p", fmt.Sprint(s.port),
		"-c", "listen_addresses=127.0.0.1", "-c", "unix_socket_directories=", "-c", "max_connections=500",
	}
	s.command = append(s.command, flags...)
	return s.start()
}

// StartPgBouncer starts one in front of s for one test, with more lines for its config.
func (s *Server) StartPgBouncer(tb testing.TB, lines ...string) *Server {
	tb.Helper()
	pooler, err := newPgBouncer(sandbox.PgBouncer.OrSkip(tb), s, lines...)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { pooler.Stop(); pooler.Remove() })
	return pooler
}

func newPgBouncer(program string, behind *Server, lines ...string) (*Server, error) {
	s, err := newServer()
	if err != nil {
		return nil, err
	}
	// Round robin hands out another session for each transaction, so nothing that relies on one can pass.
	config := fmt.Sprintf("[databases]\npostgres = host=127.0.0.1 port=%d user=postgres\n"+
		"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = %d\nunix_socket_dir =\nauth_type = any\n"+
		"pool_mode = transaction\nserver_round_robin = 1\ndefault_pool_size = 200\nmax_client_conn = 500\n", behind.port, s.port)
	if _, err := s.Write("pgbouncer.ini", config+strings.Join(lines, "\n")); err != nil {
		return nil, err
	}
	s.command, s.signal = []string{program, "pgbouncer.ini"}, "KILL"
	return s, s.start()
}

func newServer() (s *Server, err error) {
	s = &Server{}
	if s.port, err = sandbox.FreePort(); err == nil {
		s.Sandbox, err = sandbox.New(sandbox.NotRoot)
	}
	return s, err
}

// Start starts a server that was stopped, and waits until it answers.
func (s *Server) Start(tb testing.TB) {
	tb.Helper()
	if err := s.start(); err != nil {
		tb.Fatal(err)
	}
}

func (s *Server) start() (err error) {
	if s.halt, err = s.Spawn(s.command, s.signal); err != nil {
		return err
	}
	return s.Await(s.command[0], func(ctx context.Context) error {
		conn, err := pgconn.Connect(ctx, s.URL())
		if err != nil {
			return err
		}
		return conn.Close(ctx)
	})
}

// Configure adds lines to postgresql.conf, and restarts the server.
func (s *Server) Configure(tb testing.TB, lines ...string) {
	tb.Helper()
	s.Stop()
	if err := s.Run("sh", "-c", `echo "$1" >>data/postgresql.conf`, "sh", strings.Join(lines, "\n")); err != nil {
		tb.Fatal(err)
	}
	s.Start(tb)
}

// Query runs statements as the superuser, and returns the first value that the last of them selects, if any.
func (s *Server) Query(tb testing.TB, statements string) string {
	tb.Helper()
	conn, err := pgconn.Connect(tb.Context(), s.URL())
	if err != nil {
		tb.Fatal(err)
	}
	defer conn.Close(tb.Context())
	results, err := conn.Exec(tb.Context(), statements).ReadAll()
	if err != nil {
		tb.Fatalf("%s: %v", statements, err)
	}
	if rows := results[len(results)-1].Rows; len(rows) > 0 {
		return string(rows[0][0])
	}
	return ""
}

// As returns a URL of these servers for another role.
func As(role, url string) string { return strings.Replace(url, "postgres@", role+"@", 1) }

// Stop ends the server without warning, as a crash would.
func (s *Server) Stop() { s.halt() }

// Scratch starts a PostgreSQL outside any test. It ends with the process.
func Scratch(flags ...string) (*Server, error) {
	program, err := sandbox.Initdb.Find()
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errors.ErrUnsupported, err)
	}
	return newPostgres(program, flags...)
}

// The servers that the tests of one package share. They end with its process.
var shared struct {
	postgres, pgbouncer once
}

type once struct {
	sync.Once
	server *Server
	err    error
}

func (o *once) get(tb testing.TB, start func() (*Server, error)) *Server {
	tb.Helper()
	if o.Do(func() { o.server, o.err = start() }); o.err != nil {
		tb.Fatal(o.err)
	}
	return o.server
}

func sharedPostgres(tb testing.TB) *Server {
	tb.Helper()
	initdb := sandbox.Initdb.OrSkip(tb)
	// No test stops this one, and to flush each new schema would be a third of their time.
	return shared.postgres.get(tb, func() (*Server, error) { return newPostgres(initdb, "-c", "fsync=off") })
}

func sharedPgBouncer(tb testing.TB) *Server {
	tb.Helper()
	program, behind := sandbox.PgBouncer.OrSkip(tb), sharedPostgres(tb)
	return shared.pgbouncer.get(tb, func() (*Server, error) { return newPgBouncer(program, behind) })
}
