package store

import (
	"errors"
	"fmt"
	"testing"

	"github.com/reknock/reknock/internal/rules/delivery"
)

func TestASettleSeesALeaseAsItWasLastCommitted(t *testing.T) {
	inBubble(t, func(t *testing.T, s *Store) {
		must(t, publishAll(t, s, "a"))
		must(t, do(t, s, Claiming, claimOne(new(string)))())
		var id delivery.ID
		must(t, write(t.Context(), s, func(tx *Tx) error {
			e, err := tx.Event("a")
			id = e.DeliveryIDs()[0]
			return err
		}))
		settling := func(decide func(*WorkingSet, *Delivery) error) error {
			keys := Keys{Deliveries: []delivery.ID{id}}
			return do(t, s, Settling, steps{keys: keys, decide: func(set *WorkingSet) error { return decide(set, set.Delivery(id)) }})()
		}
		want := func(text string) {
			t.Helper()
			var got string
			must(t, settling(func(_ *WorkingSet, d *Delivery) error { got = d.Progress + d.LastAttempt().Reason; return nil }))
			wantText(t, got, text)
		}

		must(t, settling(func(set *WorkingSet, d *Delivery) error { d.Progress = "1"; set.Save(d); return nil }))
		want("1")

		must(t, settling(func(_ *WorkingSet, d *Delivery) error {
			d.Progress, d.LastAttempt().Reason = "2", "unsaved"
			return nil
		}))
		want("1")

		// A follow-up fails the transaction after its deliveries have been written.
		s.followUp = func(*Tx, []Change) error { return errors.New("no") }
		err := settling(func(set *WorkingSet, d *Delivery) error {
			d.Progress = "3"
			set.Save(d)
			set.failed = append(set.failed, Change{})
			return nil
		})
		wantText(t, fmt.Sprint(err), "no")
		want("1")

		must(t, settling(func(set *WorkingSet, d *Delivery) error { set.Save(d); return nil }))
		must(t, write(t.Context(), s, func(tx *Tx) error {
			found, err := tx.Deliveries(id)
			found[id].Progress = "4"
			err = errors.Join(err, tx.Save(found[id]))
			found[id].Progress = "unsaved"
			return err
		}))
		want("4")
	})
}
