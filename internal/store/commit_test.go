package store_test

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/reknock/reknock/internal/delivery"
	"github.com/reknock/reknock/internal/store"
	"github.com/reknock/reknock/internal/store/storetest"
)

func write(ctx context.Context, s *store.Store, fn func(*store.Tx) error) error {
	_, err := store.Write(ctx, s, func(tx *store.Tx) (struct{}, error) { return struct{}{}, fn(tx) })
	return err
}

func addEvent(tx *store.Tx, id string) error {
	d := delivery.Delivery{Queue: "q", EventID: id}
	d.Start(tx.Now, tx.Now)
	event := store.Event{ID: id, PublishedAt: tx.Now}
	return tx.AddEvents([]*store.NewEvent{{Event: event, Payload: []byte("1"), Deliveries: []delivery.Delivery{d}}})
}

// stored returns the event ids of all deliveries, and checks the count against them.
func stored(t *testing.T, s *store.Store) []string {
	t.Helper()
	ids, err := store.Read(t.Context(), s, func(v *store.View) (ids []string, err error) {
		found, findErr := v.Find(store.Filter{}, store.Page{})
		counts, countErr := v.Counts("q")
		if counts[delivery.Pending] != len(found.Rows) {
			t.Errorf("counted %v, found %d", counts, len(found.Rows))
		}
		for _, d := range found.Rows {
			ids = append(ids, d.EventID)
		}
		return ids, errors.Join(findErr, countErr)
	})
	if err != nil {
		t.Fatal(err)
	}
	slices.Sort(ids)
	return ids
}

// together runs the writes in order, all waiting before the first may go on.
func together(t *testing.T, s *store.Store, writes ...func(*store.Tx) error) []error {
	t.Helper()
	errs := make([]error, len(writes))
	gate := make(chan struct{})
	var done sync.WaitGroup
	for i, fn := range writes {
		done.Go(func() { errs[i] = write(t.Context(), s, func(tx *store.Tx) error { <-gate; return fn(tx) }) })
		synctest.Wait()
	}
	close(gate)
	done.Wait()
	return errs
}

func TestWritesThatArriveTogetherShareACommit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := storetest.Open(t)
		commits := 0
		s.Watch(func(store.News) { commits++ })
		var writes []func(*store.Tx) error
		for i := range 50 {
			writes = append(writes, func(tx *store.Tx) error { return addEvent(tx, fmt.Sprint(i)) })
		}
		if err := errors.Join(together(t, s, writes...)...); err != nil || commits != 1 || len(stored(t, s)) != 50 {
			t.Errorf("%d commits stored %d events (%v)", commits, len(stored(t, s)), err)
		}
	})
}

func TestAFailingWriteLeavesNothingAndSparesItsNeighbours(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := storetest.Open(t)
		refusal := errors.New("no")
		errs := together(t, s,
			func(tx *store.Tx) error { return addEvent(tx, "a") },
			func(*store.Tx) error { return refusal },
			func(tx *store.Tx) error { return errors.Join(addEvent(tx, "half"), refusal) },
			func(tx *store.Tx) error { return addEvent(tx, "a") }, // breaks a constraint
			func(tx *store.Tx) error { panic(addEvent(tx, "panic")) },
			func(tx *store.Tx) error { return addEvent(tx, "z") },
		)
		for i, fails := range []bool{false, true, true, true, true, false} {
			if (errs[i] != nil) != fails {
				t.Errorf("write %d: %v", i, errs[i])
			}
		}
		if got := stored(t, s); !slices.Equal(got, []string{"a", "z"}) {
			t.Errorf("stored %v", got)
		}
	})
}

func TestReadsDoNotWaitForTheWriter(t *testing.T) {
	s := storetest.Open(t)
	err := write(t.Context(), s, func(tx *store.Tx) error {
		err := addEvent(tx, "uncommitted")
		if got := stored(t, s); len(got) != 0 {
			t.Errorf("a reader saw %v", got)
		}
		return err
	})
	if err != nil || len(stored(t, s)) != 1 {
		t.Errorf("after the commit: %v (%v)", stored(t, s), err)
	}
}

func TestAWriteThatHasBegunIsReportedTruly(t *testing.T) {
	s := storetest.Open(t)
	ctx, cancel := context.WithCancel(t.Context())
	begun := write(ctx, s, func(tx *store.Tx) error { cancel(); return addEvent(tx, "begun") })
	withdrawn := write(ctx, s, func(tx *store.Tx) error { return addEvent(tx, "withdrawn") })
	if got := stored(t, s); begun != nil || !errors.Is(withdrawn, context.Canceled) || !slices.Equal(got, []string{"begun"}) {
		t.Errorf("%v and %v stored %v", begun, withdrawn, got)
	}
}

func TestEveryFieldOfADeliverySurvives(t *testing.T) {
	at := func(n int64) time.Time { return time.UnixMilli(1_900_000_000_000 + n) }
	want := delivery.Delivery{
		ID: 1, Queue: "q", EventID: "e", Entity: "n", State: delivery.Dead, Attempts: 2, Redrives: 3,
		Budget: delivery.Budget{Since: at(1), Spent: 4, Throttles: 5},
		History: []delivery.Attempt{{
			Number: 2, Token: 1<<64 - 1, StartedAt: at(2), FinishedAt: at(3), Outcome: "permanent",
			Class: "c", Error: "e", Reply: "r", Reason: "why", LateAck: true,
		}},
		Class: "class", Error: "error", MaybeSent: true, DeadReason: delivery.DeadGaveUp, Noted: delivery.Paused, Fenced: true,
		FirstSeenAt: at(4), FirstAttemptAt: at(5), DueAt: at(6), LeaseUntil: at(7), Deadline: at(8), FinishedAt: at(9),
	}
	for _, part := range []any{want, want.Budget, want.History[0]} {
		for field, value := range reflect.ValueOf(part).Fields() {
			if value.IsZero() {
				t.Fatalf("give %s a value here, so that the test covers it", field.Name)
			}
		}
	}
	got, err := store.Write(t.Context(), storetest.Open(t), func(tx *store.Tx) (map[delivery.ID]*store.Delivery, error) {
		event := store.NewEvent{Event: store.Event{ID: "e", PublishedAt: at(0)}, Payload: []byte("1")}
		event.Deliveries = []delivery.Delivery{want}
		if err := tx.AddEvents([]*store.NewEvent{&event}); err != nil {
			return nil, err
		}
		return tx.Deliveries(want.ID)
	})
	if err != nil || !reflect.DeepEqual(got[want.ID].Delivery, want) {
		t.Errorf("got %+v (%v)", got[want.ID], err)
	}
}
