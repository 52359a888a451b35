// Package storetest gives tests a database, so that none of them has to know which kind.
package storetest

import (
	"path/filepath"
	"testing"

	"github.com/reknock/reknock/internal/store"
)

// Location returns the place of a new, empty database, as --db takes it.
func Location(tb testing.TB) string {
	tb.Helper()
	return filepath.Join(tb.TempDir(), "reknock.db")
}

// Open opens a new, empty store, and closes it when the test ends.
func Open(tb testing.TB) *store.Store {
	tb.Helper()
	s, err := store.Open(tb.Context(), Location(tb))
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		if err := s.Close(); err != nil {
			tb.Error(err)
		}
	})
	return s
}
