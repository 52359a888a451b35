package store

import (
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"github.com/reknock/reknock/internal/rules/delivery"
)

var anHour = delivery.Policy{Timeout: time.Hour}

func claimAll(tx *Tx) error {
	_, err := claim(tx, Want{Leases: 1000, Bytes: 1 << 20})
	return err
}

func TestAWriteLoadsWhatIsCommittedWhateverCameBefore(t *testing.T) {
	refusal := errors.New("no")
	change := func(then func(*Tx, *Delivery) error) func(*Tx) error {
		return func(tx *Tx) error {
			found, err := tx.Deliveries(1, 1)
			d := found[1]
			if err != nil {
				return err
			}
			d.LastAttempt().Reply = "changed"
			return errors.Join(d.Extend(d.Receipt(), 2*time.Minute, anHour, tx.Now), then(tx, d))
		}
	}
	for name, writes := range map[string][]func(*Tx) error{
		"a claim":                    {claimAll},
		"a claim that is taken back": {func(tx *Tx) error { return errors.Join(claimAll(tx), refusal) }},
		"a heartbeat":                {claimAll, change(func(tx *Tx, d *Delivery) error { return tx.Save(d) })},
		"a change that is not saved": {claimAll, change(func(*Tx, *Delivery) error { return nil })},
		"a change after the save": {claimAll, change(func(tx *Tx, d *Delivery) error {
			defer func() { d.LastAttempt().Reply = "again" }()
			return tx.Save(d)
		})},
		"a change that is taken back": {claimAll, change(func(tx *Tx, d *Delivery) error { return errors.Join(tx.Save(d), refusal) })},
		"an end that did not load it by id": {claimAll, func(tx *Tx) error {
			rows, err := tx.Uncancelled("q", 0, 1)
			_, ackErr := rows[0].Ack(rows[0].Receipt(), delivery.OutcomeDelivered, "", tx.Now)
			return errors.Join(err, ackErr, tx.Save(rows...))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(t *testing.T, s *Store) {
				must(t, write(t.Context(), s, func(tx *Tx) error { return addEvent(tx, "e") }))
				for _, fn := range writes {
					if err := write(t.Context(), s, fn); !errors.Is(err, refusal) {
						must(t, err)
					}
				}
				want, readErr := Read(t.Context(), s, func(v *View) (map[delivery.ID]*Delivery, error) { return v.Deliveries(1) })
				got, writeErr := Write(t.Context(), s, func(tx *Tx) (map[delivery.ID]*Delivery, error) { return tx.Deliveries(1) })
				if must(t, errors.Join(readErr, writeErr)); want[1] == nil || !reflect.DeepEqual(got, want) {
					t.Errorf("a write has %+v\nand a read %+v", got[1], want[1])
				}
			})
		})
	}
}

func TestEachRowOfABatchKeepsItsOwnValues(t *testing.T) {
	inBubble(t, func(t *testing.T, s *Store) {
		const n = 2*16 + 3
		entity := func(i int) string { return fmt.Sprint("entity", i%3*(i%2)) } // some as a run before, and some not
		must(t, write(t.Context(), s, func(tx *Tx) error {
			events := make([]*NewEvent, n)
			for i := range events {
				d := delivery.Delivery{Queue: "q", EventID: fmt.Sprint(i), Entity: entity(i)}
				d.Start(tx.Now, tx.Now)
				events[i] = &NewEvent{Event: Event{ID: d.EventID, PublishedAt: tx.Now}, Payload: []byte(d.EventID), Deliveries: []delivery.Delivery{d}}
			}
			return errors.Join(tx.AddEvents(events), claimAll(tx))
		}))
		held, err := Write(t.Context(), s, func(tx *Tx) ([]*Work, error) { return tx.Held("q", "r") })
		if must(t, err); len(held) != n {
			t.Fatalf("%d are held", len(held))
		}
		for i, w := range held {
			if w.EventID != fmt.Sprint(i) || string(w.Payload) != w.EventID || w.Entity != entity(i) || w.LastAttempt().Token != uint64(w.ID) {
				t.Errorf("row %d is %+v", i, w)
			}
		}
	})
}

func TestARunningFirstAttemptIsNotReadAgainOnSQLite(t *testing.T) {
	s := open(t, Options{Location: filepath.Join(t.TempDir(), "a.db")})
	must(t, write(t.Context(), s, func(tx *Tx) error { return errors.Join(addEvent(tx, "e"), claimAll(tx)) }))
	found, err := Write(t.Context(), s, func(tx *Tx) (map[delivery.ID]*Delivery, error) {
		if err := tx.exec(`DELETE FROM live`); err != nil {
			return nil, err
		}
		return tx.Deliveries(1)
	})
	if err != nil || found[1] == nil {
		t.Errorf("found %v (%v)", found, err)
	}
}

func TestOnlySoManyLeasedRowsAreKept(t *testing.T) {
	rows := leased{}
	for id := range delivery.ID(mostLeased + 1) {
		rows.note(&Delivery{Delivery: delivery.Delivery{ID: id, State: delivery.Leased, Attempts: 1}})
	}
	if len(rows) != mostLeased {
		t.Errorf("%d are kept", len(rows))
	}
}
