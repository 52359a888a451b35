package store

import (
	"io/fs"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/reknock/reknock/internal/store/dialect"
	"github.com/reknock/reknock/internal/testkit/storetest"
)

// A column that a migration adds, and Tables lacks, would be lost by each export.
func TestTablesHasEveryColumnOfTheSchema(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db string) {
		s := open(t, Options{Location: db})
		sql := `SELECT t.name || '.' || c.name FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table'`
		if s.db.Writers() > 1 {
			sql = `SELECT table_name || '.' || column_name FROM information_schema.columns WHERE table_schema = current_schema()`
		}
		inSchema, err := Read(t.Context(), s, func(v *View) ([]string, error) {
			must(t, v.conn.LiftLimits())
			return collect(v, sql, nil, dialect.Only[string])
		})
		must(t, err)
		left := []string{"reknock.schema_version", "ids.last", "sessions.digest", "sessions.token", "sessions.proof", "sessions.expires_at"}
		left = append(left, "digests.digest", "digests.seq", "filings.part", "filings.through", "removed_events.letter", "removed_events.seq") // an index, which a load makes anew
		left = append(left, "polls.request", "polls.poll", "polls.ends_at", "stalled.name", "locks.name")
		left = append(left, "deduplication.name", "deduplication.event_id", "deduplication.delivery_id", "deduplication.ends_at")
		left = append(left, "running.provider", "running.way", "running.shard", "running.n") // a load works them out
		left = append(left, prefixed("flows.", strings.Split(flowColumns, ", "))...)
		inSchema = slices.DeleteFunc(inSchema, func(column string) bool { return slices.Contains(left, column) })
		var listed []string
		for _, table := range Tables {
			if deliveries := deliveryTableOf(table); deliveries != nil { // see TestEveryFieldOfADeliverySurvivesACopy
				listed = append(listed, prefixed(table.Name+".", strings.Split(deliveries.add.Columns, ", "))...)
				continue
			}
			listed = append(listed, dialect.Mapped(table.Columns, func(c Column) string { return table.Name + "." + c.Name })...)
		}
		if slices.Sort(listed); !slices.Equal(listed, slices.Sorted(slices.Values(inSchema))) {
			t.Errorf("Tables has %v, and the schema %v", listed, inSchema)
		}
	})
}

func TestVersionIsThatOfANewStore(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db string) {
		if version, err := Read(t.Context(), open(t, Options{Location: db}), (*View).schemaVersion); version != Version {
			t.Errorf("it is %d (%v)", version, err)
		}
	})
}

func TestAPublicationOfAllTablesHindersNoStartOrMigration(t *testing.T) {
	server := storetest.StartPostgres(t)
	first, err := fs.ReadFile(migrations, "migrations/postgres/00001_schema.sql")
	must(t, err)
	fresh, old := server.Location(), server.Location()
	s, err := Open(t.Context(), Options{Location: old, migrations: fstest.MapFS{"migrations/postgres/1.sql": {Data: first}}})
	must(t, err)
	must(t, s.Close())
	storetest.Exec(t, old, `CREATE PUBLICATION everything FOR ALL TABLES`)
	for _, db := range []string{fresh, old} {
		s := open(t, Options{Location: db})
		open(t, Options{Location: db, migrations: nextRelease(t, widen)})
		keyless, err := Read(t.Context(), s, func(v *View) ([]string, error) {
			return collect(v, `SELECT relname::text FROM pg_class WHERE relnamespace = current_schema()::regnamespace AND relkind = 'r' AND relreplident <> 'f'
				AND NOT EXISTS (SELECT 1 FROM pg_index WHERE indrelid = pg_class.oid AND indisprimary)`, nil, dialect.Only[string])
		})
		if len(keyless) > 0 || err != nil {
			t.Errorf("PostgreSQL would refuse to update %v (%v)", keyless, err)
		}
	}
}
