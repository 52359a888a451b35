package store

import (
	"cmp"
	"testing"

	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/testkit/storetest"
)

// use has a delivery ask for the effect k, and apply it if it is the first.
func use(id delivery.ID) func(*Tx) error {
	return func(tx *Tx) error {
		r := delivery.Receipt{Delivery: id, Attempt: 1, Token: 1}
		e, err := tx.Effect("q", "k")
		e.Finish(r, true, nil)
		return cmp.Or(err, tx.SaveEffect(e), tx.SaveUse(e, r))
	}
}

func remove(id int64) func(*Tx) error {
	return func(tx *Tx) error { return tx.removeUses([]int64{id}) }
}

// overlap keeps first from committing until second has ended, or is waiting for it.
func overlap(t *testing.T, s *Store, first, second func(*Tx) error) {
	t.Helper()
	ended := make(chan error, 1)
	must(t, write(t.Context(), s, func(tx *Tx) error {
		err := cmp.Or(first(tx), errOf(tx.schemaVersion())) // the query sends the changes
		go func() { ended <- write(t.Context(), s, second) }()
		return cmp.Or(err, awaitWaiter(tx, ended))
	}))
	must(t, <-ended)
}

// awaitWaiter returns once another write is waiting for tx, or has ended.
func awaitWaiter(tx *Tx, ended <-chan error) (err error) {
	const blocked = `SELECT pid FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY(pg_blocking_pids(pid))`
	for waits := false; !waits && err == nil && len(ended) == 0; {
		waits, err = tx.one(blocked, nil, new(int64))
	}
	return err
}

func TestAnEffectLastsAsLongAsItsUsersThoughRetentionOverlapsThem(t *testing.T) {
	storetest.EachShared(t, func(t *testing.T, db string) {
		s := open(t, Options{Location: db})
		want := func(when string, kept bool) {
			t.Helper()
			e, err := Write(t.Context(), s, func(tx *Tx) (*Effect, error) { return tx.Effect("q", "k") })
			if must(t, err); e.Applied != kept {
				t.Fatalf("%s, the effect is %+v", when, e)
			}
		}
		must(t, write(t.Context(), s, use(1)))
		overlap(t, s, use(2), remove(1))
		want("after one user came as the other went", true)

		must(t, write(t.Context(), s, use(3)))
		overlap(t, s, remove(2), remove(3))
		want("after the last two went at once", false)
	})
}
