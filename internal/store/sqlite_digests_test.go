package store

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/reknock/reknock/internal/store/dialect"
	"github.com/reknock/reknock/internal/store/sqlite"
	"github.com/reknock/reknock/internal/testkit/storetest"
)

func ids(n int) (all []string) {
	for i := range n {
		all = append(all, fmt.Sprint("e", i))
	}
	return all
}

func wantEvents(t *testing.T, v *View, among []string, want map[string]bool) {
	t.Helper()
	found, err := v.Events(among)
	if got, want := slices.Sorted(maps.Keys(found)), slices.Sorted(maps.Keys(want)); err != nil || !slices.Equal(got, want) {
		t.Errorf("found %v (%v), want %v", got, err, want)
	}
}

func wrongDigests(t *testing.T, s *Store) []string {
	t.Helper()
	findings, err := Read(t.Context(), s, func(v *View) ([]string, error) { return v.conn.Damage() })
	must(t, err)
	return findings
}

// churn removes and adds a few of all events, and keeps seen up to date.
func churn(tx *Tx, dice *rand.Rand, all []string, seen map[string]bool) (err error) {
	for range 6 {
		id := all[dice.IntN(len(all))]
		if seen[id] {
			delete(seen, id)
			err = cmp.Or(err, tx.exec(`DELETE FROM events WHERE id = $1`, id))
		}
		if dice.IntN(4) > 0 {
			seen[id], err = true, cmp.Or(err, addEvent(tx, id))
		}
	}
	return err
}

func TestAnEventIsFoundThroughIndexingRollbacksRemovalsAndRestarts(t *testing.T) {
	t.Parallel()
	dice, all, committed := rand.New(rand.NewPCG(1, 1)), ids(60), map[string]bool{}
	options := Options{Location: storetest.SQLite.New(t), Rig: Rig{SQLite: sqlite.Tuning{PendingDigests: 8}}}
	s, err := Open(t.Context(), options)
	must(t, err)
	defer func() { must(t, s.Close()) }()
	errUndone := errors.New("undone")
	for step := 0; step < 400 && !t.Failed(); step++ {
		seen := maps.Clone(committed)
		err := write(t.Context(), s, func(tx *Tx) error {
			err := churn(tx, dice, all, seen)
			if wantEvents(t, &tx.View, all, seen); dice.IntN(4) == 0 {
				return cmp.Or(err, errUndone)
			}
			return err
		})
		if !errors.Is(err, errUndone) {
			must(t, err)
			committed = seen
		}
		if step%50 == 49 {
			must(t, s.Close())
			s, err = Open(t.Context(), options)
			must(t, err)
		}
		_, err = Read(t.Context(), s, func(v *View) (any, error) { wantEvents(t, v, all, committed); return nil, nil })
		must(t, err)
		if findings := wrongDigests(t, s); len(findings) > 0 {
			t.Error(findings)
		}
	}
}

func TestASnapshotFindsWhatIsIndexedAfterItBegan(t *testing.T) {
	t.Parallel()
	s := open(t, Options{Location: storetest.SQLite.New(t), Rig: Rig{SQLite: sqlite.Tuning{PendingDigests: 1}}})
	all, want := ids(20), map[string]bool{}
	must(t, write(t.Context(), s, func(tx *Tx) (err error) {
		for _, id := range all {
			want[id], err = true, cmp.Or(err, addEvent(tx, id))
		}
		return err
	}))
	_, err := Read(t.Context(), s, func(v *View) (any, error) {
		wantEvents(t, v, all, want)
		for _, id := range []string{"indexes them", "lets them go"} {
			must(t, write(t.Context(), s, func(tx *Tx) error { return addEvent(tx, id) }))
		}
		wantEvents(t, v, all, want)
		return nil, nil
	})
	must(t, err)
	indexed, err := Read(t.Context(), s, func(v *View) (*int, error) { return first(v, `SELECT count(*) FROM digests`, nil, dialect.Only[int]) })
	if must(t, err); *indexed < len(all) {
		t.Errorf("only %d digests have left memory", *indexed)
	}
}

func TestACheckFindsADigestThatIsIndexedWrongly(t *testing.T) {
	t.Parallel()
	for name, spoil := range map[string]func(*Tx) error{
		"missing":     func(tx *Tx) error { return tx.exec(`DELETE FROM digests`) },
		"misplaced":   func(tx *Tx) error { return tx.exec(`UPDATE digests SET seq = seq + 1`) },
		"left behind": func(tx *Tx) error { return tx.exec(`INSERT INTO digests VALUES ('x', 99)`) },
		"ahead":       func(tx *Tx) error { return tx.exec(`UPDATE ids SET last = 0`) },
		"twice":       func(tx *Tx) error { return addEvent(tx, "e0") },
		"twice anew":  func(tx *Tx) error { return cmp.Or(addEvent(tx, "new"), addEvent(tx, "new")) },
	} {
		s := open(t, Options{Location: storetest.SQLite.New(t), Rig: Rig{SQLite: sqlite.Tuning{PendingDigests: 1}}})
		for _, id := range ids(10) {
			must(t, write(t.Context(), s, func(tx *Tx) error { return addEvent(tx, id) }))
		}
		must(t, write(t.Context(), s, spoil))
		if len(wrongDigests(t, s)) == 0 {
			t.Errorf("%s: nothing was found", name)
		}
	}
}
