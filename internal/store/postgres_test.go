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

	"github.com/reknock/reknock/internal/base/wake"
	"github.com/reknock/reknock/internal/store/dialect"

	"golang.org/x/sync/errgroup"

	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/testkit/storetest"
)

func script(t *testing.T, s *Store, sql string) {
	t.Helper()
	must(t, write(t.Context(), s, func(tx *Tx) error { return tx.conn.Script(sql) }))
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
	server := storetest.StartPostgres(t)
	logged := func() string {
		var log bytes.Buffer
		open(t, Options{Location: server.Location(), Solo: true, Log: slog.New(slog.NewTextHandler(&log, nil))})
		return log.String()
	}
	before := logged()
	server.Configure(t, "fsync = off", "synchronous_commit = off")
	if after := logged(); before != "" || !strings.Contains(after, "fsync off") || strings.Contains(after, "synchronous_commit") {
		t.Errorf("it logged %q, and then %q", before, after)
	}
}

func TestAMigrationThatMustWaitLetsOthersPass(t *testing.T) {
	storetest.EachShared(t, func(t *testing.T, db string) {
		old := open(t, Options{Location: db})
		var starting sync.WaitGroup
		defer starting.Wait()
		log := make(logLines, 100)
		_, err := Read(t.Context(), old, func(dump *View) (int, error) {
			must(t, dump.conn.Script(`SET LOCAL idle_in_transaction_session_timeout = 0`))
			starting.Go(func() {
				open(t, Options{Location: db, migrations: nextRelease(t, widen), Log: slog.New(slog.NewTextHandler(log, nil))})
			})
			log.await(t, old, "level=WARN", "waits for a long transaction")
			return 0, write(t.Context(), old, func(tx *Tx) error { return addEvent(tx, "e") })
		})
		must(t, err)
	})
}

func TestQueueChangesAreFollowedAfterTheDatabaseHasGoneBackInTime(t *testing.T) {
	storetest.EachShared(t, func(t *testing.T, db string) {
		a, b := open(t, Options{Location: db}), open(t, Options{Location: db})
		for _, names := range [][]string{{"lost", "lost too"}, {"new"}} {
			script(t, a, `DELETE FROM queue_changes`)
			await(t, b, func(news News) bool { return slices.Contains(news.Queues, names[0]) }, func() {
				must(t, write(t.Context(), a, func(tx *Tx) error { return errors.Join(dialect.Mapped(names, tx.DeleteQueue)...) }))
			})
		}
	})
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

func TestAClaimPassesOverWhatAnotherNodeHolds(t *testing.T) {
	storetest.EachShared(t, func(t *testing.T, db string) {
		a, b := open(t, Options{Location: db}), open(t, Options{Location: db})
		must(t, write(t.Context(), a, func(tx *Tx) error { return errors.Join(addEvent(tx, "first"), addEvent(tx, "second")) }))
		var held, free string
		first := claimOne(&held)
		must(t, do(t, a, Claiming, steps{plan: first.plan, decide: func(set *WorkingSet) error {
			return errors.Join(do(t, b, Claiming, claim(Want{Leases: 2, Bytes: 100}, &free))(), first.decide(set))
		}})())
		wantText(t, held+" "+free, "first second")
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
	script(t, s, `DELETE FROM live; DELETE FROM events; ANALYZE live, events, finished`)
	must(t, write(t.Context(), s, fill("new")))

	values := strings.NewReplacer("tenant = $1", "tenant = 't'", "queue = $2", "queue = 'q'", "name = $2", "name = 'q'", ") = $2", ") = 'p'",
		"tier = $1", "tier = 3", "tier = $3", "tier = 3", "LIMIT $5", "LIMIT 100", "$4", "now()", "queue = $1", "queue = 'q'", "request_id = $2", "request_id = 'r'",
		"LIMIT $2", "LIMIT 100", "LIMIT $3", "LIMIT 100", "$1", "now()", "$2", "now()", "$3", "now()")
	for sql, index := range hotStatements(t, s) {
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
				for ; ctx.Err() == nil; wake.Rest(ctx, 10*time.Millisecond) {
					a.cluster.tell(News{Due: map[string]time.Duration{queue: time.Minute}})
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
		_, err := Write(t.Context(), a, func(tx *Tx) (_ bool, err error) {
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

func TestANodeIsToldOfEndsOnlyOnceItWatchesForOne(t *testing.T) {
	t.Parallel()
	db := storetest.StartPostgres(t).Location()
	a, b := open(t, Options{Location: db, surveyRest: time.Hour}), open(t, Options{Location: db, surveyRest: time.Hour})
	heard := func(from, to *Store) {
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		await(t, to, func(news News) bool { return news.Due["q"] > 0 }, func() {
			go func() {
				for ; ctx.Err() == nil; wake.Rest(ctx, 10*time.Millisecond) {
					from.cluster.tell(News{Due: map[string]time.Duration{"q": time.Minute}})
				}
			}()
		})
	}
	heard(a, b)
	heard(b, a)
	a.cluster.tell(News{Ended: []delivery.ID{7}})
	if strings.Contains(a.cluster.takeNotice(), "ended") {
		t.Error("it tells of an end that nobody has asked for")
	}
	// No delivery is live, so each look finds that this one has ended.
	ended := func(news News) bool { return slices.Equal(news.Ended, []delivery.ID{7}) }
	await(t, b, ended, func() { b.WatchEnd(7) })
	await(t, b, ended, func() { a.cluster.tell(News{Ended: []delivery.ID{8}}) })
}
