package store

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/store/dialect"
	"github.com/reknock/reknock/internal/testkit/storetest"
)

// together runs the writes in order and in one group.
func together(t *testing.T, s *Store, writes ...func(*Tx) error) []error {
	t.Helper()
	return inOneGroup(t, s, dialect.Mapped(writes, func(fn func(*Tx) error) func() error {
		return func() error { return write(t.Context(), s, fn) }
	})...)
}

// inOneGroup keeps all writers busy until all calls have arrived, in order.
func inOneGroup(t *testing.T, s *Store, calls ...func() error) []error {
	t.Helper()
	var done sync.WaitGroup
	busy := make([]chan struct{}, s.db.Writers())
	for i := range busy {
		busy[i] = make(chan struct{})
		done.Go(func() { _ = write(t.Context(), s, func(*Tx) error { <-busy[i]; return nil }) })
		synctest.Wait()
	}
	errs := make([]error, len(calls))
	for i, call := range calls {
		done.Go(func() { errs[i] = call() })
		synctest.Wait()
	}
	for _, writer := range busy {
		close(writer)
		synctest.Wait()
	}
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
			func(tx *Tx) error { return tx.DeleteQueue("which has to be alone") },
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

// adder merges calls that each add an event, and notes how it was run. It refuses "bad", before any change.
type adder struct {
	*Merged[string, string]
	runs []string
}

func newAdder(s *Store) *adder {
	a := &adder{}
	a.Merged = Merge(s, func(tx *Tx, ids []string) (results []string, err error) {
		if a.runs = append(a.runs, strings.Join(ids, "+")); slices.Contains(ids, "bad") {
			return nil, errors.New("no")
		}
		for _, id := range ids {
			results, err = append(results, "added "+id), errors.Join(err, addEvent(tx, id))
		}
		return results, err
	})
	return a
}

func (a *adder) call(t *testing.T, id string) func() error {
	return func() error {
		result, err := a.Write(t.Context(), id)
		if err == nil && result != "added "+id {
			t.Errorf("%s was told %q", id, result)
		}
		return err
	}
}

func TestTheCallsOfAMergedWriteAreRunAsOneWhateverArrivesBetweenThem(t *testing.T) {
	inBubble(t, func(t *testing.T, s *Store) {
		a, b := newAdder(s), newAdder(s)
		must(t, errors.Join(inOneGroup(t, s, a.call(t, "a1"), b.call(t, "b1"), a.call(t, "a2"), b.call(t, "b2"), a.call(t, "a3"))...))
		if got := fmt.Sprint(a.runs, b.runs, stored(t, s)); got != "[a1+a2+a3] [b1+b2] [a1 a2 a3 b1 b2]" {
			t.Error(got)
		}
	})
}

func TestAMergedCallThatFailsSparesTheOthers(t *testing.T) {
	inBubble(t, func(t *testing.T, s *Store) {
		a := newAdder(s)
		errs := inOneGroup(t, s, a.call(t, "a"), a.call(t, "bad"), a.call(t, "z"))
		if got := fmt.Sprint(errs, a.runs, stored(t, s)); got != "[<nil> no <nil>] [a+bad+z a bad z] [a z]" {
			t.Error(got)
		}
	})
}

func TestWorkIsFoundInTheCommitThatAddsIt(t *testing.T) {
	inBubble(t, func(t *testing.T, s *Store) {
		found, err := Write(t.Context(), s, func(tx *Tx) ([]*Delivery, error) {
			addErr := addEvent(tx, "e")
			found, err := tx.Uncancelled("q", 0, 10)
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
			if err := tx.DeleteQueue("so that it runs alone"); err != nil {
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

func TestEveryFieldOfADeliverySurvives(t *testing.T) {
	at := func(n int64) time.Time { return time.UnixMilli(1_900_000_000_000 + n) }
	want := delivery.Delivery{
		ID: 1, Queue: "q", EventID: "e", Entity: "n", State: delivery.Dead, Attempts: 2, Redrives: 3,
		Budget: delivery.Budget{Since: at(1), Spent: 4, Throttles: 5},
		History: []delivery.Attempt{{
			Number: 2, Token: 1<<64 - 1, StartedAt: at(2), FinishedAt: at(3), Outcome: "permanent",
			Class: "c", Error: "e", Reply: "r", Reason: "why", MaybeSent: true, Span: delivery.Span{Parent: "p", Own: "o"}, LateAck: true,
		}},
		Class: "class", Error: "error", MaybeSent: true, Reason: delivery.DeadGaveUp, Noted: delivery.Paused, Fenced: true,
		Corrected: true, Rekeys: 6, Erased: true, AutoRedrives: 7, Yields: true, Restored: true,
		Order:       delivery.Order{OrderKey: "o", Blocked: true, HoldsKey: true},
		Series:      delivery.Series{DebounceKey: "d", SeriesFrom: at(10), SupersededBy: "s"},
		FirstSeenAt: at(4), FirstAttemptAt: at(5), DueAt: at(6), LeaseUntil: at(7), Deadline: at(8), FinishedAt: at(9),
	}
	for _, part := range []any{want, want.Budget, want.Order, want.Series, want.History[0]} {
		for field, value := range reflect.ValueOf(part).Fields() {
			if value.IsZero() {
				t.Fatalf("give %s a value here, so that the test covers it", field.Name)
			}
		}
	}
	inBubble(t, func(t *testing.T, s *Store) {
		got, err := Write(t.Context(), s, func(tx *Tx) (map[delivery.ID]*Delivery, error) {
			event := NewEvent{Event: Event{ID: "e", PublishedAt: at(0)}, Payload: []byte("1")}
			event.Deliveries = []delivery.Delivery{want}
			if err := tx.writeLines([][]any{{"q/o", int64(99)}}, nil); err != nil { // for it to be blocked by
				return nil, err
			}
			if err := tx.AddEvents([]*NewEvent{&event}); err != nil {
				return nil, err
			}
			return tx.Deliveries(want.ID)
		})
		if err != nil || !reflect.DeepEqual(got[want.ID].Delivery, want) {
			t.Errorf("got %+v (%v)", got[want.ID], err)
		}
	})
}

func TestAnUrgentWriteGoesAheadOfThoseThatWait(t *testing.T) {
	inBubble(t, func(t *testing.T, s *Store) {
		var order []string
		call := func(name string, via func(context.Context, *Store, func(*Tx) (int, error)) (int, error)) func() error {
			return func() error {
				_, err := via(t.Context(), s, func(*Tx) (int, error) { order = append(order, name); return 0, nil })
				return err
			}
		}
		calls := append(slices.Repeat([]func() error{call("publish", Write)}, groupRequests+1), call("ack", WriteUrgent))
		if err := errors.Join(inOneGroup(t, s, calls...)...); err != nil || slices.Index(order, "ack") != 0 || len(order) != len(calls) {
			t.Errorf("the ack had place %d of %d (%v)", slices.Index(order, "ack"), len(order), err)
		}
	})
}
