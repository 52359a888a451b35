package store

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/store/dialect"
	"github.com/reknock/reknock/internal/testkit/storetest"
)

// claim leases what is wanted of queue q, and returns the ids of its events.
func claim(tx *Tx, want Want) (string, error) {
	work, err := tx.Due("q", want)
	for _, w := range work {
		err, w.RequestID = errors.Join(err, w.Claim(time.Minute, anHour, tx.Now, uint64(w.ID))), "r"
	}
	err = errors.Join(err, tx.Save(dialect.Mapped(work, func(w *Work) *Delivery { return &w.Delivery })...))
	return strings.Join(dialect.Mapped(work, func(w *Work) string { return w.EventID }), " "), err
}

func claimOne(tx *Tx) (string, error) { return claim(tx, Want{Leases: 1, Bytes: 100}) }

func addEvents(ids ...string) func(*Tx) error {
	return func(tx *Tx) error {
		return errors.Join(dialect.Mapped(ids, func(id string) error { return addEvent(tx, id) })...)
	}
}

// offer has writes stand by for queue q, in order. It returns what tells the results of the first n.
func offer(t *testing.T, s *Store, writes ...func(*Tx) (string, error)) func(n int) string {
	offers := make(chan Standby, len(writes))
	s.TakeStandbys(func(string) <-chan Standby { return offers })
	results := dialect.Mapped(writes, func(fn func(*Tx) (string, error)) func() string {
		standby, await := NewStandby(s, fn)
		offers <- standby
		return func() string {
			got, err := await(t.Context())
			return fmt.Sprint(got, "/", err)
		}
	})
	return func(n int) string {
		if taken := len(writes) - len(offers); taken != n {
			t.Fatalf("%d standbys were taken, want %d", taken, n)
		}
		return fmt.Sprint(dialect.Mapped(results[:n], func(result func() string) string { return result() }))
	}
}

// follow returns what tells of each commit since: its changes, and whether it woke the queue.
func follow(s *Store) func() string {
	var commits []string
	s.Watch(func(news News) {
		if changes := dialect.Mapped(news.Changes(), func(c Change) string { return fmt.Sprint(c.EventID, ":", c.Was, ">", c.State) }); len(changes) > 0 {
			commits = append(commits, fmt.Sprint(changes, len(news.Due) > 0))
		}
	})
	return func() string { return strings.Join(commits, "; ") }
}

// states returns those of all deliveries, and then the counts.
func states(t *testing.T, s *Store) string {
	t.Helper()
	text, err := Read(t.Context(), s, func(v *View) (string, error) {
		found, findErr := v.Find(Filter{}, Page{Limit: 100})
		counts, countErr := v.Counts("q")
		rows := dialect.Mapped(found.Rows, func(d Summary) string { return fmt.Sprint(d.EventID, ":", d.State) })
		return fmt.Sprint(rows, counts["q"][delivery.Pending], counts["q"][delivery.Leased]), errors.Join(findErr, countErr)
	})
	must(t, err)
	return text
}

func wantText(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestAStandbyClaimsInTheCommitThatAddsItsWorkAndOnlyTheRestIsNews(t *testing.T) {
	inBubble(t, func(t *testing.T, s *Store) {
		commits, results := follow(s), offer(t, s, claimOne, claimOne)
		must(t, write(t.Context(), s, addEvents("a")))
		wantText(t, results(1), "[a/<nil>]")
		must(t, write(t.Context(), s, addEvents("b", "c")))
		wantText(t, results(2), "[a/<nil> b/<nil>]")
		wantText(t, commits(), "[a:>pending a:pending>leased] false; [b:>pending c:>pending b:pending>leased] true")
		wantText(t, states(t, s), "[c:pending b:leased a:leased] 1 2")
	})
}

func TestAStandbyThatFailsCostsThePublishNothing(t *testing.T) {
	inBubble(t, func(t *testing.T, s *Store) {
		refusal := errors.New("no")
		results := offer(t, s,
			func(*Tx) (string, error) { return "", refusal },
			func(tx *Tx) (string, error) { _, err := claimOne(tx); return "", errors.Join(err, refusal) },
			claimOne)
		must(t, write(t.Context(), s, addEvents("a")))
		wantText(t, results(1), "[/no]")
		must(t, write(t.Context(), s, addEvents("b")))
		wantText(t, results(2), "[/no /no]")
		wantText(t, states(t, s), "[b:pending a:pending] 2 0")
	})
}

func TestAStandbyGetsNothingOfACommitThatFails(t *testing.T) {
	inBubble(t, func(t *testing.T, s *Store) {
		results := offer(t, s, func(tx *Tx) (string, error) {
			got, err := claimOne(tx)
			return got, errors.Join(err, ErrUnavailable)
		})
		wantText(t, fmt.Sprint(write(t.Context(), s, addEvents("a"))), "the store is unavailable")
		wantText(t, results(1), "[/the store is unavailable]")
		wantText(t, states(t, s), "[] 0 0")
	})
}

func TestACommitTakesABoundedNumberOfStandbys(t *testing.T) {
	inBubble(t, func(t *testing.T, s *Store) {
		ids := strings.Fields("a b c d e f g h i j k l")
		results := offer(t, s, dialect.Mapped(ids, func(string) func(*Tx) (string, error) { return claimOne })...)
		must(t, write(t.Context(), s, addEvents(ids...)))
		wantText(t, results(groupStandbys), fmt.Sprint(dialect.Mapped(ids[:groupStandbys], func(id string) string { return id + "/<nil>" })))
	})
}

func TestWorkThatArrivesWaitsBehindWhatWasThere(t *testing.T) {
	for want, expected := range map[Want]string{
		{Leases: 9, Bytes: 100}:                 "old large new newer",
		{Leases: 3, Bytes: 100}:                 "old large new",
		{Leases: 9, Bytes: 12}:                  "old large new",
		{Leases: 9, Bytes: 5}:                   "old",
		{Leases: 9, Bytes: 100, Yielding: true}: "",
	} {
		t.Run(fmt.Sprint(want), func(t *testing.T) {
			inBubble(t, func(t *testing.T, s *Store) {
				must(t, write(t.Context(), s, func(tx *Tx) error {
					return errors.Join(addEvents("old", "large")(tx), tx.exec(`UPDATE events SET payload = $1 WHERE id = 'large'`, []byte("1234567890")))
				}))
				got, err := Write(t.Context(), s, func(tx *Tx) (string, error) {
					addErr := addEvents("new", "newer")(tx)
					got, err := claim(tx, want)
					next, _, nextErr := tx.NextDue("q")
					if left := !strings.HasSuffix(got, "newer"); left != (next != nil && *next <= 0) {
						t.Errorf("after %q, more is due in %v", got, next)
					}
					return got, errors.Join(addErr, err, nextErr)
				})
				must(t, err)
				wantText(t, got, expected)
			})
		})
	}
}

func TestALateWriteFindsWhatThoseBehindItAdd(t *testing.T) {
	inBubble(t, func(t *testing.T, s *Store) {
		var got string
		late := func() (err error) { got, err = WriteLate(t.Context(), s, claimOne); return err }
		must(t, errors.Join(inOneGroup(t, s, late, func() error { return write(t.Context(), s, addEvents("a")) })...))
		wantText(t, got+" "+states(t, s), "a [a:leased] 0 1")
	})
}

func TestArrivalsCountTowardsTheBoundOfACommit(t *testing.T) {
	inBubble(t, func(t *testing.T, s *Store) {
		var sizes []int
		s.Watch(func(news News) {
			if n := len(news.Changes()); n > 0 {
				sizes = append(sizes, n)
			}
		})
		wide := func(id string) func(*Tx) error {
			return func(tx *Tx) error {
				d := delivery.Delivery{Queue: "q", EventID: id}
				d.Start(tx.Now, tx.Now)
				return tx.AddEvents([]*NewEvent{{Event: Event{ID: id, PublishedAt: tx.Now}, Payload: []byte("1"), Deliveries: slices.Repeat([]delivery.Delivery{d}, groupChanges)}})
			}
		}
		must(t, errors.Join(together(t, s, wide("a"), wide("b"))...))
		wantText(t, fmt.Sprint(sizes), fmt.Sprint([]int{groupChanges, groupChanges}))
	})
}

func TestARefusalAfterALookAtArrivalsSpoilsNothing(t *testing.T) {
	inBubble(t, func(t *testing.T, s *Store) {
		commits := follow(s)
		errs := together(t, s, addEvents("a"), func(tx *Tx) error {
			_, err := tx.Deliveries(99)
			return errors.Join(err, errors.New("no"))
		}, addEvents("b"))
		wantText(t, fmt.Sprint(errs, commits()), "[<nil> no <nil>][a:>pending b:>pending] true")
	})
}

func TestNothingIsWrittenOnceSQLiteHasRolledBackByItself(t *testing.T) {
	s := open(t, Options{Location: storetest.SQLite.New(t)})
	err := write(t.Context(), s, func(tx *Tx) error {
		d := delivery.Delivery{Queue: "q", EventID: "e", Error: strings.Repeat("x", 1<<16)}
		d.Start(tx.Now, tx.Now)
		addErr := tx.AddEvents([]*NewEvent{{Event: Event{ID: "e", PublishedAt: tx.Now}, Payload: []byte("1"), Deliveries: []delivery.Delivery{d}}})
		return errors.Join(addErr, tx.conn.Script(`PRAGMA max_page_count = 1`)) // the file may not grow, so the arrival does not fit
	})
	if !errors.Is(err, ErrFull) {
		t.Errorf("got %v, want a full disk", err)
	}
	wantText(t, states(t, s), "[] 0 0")
}
