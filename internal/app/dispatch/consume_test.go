package dispatch_test

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/app/dispatch"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/store"
	"github.com/reknock/reknock/internal/testkit/servertest"
	"github.com/reknock/reknock/internal/testkit/storetest"
)

const commitCount = "reknock_commit_seconds_count"

type polled struct {
	leases []client.Lease
	err    error
	took   time.Duration
}

// poll starts a long poll on queue q, and returns once it is waiting.
func poll(ctx context.Context, s *servertest.Server) <-chan polled { return pollAs(ctx, s, "") }

func pollAs(ctx context.Context, s *servertest.Server, requestID string) <-chan polled {
	answer, start := make(chan polled, 1), time.Now()
	go func() {
		leases, err := s.Client.Consume(ctx, client.ConsumeRequest{Queue: "q", Wait: client.Duration(limit.Wait), RequestID: requestID})
		answer <- polled{leases, err, time.Since(start)}
	}()
	synctest.Wait()
	return answer
}

func want(s *servertest.Server, got polled, leases int, took time.Duration) {
	s.Helper()
	s.Check(got.err)
	s.Equal([]any{len(got.leases), got.took}, []any{leases, took})
}

func TestALongPollWakesAtOnceOnAPublish(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		answer := poll(s.Context(), s)
		time.Sleep(7 * time.Second)
		s.Fill("q", 1)
		want(s, <-answer, 1, 7*time.Second)
	})
}

func TestAWaitingPollIsAnsweredFromTheCommitOfThePublish(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		answer, commits := poll(s.Context(), s), s.Metric(commitCount)
		published := s.Publish(`{"queues":["q"],"entity":"e","payload":{"a": 1.0}}`)
		lease := (<-answer).leases[0]
		synctest.Wait()
		s.Equal([]any{s.Metric(commitCount) - commits, lease.EventID, lease.Entity, string(lease.Payload)}, []any{1.0, published.ID, "e", `{"a": 1.0}`})
		s.Restart()
		s.Ack(lease)
		s.Equal(s.Counts("q"), client.Counts{Delivered: 1})
	})
}

func TestALimitThatComesWhilePollsWaitHoldsForThem(t *testing.T) {
	for route, body := range map[string]string{"provider/set": `{"name":"q","max_in_flight":1}`, "queue/pause/q": `{"reason":"r"}`} {
		t.Run(route, func(t *testing.T) {
			servertest.Run(t, func(s *servertest.Server) {
				s.Set(`{"name":"q"}`)
				answers := []<-chan polled{poll(s.Context(), s), poll(s.Context(), s), poll(s.Context(), s)}
				s.Post(route, body).OK()
				s.Fill("q", 3)
				leases := 0
				for _, answer := range answers {
					leases += len((<-answer).leases)
				}
				s.Equal(leases, strings.Count(body, "max_in_flight"))
			})
		})
	}
}

func TestOneBatchWakesAsManyPollsAsItCanFeed(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		var answers []<-chan polled
		for range 10 {
			answers = append(answers, poll(s.Context(), s))
		}
		s.Fill("q", 6)
		took := map[time.Duration]int{}
		for _, answer := range answers {
			took[(<-answer).took]++
		}
		s.Equal(took, map[time.Duration]int{0: 6, limit.Wait: 4})
	})
}

func TestALongPollWakesAtOnceOnALostLease(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q","lease":"10s","retry":{"base":"1ms"}}`)
		s.Fill("q", 1)
		s.Take("q")
		want(s, <-poll(s.Context(), s), 1, 10*time.Second+time.Millisecond)
	})
}

func TestAPausedQueueGivesNothingUntilItIsResumed(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		s.Post("queue/pause/q", `{"reason":"r"}`).OK()
		answer := poll(s.Context(), s)
		s.Fill("q", 1)
		time.Sleep(30 * time.Second)
		s.Post("queue/resume/q", `{"reason":"r"}`).OK()
		want(s, <-answer, 1, 30*time.Second)
	})
}

func TestAPollThatHungUpTakesNothing(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		ctx, hangUp := context.WithCancel(s.Context())
		poll(ctx, s)
		other := poll(s.Context(), s)
		hangUp()
		synctest.Wait() // until the server has noticed, the poll is like any other
		s.Fill("q", 1)
		want(s, <-other, 1, 0)
	})
}

func TestAPollOnAQueueThatIsDeletedIsTold(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		first, second := poll(s.Context(), s), poll(s.Context(), s)
		s.Post("queue/delete/q", `{"reason":"r"}`).OK()
		for _, got := range []polled{<-first, <-second} {
			s.Equal([]any{client.CodeOf(got.err), got.took}, []any{client.CodeNotFound, time.Duration(0)})
		}
	})
}

func TestShuttingDownAnswersLongPolls(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		answer := poll(s.Context(), s)
		s.Stop()
		want(s, <-answer, 0, 0)
	})
}

func TestTheSameRequestGetsTheSameLeases(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		consume := func(id string) []client.Lease {
			return servertest.As[client.Leases](s.Post("queue/consume", `{"queue":"q","max":2,"request_id":"`+id+`"}`)).Items
		}
		s.Set(`{"name":"q"}`)
		ids := s.Fill("q", 5)
		first := consume("r1")
		s.Restart()
		s.Equal(consume("r1"), first)
		s.Equal(consume("r2")[0].DeliveryID, ids[2])
		s.Ack(first[0])
		s.Equal(consume("r1"), first[1:])
	})
}

func TestAnyCallWithItsRequestIDEndsAWaitingPoll(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		s.Set(`{"name":"other"}`)
		for _, repeat := range []string{`"held_only":true`, `"wait":"0s"`} {
			abandoned, unrelated := pollAs(s.Context(), s, "r"), pollAs(s.Context(), s, "another")
			s.Post("queue/consume", `{"queue":"other","request_id":"another"}`).OK()
			s.Post("queue/consume", `{"queue":"q","request_id":"r",`+repeat+`}`).OK()
			s.Fill("q", 1)
			want(s, <-abandoned, 0, 0)
			want(s, <-unrelated, 1, 0)
			time.Sleep(time.Hour) // for that lease to run out
			s.Drain("q")
		}
	})
}

func TestOfPollsWithOneRequestIDTheLastGetsTheWork(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		first, second, third := pollAs(s.Context(), s, "r"), pollAs(s.Context(), s, "r"), pollAs(s.Context(), s, "r")
		time.Sleep(time.Second)
		s.Fill("q", 1)
		want(s, <-first, 0, 0)
		want(s, <-second, 0, 0)
		want(s, <-third, 1, time.Second)
	})
}

func TestWorkIsHandedOutLongestDueFirst(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		delayed := s.Publish(`{"queues":["q"],"payload":1,"delay":"1s"}`).Deliveries[0].ID
		want := append(s.Fill("q", 20), delayed)
		time.Sleep(time.Second)
		var got []string
		for _, lease := range s.Due("q") {
			got = append(got, lease.DeliveryID)
		}
		s.Equal(got, want)
	})
}

func TestOneAnswerHoldsOnlySoManyBytes(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		const fit = limit.Claim / limit.Payload
		s.Set(`{"name":"q"}`)
		for range fit + 1 {
			s.Publish(`{"queues":["q"],"payload":"` + strings.Repeat("x", limit.Payload-2) + `"}`)
		}
		s.Equal(len(s.Due("q")), fit)
		s.Equal(s.Counts("q"), client.Counts{Leased: fit, Pending: 1})
	})
}

func TestBadConsumesAreRefused(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		s.Set(`{"name":"hook","push":{"webhook":{"url":"http://127.0.0.1/"}}}`)
		for _, field := range []string{`"max":0`, `"max":1001`, `"wait":"61s"`, `"lease":"0s"`, `"lease":"999ms"`, `"lease":"13h"`} {
			s.Post("queue/consume", `{"queue":"q",`+field+`}`).Refused(client.CodeInvalid, strings.Split(field, `"`)[1])
		}
		s.Post("queue/consume", `{"queue":"typo"}`).Refused(client.CodeNotFound, "typo")
		s.Post("queue/consume", `{"queue":"hook"}`).Refused(client.CodeWrongState, "pushes")
	})
}

func TestWorkGrantedAsItsWorkerHangsUpIsHandedBack(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		id := s.Fill("q", 1)[0]
		s.Stop()

		db, err := store.Open(s.Context(), store.Options{Location: s.Options.DB, Solo: true})
		s.Check(err)
		ctx, hangUp := context.WithCancel(s.Context())
		db.Watch(func(store.News) { hangUp() })
		_, err = dispatch.New(db, nil, s.Options.Log).Consume(ctx, auth.Admin, client.ConsumeRequest{Queue: "q"}, endless{})
		s.Equal(err, context.Canceled)
		s.Check(db.Close())

		s.Start()
		s.Equal(s.Outcomes(id), []string{"released"})
	})
}

// endless is a dispatch.Room that never fills.
type endless struct{}

func (endless) Allowance() (int, error) { return limit.Claim, nil }
func (endless) Take(int)                {}

func TestHeldOnlyComesAfterAClaimThatSharesItsCommit(t *testing.T) {
	servertest.RunOn(t, storetest.SQLite.New(t), func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		s.Fill("q", 1)
		s.Stop()
		db, err := store.Open(s.Context(), store.Options{Location: s.Options.DB})
		s.Check(err)
		defer db.Close()
		d, busy, leases := dispatch.New(db, nil, s.Options.Log), make(chan bool), make(chan int)
		go func() { _, _ = store.Write(s.Context(), db, func(*store.Tx) (bool, error) { return <-busy, nil }) }()
		for _, heldOnly := range []bool{false, true} {
			synctest.Wait()
			go func() {
				got, _ := d.Consume(s.Context(), auth.Admin, client.ConsumeRequest{Queue: "q", RequestID: "r", HeldOnly: heldOnly}, endless{})
				leases <- len(got.Items)
			}()
		}
		synctest.Wait()
		close(busy)
		s.Equal(<-leases+<-leases, 2)
	})
}
