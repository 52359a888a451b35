package store

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/rules/fair"
	"github.com/reknock/reknock/internal/store/dialect"
	"github.com/reknock/reknock/internal/testkit/storetest"
)

// steps is a command that is made of functions, each of which may be nil.
type steps struct {
	keys   Keys
	plan   func(*WorkingSet)
	decide func(*WorkingSet) error
}

func (s steps) Keys(k *Keys) {
	k.Queues, k.Deliveries = append(k.Queues, s.keys.Queues...), append(k.Deliveries, s.keys.Deliveries...)
}

func (s steps) Plan(set *WorkingSet) {
	if s.plan != nil {
		s.plan(set)
	}
}

func (s steps) Decide(set *WorkingSet) error {
	if s.decide == nil {
		return nil
	}
	return s.decide(set)
}

// adding is a command that adds an event with these deliveries. It starts those that have no state.
func adding(id, payload string, deliveries ...delivery.Delivery) steps {
	return steps{
		plan: func(set *WorkingSet) {
			set.PlanEvent(dialect.Mapped(deliveries, func(d delivery.Delivery) string { return d.Queue }), deliveries[0].OrderKey, true)
		},
		decide: func(set *WorkingSet) error {
			e := &NewEvent{Event: Event{ID: id, PublishedAt: set.Now, Checksum: Checksum([]byte(payload))}, Payload: []byte(payload)}
			set.AddEvent(e, dialect.Mapped(deliveries, func(d delivery.Delivery) *Delivery {
				if d.EventID = id; d.State == "" {
					d.Start(set.Now, set.Now)
				}
				return &Delivery{Delivery: d}
			}))
			return nil
		},
	}
}

// publishOne adds an event for queue q.
func publishOne(id string) steps { return adding(id, "1", delivery.Delivery{Queue: "q"}) }

var anHour = delivery.Policy{Timeout: time.Hour}

func allowAll(string) Verdict { return Verdict{Supply: fair.AtHand} }

// claim leases what is wanted of queue q under the request id r, and notes the ids of its events.
func claim(want Want, got *string) steps {
	var due *Due
	return steps{
		plan: func(set *WorkingSet) { due = set.PlanDue("q", want) },
		decide: func(set *WorkingSet) (err error) {
			var ids []string
			for len(ids) < want.Leases && due.Next(allowAll) != nil {
				w := due.Next(allowAll)
				due.Took()
				err, w.RequestID = errors.Join(err, w.Claim(time.Minute, anHour, set.Now, uint64(w.ID))), "r"
				set.Save(w.Delivery)
				ids = append(ids, w.EventID)
			}
			*got = strings.Join(ids, " ")
			return err
		},
	}
}

func claimOne(got *string) steps { return claim(Want{Leases: 1, Bytes: 100}, got) }

// failing is a command that goes on to fail.
func failing(c steps, err error) steps {
	decide := c.Decide
	c.decide = func(set *WorkingSet) error { return errors.Join(decide(set), err) }
	return c
}

func do(t *testing.T, s *Store, kind Kind, c Command) func() error {
	return func() error { return s.Do(t.Context(), kind, Size{Rows: 1}, c) }
}

// publishAll publishes in one group.
func publishAll(t *testing.T, s *Store, ids ...string) error {
	return errors.Join(inOneGroup(t, s, dialect.Mapped(ids, func(id string) func() error { return do(t, s, Publishing, publishOne(id)) })...)...)
}

// offer has claims wait for queue q, in order. It returns what tells the results of the first n.
func offer(t *testing.T, s *Store, claims ...func(got *string) steps) func(n int) string {
	offers := make(chan *Request, len(claims))
	s.TakeWaitingClaims(func(string) <-chan *Request { return offers })
	results := dialect.Mapped(claims, func(command func(*string) steps) func() string {
		var got string
		request := NewWaitingClaim(Size{Rows: 1}, command(&got))
		offers <- request
		return func() string {
			if err := s.Await(t.Context(), request); err != nil {
				return err.Error()
			}
			return got
		}
	})
	return func(n int) string {
		if taken := len(claims) - len(offers); taken != n {
			t.Fatalf("%d waiting claims were taken, want %d", taken, n)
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

func TestAWaitingClaimJoinsTheGroupThatAddsItsWorkAndOnlyTheRestIsNews(t *testing.T) {
	inBubble(t, func(t *testing.T, s *Store) {
		commits, results := follow(s), offer(t, s, claimOne, claimOne)
		must(t, publishAll(t, s, "a"))
		wantText(t, results(1), "[a]")
		must(t, publishAll(t, s, "b", "c"))
		wantText(t, results(2), "[a b]")
		wantText(t, commits(), "[a:>pending a:pending>leased] false; [b:>pending c:>pending b:pending>leased] true")
		wantText(t, states(t, s), "[c:pending b:leased a:leased] 1 2")
	})
}

func TestAWaitingClaimThatFailsCostsThePublishNothing(t *testing.T) {
	inBubble(t, func(t *testing.T, s *Store) {
		refusal := errors.New("no")
		results := offer(t, s,
			func(*string) steps { return failing(steps{}, refusal) },
			func(got *string) steps { return failing(claimOne(got), refusal) },
			claimOne)
		must(t, publishAll(t, s, "a"))
		wantText(t, results(1), "[no]")
		must(t, publishAll(t, s, "b"))
		wantText(t, results(2), "[no no]")
		wantText(t, states(t, s), "[b:pending a:pending] 2 0")
	})
}

func TestAWaitingClaimGetsNothingOfACommitThatFails(t *testing.T) {
	inBubble(t, func(t *testing.T, s *Store) {
		results := offer(t, s, func(got *string) steps { return failing(claimOne(got), ErrUnavailable) })
		wantText(t, fmt.Sprint(publishAll(t, s, "a")), "the store is unavailable")
		wantText(t, results(1), "[the store is unavailable]")
		wantText(t, states(t, s), "[] 0 0")
	})
}

func TestAGroupTakesABoundedNumberOfWaitingClaims(t *testing.T) {
	inBubble(t, func(t *testing.T, s *Store) {
		ids := strings.Fields("a b c d e f g h i j k l")
		results := offer(t, s, dialect.Mapped(ids, func(string) func(*string) steps { return claimOne })...)
		must(t, publishAll(t, s, ids...))
		wantText(t, results(groupWaiting), fmt.Sprint(ids[:groupWaiting]))
	})
}

func TestWorkThatAGroupPublishesWaitsBehindWhatWasThere(t *testing.T) {
	for _, c := range []struct {
		want Want
		got  string
	}{
		{Want{Leases: 9, Bytes: 100}, "old large new newer"},
		{Want{Leases: 3, Bytes: 100}, "old large new"},
		{Want{Leases: 1, Bytes: 100}, "old"},
		{Want{Leases: 9, Bytes: 5}, "old"},
	} {
		t.Run(fmt.Sprint(c.want.Leases, "-", c.want.Bytes), func(t *testing.T) {
			inBubble(t, func(t *testing.T, s *Store) {
				must(t, errors.Join(publishAll(t, s, "old"), do(t, s, Publishing, adding("large", "1234567890", delivery.Delivery{Queue: "q"}))()))
				var got string
				var more bool
				look := steps{decide: func(set *WorkingSet) error { more = set.due["q"].More(); return nil }}
				must(t, errors.Join(inOneGroup(t, s, do(t, s, Claiming, claim(c.want, &got)), do(t, s, Claiming, look),
					do(t, s, Publishing, publishOne("new")), do(t, s, Publishing, publishOne("newer")))...))
				wantText(t, fmt.Sprint(got, " ", more), fmt.Sprint(c.got, " ", !strings.HasSuffix(c.got, "newer")))
			})
		})
	}
}

func TestSettlesGoAheadOfNewWorkThatWaitsAndClaimsComeLast(t *testing.T) {
	inBubble(t, func(t *testing.T, s *Store) {
		var order []Kind
		call := func(kind Kind) func() error {
			return do(t, s, kind, steps{decide: func(*WorkingSet) error { order = append(order, kind); return nil }})
		}
		calls := slices.Concat([]func() error{call(Claiming)}, slices.Repeat([]func() error{call(Publishing)}, groupRequests+1), []func() error{call(Settling)})
		must(t, errors.Join(inOneGroup(t, s, calls...)...))
		if len(order) != len(calls) || order[0] != Settling || order[groupRequests+1] != Claiming {
			t.Errorf("the order was %v", order)
		}
	})
}

func TestManySettlesHaveACommitOfTheirOwnAndAFewShareThatOfNewWork(t *testing.T) {
	inBubble(t, func(t *testing.T, s *Store) {
		commits := follow(s)
		for name, rows := range map[string]int{"few": manySettles - 1, "many": manySettles} {
			settle := func() error { return s.Do(t.Context(), Settling, Size{Rows: rows}, publishOne(name)) }
			must(t, errors.Join(inOneGroup(t, s, do(t, s, Publishing, publishOne("beside-"+name)), settle)...))
		}
		groups := slices.Sorted(strings.SplitSeq(commits(), "; "))
		wantText(t, strings.Join(groups, "; "), "[beside-many:>pending] true; [few:>pending beside-few:>pending] true; [many:>pending] true")
	})
}

func TestNoClaimPassesASettleThatCameDuringTheCommitOfMany(t *testing.T) {
	inBubble(t, func(t *testing.T, s *Store) {
		var order []Kind
		var done sync.WaitGroup
		busy := make(chan struct{})
		for _, call := range []struct {
			kind Kind
			rows int
		}{{Settling, manySettles}, {Settling, 1}, {Claiming, 1}} {
			note := steps{decide: func(*WorkingSet) error { <-busy; order = append(order, call.kind); return nil }}
			done.Go(func() { must(t, s.Do(t.Context(), call.kind, Size{Rows: call.rows}, note)) })
			synctest.Wait()
		}
		close(busy)
		done.Wait()
		if !slices.Equal(order, []Kind{Settling, Settling, Claiming}) {
			t.Errorf("the order was %v", order)
		}
	})
}

func TestAGroupIsBoundedInRowsAndInBytes(t *testing.T) {
	inBubble(t, func(t *testing.T, s *Store) {
		commits := follow(s)
		for prefix, size := range []Size{{Rows: groupRows / 2}, {Bytes: groupBytes / 2}} {
			must(t, errors.Join(inOneGroup(t, s, dialect.Mapped([]string{"a", "b", "c"}, func(id string) func() error {
				return func() error { return s.Do(t.Context(), Publishing, size, publishOne(fmt.Sprint(id, prefix))) }
			})...)...))
		}
		groups := slices.Sorted(strings.SplitSeq(commits(), "; ")) // on PostgreSQL their commits overlap
		wantText(t, strings.Join(groups, "; "), "[a0:>pending b0:>pending] true; [a1:>pending b1:>pending] true; [c0:>pending] true; [c1:>pending] true")
	})
}

func TestACommandThatFindsNoRoomIsInTheNextGroup(t *testing.T) {
	inBubble(t, func(t *testing.T, s *Store) {
		commits, late, runs := follow(s), publishOne("late"), 0
		second := steps{plan: late.plan, decide: func(set *WorkingSet) error {
			if runs++; runs == 1 {
				return ErrGroupFull
			}
			return late.decide(set)
		}}
		must(t, errors.Join(inOneGroup(t, s, do(t, s, Publishing, second), do(t, s, Publishing, publishOne("a")))...))
		wantText(t, commits(), "[a:>pending] true; [late:>pending] true")
	})
}

func TestACommandThatFailsSparesTheOthers(t *testing.T) {
	inBubble(t, func(t *testing.T, s *Store) {
		commits, refusal := follow(s), errors.New("no")
		with := func(ids string, middle steps) string {
			return fmt.Sprint(inOneGroup(t, s, do(t, s, Publishing, publishOne(ids[:1])), do(t, s, Publishing, middle), do(t, s, Publishing, publishOne(ids[1:]))))
		}
		wantText(t, with("ab", failing(steps{}, refusal)), "[<nil> no <nil>]")
		wantText(t, commits(), "[a:>pending b:>pending] true")
		wantText(t, with("cd", failing(publishOne("half"), refusal)), "[<nil> no <nil>]")
		if errs := with("ef", steps{plan: func(*WorkingSet) { panic("bug") }}); !strings.HasPrefix(errs, "[<nil> panic: bug") || !strings.HasSuffix(errs, " <nil>]") {
			t.Error(errs)
		}
		wantText(t, fmt.Sprint(stored(t, s)), "[a b c d e f]")
	})
}

func TestEachRowOfABatchKeepsItsOwnValues(t *testing.T) {
	inBubble(t, func(t *testing.T, s *Store) {
		const n = 2*16 + 3                                                      // SQLite takes 16 at a time
		entity := func(i int) string { return fmt.Sprint("entity", i%3*(i%2)) } // some as a run before, and some not
		calls := []func() error{do(t, s, Claiming, claim(Want{Leases: n, Bytes: 1000}, new(string)))}
		for i := range n {
			calls = append(calls, do(t, s, Publishing, adding(fmt.Sprint(i), fmt.Sprint(i), delivery.Delivery{Queue: "q", Entity: entity(i)})))
		}
		must(t, errors.Join(inOneGroup(t, s, calls...)...))
		var held []*Work
		poll := Poll{Queue: "q", RequestID: "r"}
		must(t, do(t, s, Claiming, steps{
			plan:   func(set *WorkingSet) { set.PlanPoll(poll) },
			decide: func(set *WorkingSet) (err error) { held, err = set.Held(poll); return err },
		})())
		if len(held) != n {
			t.Fatalf("%d are held", len(held))
		}
		for i, w := range held {
			if w.EventID != fmt.Sprint(i) || string(w.Payload) != w.EventID || w.Entity != entity(i) || w.LastAttempt().Token != uint64(w.ID) {
				t.Errorf("row %d is %+v", i, w)
			}
		}
	})
}

func TestNothingIsWrittenOnceSQLiteHasRolledBackByItself(t *testing.T) {
	s := open(t, Options{Location: storetest.SQLite.New(t)})
	err := write(t.Context(), s, func(tx *Tx) error {
		must(t, tx.conn.Script(`PRAGMA max_page_count = 1`)) // the file may not grow, so the second event does not fit
		must(t, addEvent(tx, "fits"))
		if err := tx.Run(adding("large", strings.Repeat("1", 1<<16), delivery.Delivery{Queue: "q"})); !errors.Is(err, ErrFull) {
			t.Errorf("got %v, want a full disk", err)
		}
		return nil // and the counts are yet to be written
	})
	if err == nil {
		t.Error("it was committed")
	}
	wantText(t, states(t, s), "[] 0 0")
}

func TestACommandThatFailsInsideAClosureLeavesNoCounts(t *testing.T) {
	inBubble(t, func(t *testing.T, s *Store) {
		refusal := errors.New("no")
		errs := together(t, s,
			func(tx *Tx) error { return tx.Run(failing(publishOne("a"), refusal)) },
			func(tx *Tx) error { return tx.Run(publishOne("b")) })
		totals, err := Read(t.Context(), s, func(v *View) (Counts, error) { return v.Totals(nil) })
		if !errors.Is(errs[0], refusal) || errs[1] != nil || err != nil || totals.Live() != 1 {
			t.Errorf("got %v, and the counts %v (%v)", errs, totals, err)
		}
	})
}

func TestALineThatIsFoundLateIsNotWaitedForUntilTheGroupRunsAgain(t *testing.T) {
	s := open(t, Options{Location: storetest.PostgreSQL.New(t)})
	earlier := delivery.Delivery{Queue: "q", Order: delivery.Order{OrderKey: "k"}, Series: delivery.Series{DebounceKey: "d"}}
	must(t, do(t, s, Publishing, adding("a", "1", earlier))())
	runs, again, done := 0, make(chan struct{}), make(chan error, 1)
	debouncing := steps{plan: func(set *WorkingSet) {
		set.PlanDebounce("d")
		runs++
		if runs == 2 {
			close(again)
		}
	}}
	holding := steps{
		plan: func(set *WorkingSet) { set.planLine(lineName("q", "k")) },
		decide: func(*WorkingSet) error {
			go func() { done <- do(t, s, Publishing, debouncing)() }()
			<-again // if the other waited instead, PostgreSQL would end this transaction as idle
			return nil
		},
	}
	must(t, errors.Join(do(t, s, Publishing, holding)(), <-done))
	wantText(t, fmt.Sprint(runs), "2")
}

func TestAClaimPassesOverWorkThatASettleOfItsGroupHasPutOff(t *testing.T) {
	inBubble(t, func(t *testing.T, s *Store) {
		must(t, publishAll(t, s, "a", "b"))
		a, err := Read(t.Context(), s, func(v *View) (*Event, error) { return v.Event("a") })
		must(t, err)
		putOff := steps{keys: Keys{Deliveries: a.DeliveryIDs()}, decide: func(set *WorkingSet) error {
			d := set.Delivery(a.DeliveryIDs()[0])
			d.DueAt = set.Now.Add(time.Minute)
			set.Save(d)
			return nil
		}}
		var due *Due
		var got string
		look := steps{
			plan:   func(set *WorkingSet) { due = set.PlanDue("q", Want{Leases: 2, Bytes: 100}) },
			decide: func(*WorkingSet) error { got = due.Next(allowAll).EventID; return nil },
		}
		must(t, errors.Join(inOneGroup(t, s, do(t, s, Settling, putOff), do(t, s, Claiming, look))...))
		wantText(t, got, "b")
	})
}
