package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/reknock/reknock/internal/delivery"
	"github.com/reknock/reknock/internal/store/storetest"
)

func script(t *testing.T, s *Store, sql string) {
	t.Helper()
	must(t, write(t.Context(), s, func(tx *Tx) error { return tx.conn.script(sql) }))
}

func TestNodesStartTogetherOnAnEmptyDatabase(t *testing.T) {
	storetest.EachShared(t, func(t *testing.T, db string) {
		var nodes sync.WaitGroup
		for range 4 {
			nodes.Go(func() { open(t, Options{Location: db}) })
		}
		nodes.Wait()
	})
}

func TestTwoNodesStartAtOnceOnAnOldSchemaUnderLoad(t *testing.T) {
	storetest.EachShared(t, func(t *testing.T, db string) {
		old := open(t, Options{Location: db})
		var accepted atomic.Int64
		var stop atomic.Bool
		var load errgroup.Group
		underWay := make(chan struct{})
		for c := range 4 {
			load.Go(func() (err error) {
				for n := 0; err == nil && !stop.Load(); n++ {
					if err = write(t.Context(), old, func(tx *Tx) error { return addEvent(tx, fmt.Sprint(c, "-", n)) }); accepted.Add(1) == 20 {
						close(underWay)
					}
					stored(t, old)
				}
				return err
			})
		}
		<-underWay
		var nodes sync.WaitGroup
		for range 2 {
			nodes.Go(func() { open(t, Options{Location: db, migrations: nextRelease(t, widen)}) })
		}
		nodes.Wait()
		stop.Store(true)
		must(t, load.Wait())
		if got := len(stored(t, old)); got != int(accepted.Load()) {
			t.Errorf("accepted %d, and stored %d", accepted.Load(), got)
		}
	})
}

func TestAnApplicationsTablesAreLeftAlone(t *testing.T) {
	t.Parallel()
	server := storetest.StartPostgres(t)
	base, _, _ := strings.Cut(server.Location(), "&schema=")
	s := open(t, Options{Location: base})
	script(t, s, `CREATE TABLE public.events (theirs text); SELECT FROM reknock.live`)
	must(t, write(t.Context(), s, func(tx *Tx) error { return addEvent(tx, "ours") }))
	wantRefusal(t, base+"&schema=public", "a schema of its own")

	// An account that may not create schemas needs only to own one.
	script(t, s, `CREATE ROLE humble LOGIN`)
	humble := strings.Replace(base, "postgres@", "humble:hunter2@", 1) + "&schema=theirs"
	wantRefusal(t, humble, "CREATE SCHEMA theirs AUTHORIZATION humble")
	script(t, s, `CREATE SCHEMA theirs AUTHORIZATION humble`)
	if name := open(t, Options{Location: humble}).String(); strings.Contains(name, "hunter2") {
		t.Errorf("it calls itself %s", name)
	}
}

func TestStartUpWarnsIfCommitsAreNotFlushed(t *testing.T) {
	t.Parallel()
	db := storetest.PostgreSQL.New(t)
	for settings, warns := range map[string]bool{"": false, "&synchronous_commit=off": true} {
		var log bytes.Buffer
		open(t, Options{Location: db + settings, Solo: true, Log: slog.New(slog.NewTextHandler(&log, nil))})
		if strings.Contains(log.String(), "synchronous_commit off") != warns {
			t.Errorf("with %q it logged: %s", settings, &log)
		}
	}
}

func TestADeadlockIsRetriedInside(t *testing.T) {
	storetest.EachShared(t, func(t *testing.T, db string) {
		nodes := []*Store{open(t, Options{Location: db}), open(t, Options{Location: db})}
		must(t, write(t.Context(), nodes[0], func(tx *Tx) error { return errors.Join(addEvent(tx, "a"), addEvent(tx, "b")) }))
		var holdsOne sync.WaitGroup
		var writes errgroup.Group
		var runs atomic.Int64
		holdsOne.Add(2)
		for i, s := range nodes {
			meet := sync.OnceFunc(func() { holdsOne.Done(); holdsOne.Wait() })
			writes.Go(func() error {
				return write(t.Context(), s, func(tx *Tx) error {
					runs.Add(1)
					_, first := tx.Deliveries(delivery.ID(1 + i))
					meet()
					_, second := tx.Deliveries(delivery.ID(2 - i))
					return errors.Join(first, second)
				})
			})
		}
		if err := writes.Wait(); err != nil || runs.Load() < 3 {
			t.Errorf("two writes ran %d times (%v)", runs.Load(), err)
		}
	})
}

func TestASerialisationFailureIsRetriedInside(t *testing.T) {
	storetest.EachShared(t, func(t *testing.T, db string) {
		s := open(t, Options{Location: db})
		script(t, s, `CREATE SEQUENCE tries;
			CREATE FUNCTION fail_thrice() RETURNS trigger LANGUAGE plpgsql AS $$
				BEGIN IF nextval('tries') <= 3 THEN RAISE serialization_failure; END IF; RETURN NULL; END $$;
			CREATE CONSTRAINT TRIGGER at_commit AFTER INSERT ON events INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION fail_thrice()`)
		must(t, write(t.Context(), s, func(tx *Tx) error { return addEvent(tx, "e") }))
		if got := stored(t, s); !slices.Equal(got, []string{"e"}) {
			t.Errorf("stored %v", got)
		}
	})
}

// PostgreSQL makes a commit wait for its standbys only if the transaction has been given an id.
func TestAnAnswerFromAKnownEventWaitsForTheStandbys(t *testing.T) {
	storetest.EachShared(t, func(t *testing.T, db string) {
		s := open(t, Options{Location: db})
		must(t, write(t.Context(), s, func(tx *Tx) error { return addEvent(tx, "known") }))
		for id, waits := range map[string]bool{"known": true, "new": false} {
			hasID, err := Write(t.Context(), s, func(tx *Tx) (hasID bool, _ error) {
				_, findErr := tx.Event(id)
				_, err := tx.one(`SELECT pg_current_xact_id_if_assigned() IS NOT NULL`, nil, &hasID)
				return hasID, errors.Join(findErr, err)
			})
			if hasID != waits || err != nil {
				t.Errorf("after looking for the %s event: %t (%v)", id, hasID, err)
			}
		}
	})
}

func TestAFrozenNodeLosesItsLocks(t *testing.T) {
	storetest.EachShared(t, func(t *testing.T, db string) {
		frozen, other := open(t, Options{Location: db}), open(t, Options{Location: db})
		holding, thaw, woken := make(chan struct{}), make(chan struct{}), make(chan error)
		go func() {
			_, err := WriteAlone(t.Context(), frozen, func(tx *Tx) (none struct{}, _ error) {
				close(holding)
				<-thaw
				return none, addEvent(tx, "frozen")
			})
			woken <- err
		}()
		<-holding
		otherErr := write(t.Context(), other, func(tx *Tx) error { return addEvent(tx, "other") })
		close(thaw)
		if err, got := <-woken, stored(t, other); otherErr != nil || !errors.Is(err, ErrUnavailable) || !slices.Equal(got, []string{"other"}) {
			t.Errorf("%v and %v stored %v", otherErr, err, got)
		}
	})
}

func TestAClaimPassesOverWhatAnotherNodeHolds(t *testing.T) {
	storetest.EachShared(t, func(t *testing.T, db string) {
		a, b := open(t, Options{Location: db}), open(t, Options{Location: db})
		must(t, write(t.Context(), a, func(tx *Tx) error { return errors.Join(addEvent(tx, "first"), addEvent(tx, "second")) }))
		must(t, write(t.Context(), a, func(tx *Tx) error {
			_, err := tx.Due("q", 1)
			free, freeErr := Write(t.Context(), b, func(tx *Tx) ([]*Work, error) { return tx.Due("q", 2) })
			if len(free) != 1 || free[0].EventID != "second" {
				t.Errorf("the other node found %+v", free)
			}
			return errors.Join(err, freeErr)
		}))
	})
}

func TestHotStatementsAreOneIndexScanOnPostgresWhateverItsStatistics(t *testing.T) {
	t.Parallel()
	s := open(t, Options{Location: storetest.PostgreSQL.New(t)})
	fill := func(prefix string) func(*Tx) error {
		return func(tx *Tx) (err error) {
			for i := 0; i < 300 && err == nil; i++ {
				err = addEvent(tx, fmt.Sprint(prefix, i))
			}
			return err
		}
	}
	must(t, write(t.Context(), s, fill("gone")))
	script(t, s, `DELETE FROM live; ANALYZE live, events`)
	must(t, write(t.Context(), s, fill("new")))

	values := strings.NewReplacer("queue = $1", "queue = 'q'", "request_id = $2", "request_id = 'r'",
		"LIMIT $2", "LIMIT 100", "LIMIT $3", "LIMIT 100", "$1", "now()", "$2", "now()", "$3", "now()")
	for sql, index := range hotStatements {
		steps, err := Read(t.Context(), s, func(v *View) ([]string, error) {
			return collect(v, "EXPLAIN "+values.Replace(sql), nil, func(step *string) []any { return []any{step} })
		})
		must(t, err)
		plan := strings.Join(steps, "\n")
		if !strings.Contains(plan, index) || strings.Contains(plan, "Sort") || strings.Contains(plan, "Join Filter") {
			t.Errorf("%s\nis run as:\n%s", sql, plan)
		}
	}
}

// await calls cause, and returns once s has heard news that is wanted.
func await(t *testing.T, s *Store, wanted func(News) bool, cause func()) {
	t.Helper()
	heard := make(chan struct{})
	hear := sync.OnceFunc(func() { close(heard) })
	s.Watch(func(news News) {
		if wanted(news) {
			hear()
		}
	})
	cause()
	select {
	case <-heard:
	case <-time.After(time.Minute):
		t.Fatal("no such news came")
	}
}

func TestNewsCrossesNodesByNoticeAloneAndAfterAReconnect(t *testing.T) {
	t.Parallel()
	db := storetest.StartPostgres(t).Location()
	a, b := open(t, Options{Location: db}), open(t, Options{Location: db, surveyRest: time.Hour})
	// A survey names only queues that exist, so news of these can have come by notice only.
	byNotice := func(queue string) {
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		await(t, b, func(news News) bool { return news.Due[queue] == time.Minute }, func() {
			go func() {
				for ; ctx.Err() == nil; rest(ctx, 10*time.Millisecond) {
					a.db.tell(News{Due: map[string]time.Duration{queue: time.Minute}})
				}
			}()
		})
	}
	byNotice("before")
	script(t, a, `SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE application_name = 'reknock' AND pid <> pg_backend_pid()`)
	byNotice("after")
	must(t, write(t.Context(), b, func(tx *Tx) error { return addEvent(tx, "on a fresh connection") }))

	// News that no notice can hold has the other node look for itself.
	const queues = 100
	await(t, b, func(news News) bool { return len(news.Queues) == queues }, func() {
		_, err := WriteAlone(t.Context(), a, func(tx *Tx) (_ bool, err error) {
			for i := 0; i < queues && err == nil; i++ {
				name := fmt.Sprintf("%0128d", i)
				tx.news.addDue(name, 0)
				err = tx.SaveQueue(Queue{Name: name, Settings: []byte("{}")}, nil)
			}
			return true, err
		})
		must(t, err)
	})
}
