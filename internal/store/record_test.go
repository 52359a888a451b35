package store

import (
	"bytes"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/reknock/reknock/internal/rules/delivery"
)

// everyField returns a delivery in which none is zero.
func everyField(t testing.TB) delivery.Delivery {
	at := func(n int64) time.Time { return time.UnixMilli(1_900_000_000_000 + n) }
	want := delivery.Delivery{
		ID: 1, Queue: "q", EventID: "e", Entity: "n", State: delivery.Dead, Attempts: 2, Redrives: 3,
		Budget: delivery.Budget{Since: at(1), Spent: 4, Throttles: 5},
		History: []delivery.Attempt{{
			Number: 2, Token: 1<<64 - 1, StartedAt: at(2), FinishedAt: at(3), NotBefore: at(12), Outcome: "permanent",
			Class: "c", Error: "e", Reply: "r", Reason: "why", MaybeSent: true, Span: delivery.Span{Parent: "p", Own: "o"}, LateAck: true, Visibility: true,
		}},
		Class: "class", Error: "error", MaybeSent: true, Reason: delivery.DeadGaveUp, Noted: delivery.Paused, Fenced: true,
		Corrected: true, Rekeys: 6, Erased: true, AutoRedrives: 7, Yields: true, Restored: true,
		Tenant: "t", Priority: 2, RequestID: "request", Progress: "0.5", ReleasedBy: 8,
		Order:  delivery.Order{OrderKey: "o", Blocked: true, HoldsKey: true},
		Series: delivery.Series{DebounceKey: "d", SeriesFrom: at(10), ReplaceKey: "r", SupersededBy: "s"},
		Result: delivery.Result{HasResult: true, ResultError: "lost"}, Own: true, Stack: "at f", Corrections: 9, CorrectedBy: "c ", ByHand: true, RescheduledAt: at(11),
		Viewing:     delivery.Viewing{Views: 10, Viewer: "v", HiddenUntil: at(13)},
		FirstSeenAt: at(4), FirstAttemptAt: at(5), DueAt: at(6), LeaseUntil: at(7), Deadline: at(8), FinishedAt: at(9),
	}
	for _, part := range []any{want, want.Budget, want.Order, want.Series, want.Result, want.Viewing, want.History[0]} {
		for field, value := range reflect.ValueOf(part).Fields() {
			if value.IsZero() {
				t.Fatalf("give %s a value here, so that the test covers it", field.Name)
			}
		}
	}
	return want
}

func TestEveryFieldOfADeliverySurvives(t *testing.T) {
	want := everyField(t)
	inBubble(t, func(t *testing.T, s *Store) {
		got, err := Write(t.Context(), s, func(tx *Tx) (map[delivery.ID]*Delivery, error) {
			if err := tx.insert(intoLines, []any{"q/o", int64(99)}); err != nil { // for it to be blocked by
				return nil, err
			}
			if err := tx.Run(adding("e", "1", want)); err != nil {
				return nil, err
			}
			return tx.Deliveries(want.ID)
		})
		if err != nil || !reflect.DeepEqual(got[want.ID].Delivery, want) {
			t.Errorf("got %+v (%v)", got[want.ID], err)
		}
	})
}

func TestEveryFieldOfADeliverySurvivesACopy(t *testing.T) {
	want := everyField(t)
	row, err := portableRow(&Delivery{Delivery: want})
	must(t, err)
	sameKind := func(a, b any) bool { return reflect.TypeOf(a) == reflect.TypeOf(b) }
	if got := deliveryOf(row).Delivery; !reflect.DeepEqual(got, want) || !slices.EqualFunc(row, TableNamed("live").NewRow(), sameKind) {
		t.Errorf("got %+v", got)
	}
}

func FuzzARecordIsRefusedOrReadsTheSameOnceItIsWrittenAgain(f *testing.F) {
	whole := (&Delivery{Delivery: everyField(f)}).appendRecord(nil)
	for _, seed := range [][]byte{nil, {0}, whole, whole[:len(whole)-1], whole[:9], {0x20, 0x01}, {0x20, 0xfe, 0xff, 0xff, 0xff, 0x0f}, bytes.Repeat([]byte{0xff}, 11)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, record []byte) {
		var first, second Delivery
		if first.readRecord(record, true) != nil {
			return
		}
		written := first.appendRecord(nil)
		if err := second.readRecord(written, true); err != nil || !bytes.Equal(second.appendRecord(nil), written) {
			t.Errorf("%x was written as %x, and then as %x (%v)", record, written, second.appendRecord(nil), err)
		}
	})
}
