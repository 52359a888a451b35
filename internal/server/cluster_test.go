package server_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/app/recovery"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/store"
	"github.com/reknock/reknock/internal/testkit/servertest"
	"github.com/reknock/reknock/internal/testkit/storetest"
)

// These run in real time, since the clock is the database's.

func twoNodes(t *testing.T, test func(a, b *servertest.Server)) {
	storetest.EachShared(t, func(t *testing.T, db string) { test(servertest.Node(t, db), servertest.Node(t, db)) })
}

// eventually is for what a client, too, could only learn by asking again.
// takeAfter takes a lease with one long poll, which a wake-up that is missed leaves empty.
func takeAfter(s *servertest.Server, cause func()) client.Lease {
	s.Helper()
	var causing sync.WaitGroup
	defer causing.Wait()
	causing.Go(cause)
	leases := servertest.As[client.Leases](s.Post("queue/consume", `{"queue":"q","wait":"30s"}`)).Items
	if len(leases) == 0 {
		s.Fatal("the poll was not woken")
	}
	return leases[0]
}

func TestALongPollWakesForWhatAnotherNodeDoes(t *testing.T) {
	twoNodes(t, func(a, b *servertest.Server) {
		a.Set(`{"name":"q"}`)
		// The delay outlasts the poll's first look, however the two race.
		a.Ack(takeAfter(b, func() { a.Publish(`{"queues":["q"],"payload":1,"delay":"300ms"}`) }))

		a.Post("queue/pause/q", `{"reason":"r"}`).OK()
		b.Fill("q", 1)
		b.Equal(len(b.Due("q")), 0)
		a.Ack(takeAfter(b, func() { a.Post("queue/resume/q", `{"reason":"r"}`).OK() }))
	})
}

func TestAnotherNodeEndsTheLeasesOfOneThatIsGone(t *testing.T) {
	twoNodes(t, func(a, b *servertest.Server) {
		a.Set(`{"name":"q","lease":"1s","retry":{"base":"1ms"}}`)
		a.Fill("q", 1)
		a.Take("q")
		a.Stop()
		b.Equal(takeAfter(b, func() {}).Attempt, 2)
	})
}

func TestAnotherNodeFinishesARedrive(t *testing.T) {
	storetest.EachShared(t, func(t *testing.T, db string) {
		s := servertest.Node(t, db)
		s.Set(`{"name":"q"}`)
		s.Fill("q", limit.Batch+1)
		s.Kill("q", "bug")

		// This node starts the redrive, and dies before it has told anyone.
		dying, err := store.Open(t.Context(), store.Options{Location: db})
		s.Check(err)
		_, err = recovery.New(dying, s.Options.Log).StartRedrive(t.Context(), auth.Admin, "q",
			client.RedriveRequest{Action: client.Action{Reason: "r"}, Limit: limit.Selection})
		s.Check(err)
		s.Check(dying.Close())
		s.Eventually("the rest to be released", func() bool { return s.Counts("q") == client.Counts{Retrying: limit.Batch + 1} })
	})
}

func TestNodesShareOneRateAndOneCanary(t *testing.T) {
	twoNodes(t, func(a, b *servertest.Server) {
		a.Set(`{"name":"q"}`)
		a.Fill("q", 31)
		a.Kill("q", "bug")
		r := a.Redrive("q", `"limit":31,"canary":1,"rate":"20/s"`)
		b.Ack(b.Take("q"))
		b.Eventually("a third", func() bool { return b.Counts("q").Retrying >= 10 })
		a.Stop()
		b.Eventually("the rest", func() bool { return b.Counts("q").Dead == 0 })
		released := b.Audit(client.AuditFilter{RedriveID: r.ID})
		b.Equal(len(released), 31)
		if took := released[0].At.Std().Sub(released[30].At.Std()); took < 1400*time.Millisecond {
			t.Errorf("31 were released in %s", took)
		}
	})
}

func TestNodesShareOneAutomaticRedrive(t *testing.T) {
	twoNodes(t, func(a, b *servertest.Server) {
		a.Set(`{"name":"q","retry":{"max_attempts":1},"auto_redrive":{"classes":["error"],"wait":"1s","limit":2}}`)
		a.Fill("q", 6)
		for _, lease := range a.Due("q") {
			a.Nack(lease)
		}
		b.Eventually("all", func() bool { return b.Counts("q") == client.Counts{Retrying: 6} })
		batches := servertest.All(b, b.Client.Redrives(t.Context()))
		for i, earlier := range batches[1:] {
			if gap := batches[i].StartedAt.Std().Sub(earlier.StartedAt.Std()); gap < time.Second {
				t.Errorf("two batches came %s apart", gap)
			}
		}
	})
}

func TestATokenBeginsAndEndsOnEveryNode(t *testing.T) {
	twoNodes(t, func(a, b *servertest.Server) {
		reader := b.With(a.Token(`{"name":"r","scopes":["read"]}`))
		reader.Get("queue/list").OK()
		a.Post("token/revoke/r", `{"reason":"r"}`).OK()
		b.Eventually("the token to be refused", func() bool { return reader.Get("queue/list").Status == http.StatusUnauthorized })
	})
}

// race runs fn at once on each of the nodes, several times over.
func race(times int, nodes []*servertest.Server, fn func(s *servertest.Server, i int)) {
	var clients sync.WaitGroup
	for i := range times * len(nodes) {
		clients.Go(func() { fn(nodes[i%len(nodes)], i) })
	}
	clients.Wait()
}

func TestNodesThatRaceAgreeOnOneEventAndOneLease(t *testing.T) {
	twoNodes(t, func(a, b *servertest.Server) {
		const n = 200
		nodes := []*servertest.Server{a, b}
		a.Set(`{"name":"q"}`)
		var fresh, leased atomic.Int64
		race(4, nodes, func(s *servertest.Server, i int) {
			events := make([]client.Event, n)
			for e := range events {
				events[e] = client.Event{ID: fmt.Sprint((e + 31*i) % n), Queues: []string{"q"}, Payload: []byte("1")}
			}
			results, err := s.Client.PublishBatch(s.Context(), events)
			s.Check(err)
			fresh.Add(int64(len(slices.DeleteFunc(results, func(r client.PublishResult) bool { return r.Duplicate }))))
		})
		race(4, nodes, func(s *servertest.Server, _ int) {
			leased.Add(int64(len(servertest.As[client.Leases](s.Post("queue/consume", `{"queue":"q","max":3,"request_id":"same"}`)).Items)))
		})
		a.Equal([]any{fresh.Load(), leased.Load(), b.Counts("q")}, []any{int64(n), int64(8 * 3), client.Counts{Leased: 3, Pending: n - 3}})

		leased.Store(0)
		race(4, nodes, func(s *servertest.Server, _ int) {
			for more := 1; more > 0; leased.Add(int64(more)) {
				more = len(servertest.As[client.Leases](s.Post("queue/consume", `{"queue":"q","max":5}`)).Items)
			}
		})
		a.Equal([]any{leased.Load(), b.Counts("q")}, []any{int64(n - 3), client.Counts{Leased: n}})
	})
}

func TestNoEventSlipsIntoAQueueThatAnotherNodeIsDeleting(t *testing.T) {
	twoNodes(t, func(a, b *servertest.Server) {
		for range 20 {
			a.Set(`{"name":"q"}`)
			race(3, []*servertest.Server{a, b}, func(s *servertest.Server, i int) {
				if i == 2 {
					s.Post("queue/delete/q", `{"reason":"r","force":true}`).OK()
				} else {
					s.Post("event/publish", `{"queues":["q"],"payload":1}`)
				}
			})
			a.Equal(a.Get("delivery/list?state=pending").Body, `{"items":[]}`+"\n")
		}
	})
}

func TestWorkResumesByItselfWhenTheDatabaseIsBack(t *testing.T) {
	t.Parallel()
	database := storetest.StartPostgres(t)
	s := servertest.Node(t, database.Location())
	s.Set(`{"name":"q","lease":"2s"}`)
	s.Fill("q", 1)
	s.Publish(`{"id":"due meanwhile","queues":["q"],"payload":1,"delay":"2s"}`)
	running := s.Take("q")

	database.Stop()
	s.Eventually("the lease to have ended", func() bool {
		for _, answer := range []servertest.Answer{
			s.Do(http.MethodGet, "/readyz", "", ""), s.Get("queue/list"), s.Settle("extend", running),
			s.Post("event/publish", `{"queues":["q"],"payload":1}`),
		} {
			answer.Refused(client.CodeStoreUnavailable)
			s.Equal(answer.Header.Get("Retry-After"), "1")
		}
		s.Do(http.MethodGet, "/healthz", "", "").OK()
		return time.Since(running.LeaseUntil.Std()) > time.Second
	})
	database.Start(t)
	s.Eventually("readiness", func() bool { return s.Do(http.MethodGet, "/readyz", "", "").Status == http.StatusOK })

	s.Equal(takeAfter(s, func() {}).EventID, "due meanwhile")
	s.Eventually("the grace", func() bool {
		return s.Delivery(running.DeliveryID).State != client.StateLeased
	})
	lost := s.Delivery(running.DeliveryID).History[0].FinishedAt.Std()
	if past := lost.Sub(running.LeaseUntil.Std()); past < 6*time.Second {
		t.Errorf("its worker had no grace: the lease ended %s past its time", past)
	}
}

func TestAPushIsRecordedWhenTheDatabaseIsBack(t *testing.T) {
	t.Parallel()
	database := storetest.StartPostgres(t)
	s, endpoint := servertest.Node(t, database.Location()), &gatedSender{may: make(chan struct{})}
	s.Options.Sender = endpoint
	s.Restart()
	s.Set(`{"name":"q","push":{"webhook":{"url":"http://127.0.0.1/"}}}`)
	id := s.Fill("q", 1)[0]
	s.Eventually("the push", func() bool { return endpoint.calls.Load() == 1 })
	database.Stop()
	close(endpoint.may)
	s.Eventually("a failure to record it", func() bool { return strings.Contains(s.Logged(), "was not recorded") })
	database.Start(t)
	s.Eventually("its record", func() bool { return strings.Contains(s.Logged(), "attempt succeeded") })
	s.Equal(s.Outcomes(id), []string{"delivered"})
}

func TestANodesOwnClockChangesNoTiming(t *testing.T) {
	t.Parallel()
	for name, skew := range map[string]time.Duration{"behind": 5 * time.Minute, "ahead": -5 * time.Minute} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			database := storetest.StartSkewedPostgres(t, skew)
			s := servertest.Node(t, database.Location())
			s.Set(`{"name":"q","lease":"1s","retry":{"base":"1ms"}}`)
			start := time.Now()
			id := s.Publish(`{"queues":["q"],"payload":1,"delay":"1s"}`).Deliveries[0].ID
			takeAfter(s, func() {})
			s.Equal(takeAfter(s, func() {}).Attempt, 2)

			s.Equal(time.Since(start) >= 2*time.Second, true)
			s.Equal(s.Delivery(id).FirstSeenAt.Std().Sub(start).Round(time.Minute), skew)
		})
	}
}

func TestAPublisherGetsAResultThatWasAckedOnAnotherNode(t *testing.T) {
	twoNodes(t, func(a, b *servertest.Server) {
		a.Set(`{"name":"q"}`)
		id := a.Publish(`{"queues":["q"],"payload":1,"delay":"300ms"}`).Deliveries[0].ID
		var working sync.WaitGroup
		defer working.Wait()
		working.Go(func() { b.Ack(b.Take("q"), `"result":42`) })
		var result int
		a.Check(a.Client.Await(a.Context(), id, &result))
		a.Equal(result, 42)
	})
}

func TestRacingEventsWithOneReplaceKeyLeaveOneUnsettled(t *testing.T) {
	twoNodes(t, func(a, b *servertest.Server) {
		a.Set(`{"name":"q","retry":{"base":"1ms","max":"1ms"}}`)
		var racing sync.WaitGroup
		for i, s := range []*servertest.Server{a, b, a, b} {
			racing.Go(func() {
				for n := range 25 {
					s.Publish(fmt.Sprintf(`{"queues":["q"],"payload":1,"replace_key":"k%d","order_key":"o%d"}`, n%2, n%3))
					for _, lease := range s.Due("q") {
						s.Nack(lease, []string{`"kind":"transient"`, `"kind":"permanent"`}[i/2])
						s.Act("replay", lease.DeliveryID) // which loses if it has been replaced
					}
				}
			})
		}
		racing.Wait()
		counts := a.Counts("q")
		a.Equal([]int{counts.Pending + counts.Retrying + counts.Dead, counts.Obsolete}, []int{2, 98})
	})
}
