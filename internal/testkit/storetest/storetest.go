// Package storetest gives tests a database of each kind, so that none of them has to know which.
// It starts its own PostgreSQL and PgBouncer, and skips what is not installed.
package storetest

import (
	"path/filepath"
	"testing"
)

// Kind is one kind of database.
type Kind struct {
	Name string
	// New returns the place of a new, empty database, as --db takes it.
	New func(testing.TB) string
}

// The kinds.
var (
	SQLite     = Kind{"sqlite", func(tb testing.TB) string { return filepath.Join(tb.TempDir(), "reknock.db") }}
	PostgreSQL = Kind{"postgres", func(tb testing.TB) string { return sharedPostgres(tb).Location() }}
	PgBouncer  = Kind{"pgbouncer", func(tb testing.TB) string { return sharedPgBouncer(tb).Location() }}
)

// Kinds is all of them.
var Kinds = []Kind{SQLite, PostgreSQL, PgBouncer}

// Each runs test on a new database of each kind, in parallel with others.
func Each(t *testing.T, test func(t *testing.T, db string)) {
	t.Helper()
	each(t, test, Kinds...)
}

// EachShared is Each for the kinds that several nodes may use.
func EachShared(t *testing.T, test func(t *testing.T, db string)) {
	t.Helper()
	each(t, test, PostgreSQL, PgBouncer)
}

func each(t *testing.T, test func(t *testing.T, db string), kinds ...Kind) {
	t.Parallel()
	for _, kind := range kinds {
		t.Run(kind.Name, func(t *testing.T) {
			t.Parallel()
			test(t, kind.New(t))
		})
	}
}
