package store

import (
	"slices"
	"testing"

	"github.com/reknock/reknock/internal/store/storetest"
)

// A column that a migration adds, and Tables lacks, would be lost by each export.
func TestTablesHasEveryColumnOfTheSchema(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db string) {
		s := open(t, Options{Location: db})
		sql := `SELECT t.name || '.' || c.name FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table'`
		if s.db.writers() > 1 {
			sql = `SELECT table_name || '.' || column_name FROM information_schema.columns WHERE table_schema = current_schema()`
		}
		inSchema, err := Read(t.Context(), s, func(v *View) ([]string, error) {
			must(t, v.conn.liftLimits())
			return collect(v, sql, nil, only[string])
		})
		must(t, err)
		left := []string{"reknock.schema_version", "ids.last", "sessions.digest", "sessions.token", "sessions.proof", "sessions.expires_at"}
		left = append(left, "digests.digest", "digests.seq", "filings.part", "filings.through") // an index, which a load makes anew
		inSchema = slices.DeleteFunc(inSchema, func(column string) bool { return slices.Contains(left, column) })
		var listed []string
		for _, table := range Tables {
			listed = append(listed, mapped(table.Columns, func(c Column) string { return table.Name + "." + c.Name })...)
		}
		if slices.Sort(listed); !slices.Equal(listed, slices.Sorted(slices.Values(inSchema))) {
			t.Errorf("Tables has %v, and the schema %v", listed, inSchema)
		}
	})
}
