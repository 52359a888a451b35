package store

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/reknock/reknock/internal/delivery"
	"github.com/reknock/reknock/internal/store/storetest"
)

type lines chan string

func (l lines) Write(p []byte) (int, error) {
	select {
	case l <- string(p):
	default:
	}
	return len(p), nil
}

// await keeps the store busy until a line has both texts.
func (l lines) await(t *testing.T, s *Store, what, who string) {
	t.Helper()
	for giveUp := time.After(time.Minute); ; {
		select {
		case line := <-l:
			if strings.Contains(line, what) && strings.Contains(line, who) {
				return
			}
		case <-giveUp:
			t.Fatal("the log never had", what, who)
		default:
			must(t, write(t.Context(), s, func(tx *Tx) error { return addEvent(tx, time.Now().String()) }))
		}
	}
}

func TestALongTransactionIsNamedUntilItEnds(t *testing.T) {
	t.Parallel()
	db, log := storetest.StartPostgres(t).Location(), make(lines, 100)
	s := open(t, Options{Location: db, surveyRest: 10 * time.Millisecond, Log: slog.New(slog.NewTextHandler(log, nil))})
	server, _, _ := strings.Cut(db, "&schema=")
	for name, sql := range map[string]string{"report": "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1", "import": "BEGIN; SELECT txid_current()"} {
		other, err := pgx.Connect(t.Context(), server+"&application_name="+name)
		must(t, err)
		_, err = other.Exec(t.Context(), sql)
		must(t, err)
		culprit := fmt.Sprintf("pid %d, user postgres, application '%s'", other.PgConn().PID(), name)
		log.await(t, s, "holds back vacuum", culprit)
		if c, err := s.Condition(t.Context()); c.VacuumHeld < vacuumPatience*10*time.Millisecond {
			t.Errorf("the condition is %+v (%v)", c, err)
		}
		must(t, other.Close(t.Context()))
		log.await(t, s, "has ended", culprit)
	}
}

func TestTwoWritersThatEachRemoveOneOfTheLastTwoSiblingsLeaveNoEvent(t *testing.T) {
	storetest.EachShared(t, func(t *testing.T, db string) {
		s := open(t, Options{Location: db})
		must(t, write(t.Context(), s, func(tx *Tx) error {
			e := &NewEvent{Event: Event{ID: "e", PublishedAt: tx.Now}, Payload: []byte("1")}
			for _, queue := range []string{"a", "b"} {
				e.Deliveries = append(e.Deliveries, delivery.Delivery{Queue: queue, State: delivery.Delivered, FirstSeenAt: tx.Now, FinishedAt: tx.Now})
			}
			return tx.AddEvents([]*NewEvent{e})
		}))
		remove := func(queue string, then func(*Tx) error) error {
			return write(context.Background(), s, func(tx *Tx) error {
				ended, err := tx.EndedBy(queue, tx.Now, 1)
				return cmp.Or(err, tx.Remove(ended), then(tx))
			})
		}
		// The first holds its commit until the second waits for it, or is done.
		second := make(chan error, 1)
		start := sync.OnceFunc(func() { go func() { second <- remove("b", func(*Tx) error { return nil }) }() })
		must(t, remove("a", func(tx *Tx) (err error) {
			for waiting := false; !waiting && err == nil && len(second) == 0; start() {
				_, err = tx.one(`SELECT count(*) > 0 FROM pg_locks WHERE NOT granted AND transactionid = pg_current_xact_id()::xid`, nil, &waiting)
			}
			return err
		}))
		must(t, <-second)
		if e, err := Read(t.Context(), s, func(v *View) (*Event, error) { return v.Event("e") }); e != nil || err != nil {
			t.Errorf("%+v is left (%v)", e, err)
		}
	})
}
