package store

import (
	"cmp"
	"testing"

	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/testkit/storetest"
)

func TestTwoWritersThatEachRemoveOneOfTheLastTwoSiblingsLeaveNoEvent(t *testing.T) {
	storetest.EachShared(t, func(t *testing.T, db string) {
		s := open(t, Options{Location: db})
		must(t, write(t.Context(), s, func(tx *Tx) error {
			ended := func(queue string) delivery.Delivery {
				return delivery.Delivery{Queue: queue, State: delivery.Delivered, FirstSeenAt: tx.Now, FinishedAt: tx.Now}
			}
			return tx.Run(adding("e", "1", ended("a"), ended("b")))
		}))
		remove := func(queue string, meanwhile func() error) error {
			return write(t.Context(), s, func(tx *Tx) error {
				ended, err := tx.EndedBy(queue, tx.Now, 1)
				return cmp.Or(err, tx.Remove(ended), errOf(tx.schemaVersion()), meanwhile()) // the query sends the changes
			})
		}
		second := func() error { return remove("b", func() error { return nil }) }
		must(t, remove("a", second))
		must(t, second())
		if e, err := Read(t.Context(), s, func(v *View) (*Event, error) { return v.Event("e") }); e != nil || err != nil {
			t.Errorf("%+v is left (%v)", e, err)
		}
	})
}

func errOf[T any](_ T, err error) error { return err }
