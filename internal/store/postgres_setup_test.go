package store

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/reknock/reknock/internal/store/dialect"
	"github.com/reknock/reknock/internal/testkit/storetest"
)

func TestTheURLsOfOtherClientsOpen(t *testing.T) {
	storetest.EachShared(t, func(t *testing.T, db string) {
		for _, more := range []string{
			"pgbouncer=true&connection_limit=1&pool_timeout=0&socket_timeout=5&statement_cache_size=0&sslaccept=accept_invalid_certs",
			"supa=base-pooler.x&uselibpqcompat=true&ssl=false",
			"keepalives=1&keepalives_idle=30&gssencmode=disable&sslcompression=0&fallback_application_name=x&ssl_min_protocol_version=TLSv1.2",
			"ApplicationName=app&prepareThreshold=0&reWriteBatchedInserts=true&connectTimeout=10&",
		} {
			must(t, write(t.Context(), open(t, Options{Location: db + "&" + more + "\n"}), func(tx *Tx) error { return addEvent(tx, more) }))
		}
	})
}

func TestAnUnknownParameterIsNamed(t *testing.T) {
	storetest.EachShared(t, func(t *testing.T, db string) {
		db = storetest.As("postgres:hunter2", db) + "&sslmdoe=require"
		wantRefusal(t, db, "sslmdoe, in the database URL")
		if _, err := Open(t.Context(), Options{Location: db}); strings.Contains(fmt.Sprint(err), "unavailable") {
			t.Error(err)
		}
	})
}

func setting(t *testing.T, s *Store, name string) (value string) {
	t.Helper()
	must(t, write(t.Context(), s, func(tx *Tx) error {
		_, err := tx.one(`SELECT current_setting($1)`, []any{name}, &value)
		return err
	}))
	return value
}

func TestTheServersOwnSettingsInAURLReachIt(t *testing.T) {
	t.Parallel()
	s := open(t, Options{Location: storetest.PostgreSQL.New(t) + "&work_mem=7MB&options=-c+lock_timeout%3D9s+-c%20jit=off"})
	if got := setting(t, s, "work_mem") + " " + setting(t, s, "lock_timeout"); got != "7MB 9s" {
		t.Errorf("they are %s", got)
	}
}

func TestCommitsAreFlushedWhateverTheDatabaseSays(t *testing.T) {
	t.Parallel()
	server := storetest.StartPostgres(t)
	for theirs, want := range map[string]string{"off": "on", "local": "on", "remote_write": "remote_write", "remote_apply": "remote_apply"} {
		server.Query(t, `ALTER DATABASE postgres SET synchronous_commit = `+theirs)
		pooler := server.StartPgBouncer(t)
		for _, db := range []string{server.Location(), pooler.Location()} {
			s := open(t, Options{Location: db, migrations: nextRelease(t, `CREATE TABLE seen AS SELECT current_setting('synchronous_commit');`)})
			inMigration, err := Read(t.Context(), s, func(v *View) (*string, error) { return first(v, `TABLE seen`, nil, dialect.Only[string]) })
			must(t, err)
			if inWrite := setting(t, s, "synchronous_commit"); inWrite != want || *inMigration != want {
				t.Errorf("%s became %s in a write, and %s in a migration", theirs, inWrite, *inMigration)
			}
		}
		if left := pooler.Query(t, `SHOW synchronous_commit`); left != theirs {
			t.Errorf("the pooler's other clients get %s, and not %s", left, theirs)
		}
	}
}

func TestAMissingRightIsNamedAsSQLThatMendsIt(t *testing.T) {
	t.Parallel()
	server := storetest.StartPostgres(t)
	mend := func(t *testing.T, want string, try func() error) {
		t.Helper()
		err := try()
		_, statements, _ := strings.Cut(fmt.Sprint(err), "run: ")
		if !strings.Contains(statements, want) || strings.Contains(fmt.Sprint(err), "unavailable") {
			t.Fatalf("got %v, want advice with %s", err, want)
		}
		server.Query(t, statements)
		must(t, try())
	}
	for _, role := range []string{"my-app", "MyApp", "user"} {
		quoted := `"` + role + `"`
		server.Query(t, `CREATE ROLE `+quoted+` LOGIN; REVOKE CONNECT ON DATABASE postgres FROM PUBLIC`)
		use := func(o Options) func() error {
			return func() error {
				o.Location = storetest.As(role, o.Location)
				s, err := Open(t.Context(), o)
				if err != nil {
					return err
				}
				return errors.Join(write(t.Context(), s, func(tx *Tx) error { return addEvent(tx, fmt.Sprint(o.migrations == nil)) }), s.Close())
			}
		}
		theirs := server.Location()
		must(t, open(t, Options{Location: theirs, Solo: true}).Ping(t.Context()))
		backUp := func() error {
			return Inspect(t.Context(), storetest.As(role, theirs), func(s *Snapshot) error { _, err := s.Extent(); return err })
		}
		server.Query(t, `GRANT pg_read_all_data TO `+quoted)
		mend(t, `GRANT CONNECT ON DATABASE "postgres" TO `+quoted, backUp)
		server.Query(t, `REVOKE pg_read_all_data FROM `+quoted)
		mend(t, "GRANT USAGE ON SCHEMA", backUp)
		mend(t, "GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES", use(Options{Location: theirs}))
		mend(t, "live OWNER TO "+quoted, use(Options{Location: theirs, migrations: nextRelease(t, widen)}))

		reserved := Options{Location: server.URL() + "&schema=order"}
		server.Query(t, `DROP SCHEMA IF EXISTS "order" CASCADE`)
		mend(t, `CREATE SCHEMA "order" AUTHORIZATION `+quoted, use(reserved))
		server.Query(t, `DROP SCHEMA "order" CASCADE; CREATE SCHEMA "order"`)
		mend(t, `GRANT CREATE ON SCHEMA "order" TO `+quoted, use(reserved))
	}
}
