package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/store/dialect"
	"github.com/reknock/reknock/internal/testkit/storetest"
)

// beAlone has a write run while no other does.
func beAlone(tx *Tx) error { return tx.LockQueues(make([]string, mostQueueLocks+1)...) }

// together runs the writes in order and in one group.
func together(t *testing.T, s *Store, writes ...func(*Tx) error) []error {
	t.Helper()
	return inOneGroup(t, s, dialect.Mapped(writes, func(fn func(*Tx) error) func() error {
		return func() error { return write(t.Context(), s, fn) }
	})...)
}

// inOneGroup keeps the writer whose turn it is busy until all calls have arrived, in order.
func inOneGroup(t *testing.T, s *Store, calls ...func() error) []error {
	t.Helper()
	var done sync.WaitGroup
	busy := make(chan struct{})
	done.Go(func() { _ = write(t.Context(), s, func(*Tx) error { <-busy; return nil }) })
	synctest.Wait()
	errs := make([]error, len(calls))
	for i, call := range calls {
		done.Go(func() { errs[i] = call() })
		synctest.Wait()
	}
	close(busy)
	done.Wait()
	return errs
}

// inBubble runs test on a new store of each kind, in virtual time.
func inBubble(t *testing.T, test func(*testing.T, *Store)) {
	storetest.Each(t, func(t *testing.T, db string) {
		synctest.Test(t, func(t *testing.T) { test(t, open(t, Options{Location: db, Solo: true})) })
	})
}

func TestWritesThatArriveTogetherShareACommit(t *testing.T) {
	inBubble(t, func(t *testing.T, s *Store) {
		commits := 0
		s.Watch(func(news News) { commits += len(news.Due) })
		var writes []func(*Tx) error
		for i := range 50 {
			writes = append(writes, func(tx *Tx) error { return addEvent(tx, fmt.Sprint(i)) })
		}
		if err := errors.Join(together(t, s, writes...)...); err != nil || commits != 1 || len(stored(t, s)) != 50 {
			t.Errorf("%d commits stored %d events (%v)", commits, len(stored(t, s)), err)
		}
	})
}

func TestAFailingWriteLeavesNothingAndSparesItsNeighbours(t *testing.T) {
	inBubble(t, func(t *testing.T, s *Store) {
		refusal := errors.New("no")
		errs := together(t, s,
			func(tx *Tx) error { return addEvent(tx, "a") },
			func(tx *Tx) error { // breaks a constraint, which a later statement may be the one to find
				return errors.Join(addEvent(tx, "clash"), tx.exec(`INSERT INTO queue_changes VALUES ('q', 0), ('q', 0)`))
			},
			func(*Tx) error { return refusal },
			func(tx *Tx) error { return errors.Join(addEvent(tx, "half"), refusal) },
			func(tx *Tx) error { panic(addEvent(tx, "panic")) },
			beAlone,
			func(tx *Tx) error { return addEvent(tx, "z") },
		)
		for i, fails := range []bool{false, true, true, true, true, false, false} {
			if (errs[i] != nil) != fails {
				t.Errorf("write %d: %v", i, errs[i])
			}
		}
		if got := stored(t, s); !slices.Equal(got, []string{"a", "z"}) {
			t.Errorf("stored %v", got)
		}
	})
}

func TestAClosureFindsWhatItHasAdded(t *testing.T) {
	inBubble(t, func(t *testing.T, s *Store) {
		found, err := Write(t.Context(), s, func(tx *Tx) (map[delivery.ID]*Delivery, error) {
			addErr := addEvent(tx, "e")
			found, err := tx.Deliveries(1)
			return found, errors.Join(addErr, err)
		})
		if len(found) != 1 || err != nil {
			t.Errorf("found %v (%v)", found, err)
		}
	})
}

func TestReadsDoNotWaitForTheWriter(t *testing.T) {
	inBubble(t, func(t *testing.T, s *Store) {
		_, err := Write(t.Context(), s, func(tx *Tx) (*Event, error) {
			if err := beAlone(tx); err != nil {
				return nil, err
			}
			addErr := addEvent(tx, "uncommitted")
			e, err := tx.Event("uncommitted")
			if got := stored(t, s); e == nil || len(got) != 0 {
				t.Errorf("the writer saw %v, and a reader %v", e, got)
			}
			return e, errors.Join(addErr, err)
		})
		if err != nil || len(stored(t, s)) != 1 {
			t.Errorf("after the commit: %v (%v)", stored(t, s), err)
		}
	})
}

func TestAReadSeesOneSnapshot(t *testing.T) {
	inBubble(t, func(t *testing.T, s *Store) {
		seen, err := Read(t.Context(), s, func(v *View) (*Event, error) {
			_, err := v.Event("e")
			must(t, errors.Join(err, write(t.Context(), s, func(tx *Tx) error { return addEvent(tx, "e") })))
			return v.Event("e")
		})
		if seen != nil || err != nil {
			t.Errorf("it saw %v (%v)", seen, err)
		}
	})
}

func TestAWriteThatHasBegunIsReportedTruly(t *testing.T) {
	inBubble(t, func(t *testing.T, s *Store) {
		ctx, cancel := context.WithCancel(t.Context())
		begun := write(ctx, s, func(tx *Tx) error { cancel(); return addEvent(tx, "begun") })
		withdrawn := write(ctx, s, func(tx *Tx) error { return addEvent(tx, "withdrawn") })
		if got := stored(t, s); begun != nil || !errors.Is(withdrawn, context.Canceled) || !slices.Equal(got, []string{"begun"}) {
			t.Errorf("%v and %v stored %v", begun, withdrawn, got)
		}
	})
}
