package storetest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/reknock/reknock/internal/testkit/sandbox"
)

// Pair is a PostgreSQL and the standby that each of its commits waits for.
type Pair struct{ Primary, Standby *Server }

// StartPair starts one for one test.
func StartPair(tb testing.TB) Pair {
	tb.Helper()
	primary, initdb := StartPostgres(tb), sandbox.Initdb.OrSkip(tb)
	standby, err := newServer()
	if err == nil {
		err = standby.Run(sandbox.Beside(initdb, "pg_basebackup"), "--pgdata=data", "--dbname="+primary.URL(),
			"--write-recovery-conf", "--checkpoint=fast", "--no-sync")
	}
	if err == nil {
		err = standby.startPostgres(initdb, "-c", "wal_retrieve_retry_interval=100ms")
	}
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { standby.Stop(); standby.Remove() })
	primary.Configure(tb, "synchronous_standby_names = '*'")
	return Pair{primary, standby}
}

// Location returns the URL of a new schema on whichever of the two takes writes.
func (p Pair) Location() string {
	return strings.Replace(p.Primary.Location(), "@", fmt.Sprintf("@127.0.0.1:%d,", p.Standby.port), 1)
}

// Promote returns once the standby takes writes.
func (p Pair) Promote(tb testing.TB) {
	tb.Helper()
	if err := p.Standby.Run(sandbox.Beside(sandbox.Initdb.OrSkip(tb), "pg_ctl"), "promote", "--pgdata=data"); err != nil {
		tb.Fatal(err)
	}
}

// Exec runs statements that must succeed on the database of a Location, and in its schema.
func Exec(tb testing.TB, location, statements string) {
	tb.Helper()
	url, schema, named := strings.Cut(location, "&schema=")
	if named {
		statements = "SET LOCAL search_path = " + schema + ";" + statements
	}
	conn, err := pgx.Connect(tb.Context(), url)
	if err == nil {
		defer conn.Close(tb.Context())
		_, err = conn.Exec(tb.Context(), statements)
	}
	if err != nil {
		tb.Fatal(err)
	}
}
