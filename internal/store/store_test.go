package store

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/store/dialect"
	"github.com/reknock/reknock/internal/testkit/storetest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// open opens a store for the length of the test.
func open(t *testing.T, o Options) *Store {
	t.Helper()
	s, err := Open(t.Context(), o)
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

func wantRefusal(t *testing.T, db, cause string) {
	t.Helper()
	_, err := Open(t.Context(), Options{Location: db})
	if err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v, want a refusal that says %q", err, cause)
	}
}

func write(ctx context.Context, s *Store, fn func(*Tx) error) error {
	_, err := Write(ctx, s, func(tx *Tx) (struct{}, error) { return struct{}{}, fn(tx) })
	return err
}

func addEvent(tx *Tx, id string) error { return tx.Run(publishOne(id)) }

// stored returns the event ids of all deliveries, and checks the count against them.
func stored(t *testing.T, s *Store) []string {
	t.Helper()
	ids, err := Read(t.Context(), s, func(v *View) ([]string, error) {
		found, findErr := v.Find(Filter{}, Page{Limit: 1 << 20})
		counts, countErr := v.Counts("q")
		if counts["q"][delivery.Pending] != len(found.Rows) {
			t.Errorf("counted %v, found %d", counts, len(found.Rows))
		}
		return dialect.Mapped(found.Rows, func(d Summary) string { return d.EventID }), errors.Join(findErr, countErr)
	})
	must(t, err)
	slices.Sort(ids)
	return ids
}

// hotStatements names the index that each must go by.
func hotStatements(t *testing.T, s *Store) map[string]string {
	t.Helper()
	statements, err := Read(t.Context(), s, func(v *View) (map[string]string, error) {
		return map[string]string{
			v.selectWork(longestDue):                      "live_by_flow",
			countDueWork:                                  "live_by_flow",
			selectRunningOfTenant:                         "live_by_flow",
			v.selectNamedFlows():                          "flows_ready",
			selectNextDue:                                 "live_due",
			v.selectWork(isHeld):                          "live_by_request",
			selectNextLeaseEnd:                            "live_leases",
			"SELECT * FROM live " + leasesEndedBy:         "live_leases",
			selectNextDeadline:                            "live_expiring",
			"SELECT * FROM live " + pastDeadline:          "live_expiring",
			v.selectEndedBy():                             "finished_ended",
			queuesIn("finished", hasEnded, "finished_at"): "finished_ended",
			queuesIn("finished", isDead, "finished_at"):   "finished_dead",
			queuesIn("live", isClaimable, "due_at"):       "live_due",
			queuesIn("live", hasDeadline, "deadline"):     "live_deadlines",
		}, nil
	})
	must(t, err)
	return statements
}

// nextRelease is today's migrations, and one more for each dialect.
func nextRelease(t *testing.T, sql string) fs.FS {
	t.Helper()
	files := fstest.MapFS{}
	names, _ := fs.Glob(migrations, "migrations/*/*.sql")
	for _, name := range names {
		data, err := fs.ReadFile(migrations, name)
		must(t, err)
		files[name] = &fstest.MapFile{Data: data}
		files[name[:strings.LastIndex(name, "/")]+"/99999_next.sql"] = &fstest.MapFile{Data: []byte(sql)}
	}
	return files
}

// widen cannot be run twice, and locks tables in an order that no use case does.
const widen = `ALTER TABLE counts ADD COLUMN extra text; ALTER TABLE finished ADD COLUMN extra text;
	ALTER TABLE live ADD COLUMN extra text; ALTER TABLE events ADD COLUMN extra text;`

func TestAMigrationIsWholeOrNothingAndHasNoWayBack(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db string) {
		run := func(migrations fs.FS, use func(*Store)) {
			s, err := Open(t.Context(), Options{Location: db, migrations: migrations})
			must(t, err)
			use(s)
			must(t, s.Close())
		}
		run(nil, func(s *Store) { must(t, write(t.Context(), s, func(tx *Tx) error { return addEvent(tx, "old") })) })
		if _, err := Open(t.Context(), Options{Location: db, migrations: nextRelease(t, widen+"DROP TABLE missing;")}); err == nil {
			t.Fatal("a broken migration passed")
		}
		run(nextRelease(t, widen), func(s *Store) {
			if got := stored(t, s); !slices.Equal(got, []string{"old"}) {
				t.Errorf("stored %v", got)
			}
		})
		wantRefusal(t, db, "a newer Reknock")
	})
}

func TestABadLocationIsRefusedWithoutItsPassword(t *testing.T) {
	for db, cause := range map[string]string{
		"mysql://me:hunter2@127.0.0.1/app":                    "begins with postgres://",
		"host=127.0.0.1 password=hunter2":                     "begins with postgres://",
		"postgres://me:hunter2/x@127.0.0.1/app":               "percent-encoded",
		"postgres://me:hunter2%zz@127.0.0.1/app":              "percent-encoded",
		"postgres://me:hunter2@127.0.0.1/app?sslmode=perhaps": "sslmode",
		"postgres://me:a@hunter2@127.0.0.1:1/app":             "percent-encoded",
		"postgres://me:12/hunter2@127.0.0.1:1/app":            "percent-encoded",
		"postgres:/me:hunter2@127.0.0.1/app":                  "begins with postgres://",
		"postgres://me:hunter2@127.0.0.1/app?schema=a%22b":    "schema",
	} {
		wantRefusal(t, db, cause)
	}
}

func TestABriefReadDoesNotWaitBehindLongOnes(t *testing.T) {
	inBubble(t, func(t *testing.T, s *Store) {
		var lists sync.WaitGroup
		pinged := make(chan struct{})
		for range 64 {
			lists.Go(func() { _, _ = Read(t.Context(), s, func(*View) (struct{}, error) { return <-pinged, nil }) })
		}
		synctest.Wait()
		began := time.Now()
		must(t, s.Ping(t.Context()))
		wantText(t, time.Since(began).String(), "0s")
		close(pinged)
		lists.Wait()
	})
}
