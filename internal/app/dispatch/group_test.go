package dispatch_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/app/catalog"
	"github.com/reknock/reknock/internal/app/dispatch"
	"github.com/reknock/reknock/internal/app/publish"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/store"
	"github.com/reknock/reknock/internal/testkit/servertest"
	"github.com/reknock/reknock/internal/testkit/storetest"
)

// withoutServer sets a store up through a server, and then gives test the use cases alone, so that nothing else writes.
func withoutServer(s *servertest.Server, db string, test func(*byHand, *publish.Publisher)) {
	s.Stop()
	opened, err := store.Open(s.Context(), store.Options{Location: db, Log: unheard, Solo: true})
	s.Check(err)
	defer opened.Close()
	test(&byHand{Server: s, store: opened, dispatcher: dispatch.New(opened, nil, unheard)}, publish.New(opened, unheard))
}

// inOneGroup keeps the writer whose turn it is busy until all calls are waiting.
func (h *byHand) inOneGroup(calls ...func()) {
	var group sync.WaitGroup
	busy := make(chan int)
	group.Go(func() { _, _ = store.Write(h.Context(), h.store, func(*store.Tx) (int, error) { return <-busy, nil }) })
	synctest.Wait()
	for _, call := range calls {
		group.Go(call)
		synctest.Wait()
	}
	close(busy)
	group.Wait()
}

func (h *byHand) consume(request client.ConsumeRequest) []client.Lease {
	leases, err := h.dispatcher.Consume(h.Context(), auth.Admin, request, anyRoom{})
	h.Check(err)
	return leases.Items
}

// mixedGroup has something of everything that is common: topics, ids and repeats, order keys, a backlog's bound, a cap and request ids.
func (h *byHand) mixedGroup(p *publish.Publisher, round int) {
	event := func(name string) client.Event {
		return client.Event{ID: fmt.Sprint(name, round), Topic: "t", OrderKey: fmt.Sprint(name, round), Payload: []byte("1")}
	}
	publishing := func(events ...client.Event) func() {
		return func() {
			results, err := p.PublishBatch(h.Context(), auth.Admin, events)
			h.Check(err)
			h.Equal(slices.ContainsFunc(results, func(r client.PublishResult) bool { return r.Error != nil }), false)
		}
	}
	claiming := func(queue string) func() {
		return func() {
			h.Equal(len(h.consume(client.ConsumeRequest{Queue: queue, Max: 2, RequestID: fmt.Sprint(queue, round)})), 2)
		}
	}
	behind := event("a")
	behind.ID += "-next"
	publishing(event("a"), behind, event("b"))()
	running := h.consume(client.ConsumeRequest{Queue: "capped", Max: 1000})
	settling := func(op dispatch.Op) func() {
		return func() { _, err := h.dispatcher.Settle(h.Context(), auth.Admin, op); h.Check(err) }
	}
	h.inOneGroup(
		claiming("capped"), claiming("free"), publishing(event("c"), event("a")), publishing(event("d")),
		settling(dispatch.Ack(client.Ack{Receipt: running[len(running)-2].Receipt})),
		settling(dispatch.Nack(client.Nack{Receipt: running[len(running)-1].Receipt, RetryAfter: client.Duration(time.Hour)})),
	)
}

func TestAGroupOfPublishesClaimsAndSettlesTakesFourRoundTrips(t *testing.T) {
	storetest.EachShared(t, func(t *testing.T, db string) {
		counted, lastTrips := storetest.CountTrips(t, db)
		servertest.RunOn(t, db, func(s *servertest.Server) {
			s.Post("provider/set", `{"name":"capped","max_in_flight":1000}`).OK()
			s.Set(`{"name":"capped","topics":["t"],"max_backlog":1000}`)
			s.Set(`{"name":"free","topics":["t"]}`)
			withoutServer(s, counted, func(h *byHand, p *publish.Publisher) {
				const changes = 10 // two settles, two events for two queues, and four leases
				var trips []int
				h.store.Watch(func(news store.News) {
					if len(news.Changes()) == changes {
						trips = append(trips, lastTrips())
					}
				})
				for round := range 12 { // a connection spends a trip on each statement that it has not seen
					h.mixedGroup(p, round)
				}
				if len(trips) != 12 || slices.Min(trips) != 4 {
					t.Errorf("the groups took %v round trips", trips)
				}
			})
		})
	})
}

func TestAnEventForAThousandQueuesTakesAsFewRoundTrips(t *testing.T) {
	db := storetest.PostgreSQL.New(t)
	counted, lastTrips := storetest.CountTrips(t, db)
	servertest.RunOn(t, db, func(s *servertest.Server) {
		for i := range 1000 {
			settings, err := catalog.Resolve(client.QueueSettings{Name: fmt.Sprint("q", i), Topics: []string{"t"}, MaxBacklog: 9}, anyTarget{})
			s.Check(err)
			s.Options.Config.Queues = append(s.Options.Config.Queues, settings)
		}
		s.Restart()
		withoutServer(s, counted, func(_ *byHand, p *publish.Publisher) {
			for range 2 {
				published, err := p.Publish(s.Context(), auth.Admin, client.Event{Topic: "t", Payload: []byte("1")})
				s.Check(err)
				s.Equal(len(published.Deliveries), 1000)
			}
			s.Equal(lastTrips(), 4)
		})
	})
}

// stoppingRoom has a claim stop in its Decide, with all of its locks.
type stoppingRoom struct {
	anyRoom
	meanwhile func()
}

func (r stoppingRoom) Take(int) { r.meanwhile() }

func TestPushesForDifferentProvidersShareNoLock(t *testing.T) {
	t.Parallel()
	server := storetest.StartPostgres(t)
	db := server.Location()
	s := servertest.Node(t, db)
	for _, name := range []string{"a", "b"} {
		s.Set(`{"name":"` + name + `"}`)
		s.Publish(`{"queues":["` + name + `"],"order_key":"k","payload":1}`)
	}
	withoutServer(s, db, func(h *byHand, p *publish.Publisher) {
		queues := catalog.New(h.store, anyTarget{})
		for _, name := range []string{"a", "b"} {
			_, err := queues.Set(s.Context(), auth.Admin, client.QueueSettings{Name: name, Push: &client.Push{Webhook: client.Webhook{URL: "http://127.0.0.1/"}}}, client.Change{})
			s.Check(err)
		}
		var sameProvider sync.WaitGroup
		defer sameProvider.Wait()
		// If any of this waited for the claim, PostgreSQL would end that as idle.
		claim, err := h.dispatcher.ClaimPushes(s.Context(), "a", 1, stoppingRoom{meanwhile: func() {
			_, err := p.Publish(s.Context(), auth.Admin, client.Event{Queues: []string{"b"}, OrderKey: "k", Payload: []byte("2")})
			s.Check(err)
			h.ack(h.claim("b", 1)[0])
			_, err = h.dispatcher.Settle(s.Context(), auth.Admin, dispatch.Nack(client.Nack{Receipt: h.claim("b", 1)[0].Receipt, Kind: client.Throttled}))
			s.Check(err)
			_, err = queues.Pause(s.Context(), auth.Admin, "b", "r")
			s.Check(err)

			sameProvider.Go(func() { h.claim("a", 1) })
			s.Eventually("a claim for the same provider to wait", func() bool { return server.Query(t, `SELECT count(*) FROM pg_locks WHERE NOT granted`) == "1" })
		}}, anySlots{})
		s.Check(err)
		s.Equal(len(claim.Pushes), 1)
	})
}

type anyTarget struct{}

func (anyTarget) Check(client.Push) error { return nil }

func (anyTarget) NewSecret() string { return "secret" }

func TestAClaimIsNotStarvedByTheLargePayloadsOfAnotherQueue(t *testing.T) {
	db := storetest.SQLite.New(t)
	servertest.RunOn(t, db, func(s *servertest.Server) {
		large := `"` + strings.Repeat("x", limit.Payload-2) + `"`
		for queue, n := range map[string]int{"a": 40, "z": 1} {
			s.Set(`{"name":"` + queue + `"}`)
			for range n {
				s.Publish(`{"queues":["` + queue + `"],"payload":` + large + `}`)
			}
		}
		withoutServer(s, db, func(h *byHand, _ *publish.Publisher) {
			var leased []string
			h.store.Watch(func(news store.News) {
				for _, c := range news.Changes() {
					leased = append(leased, c.Queue)
				}
			})
			claim := func(queue string) func() {
				return func() { h.consume(client.ConsumeRequest{Queue: queue, Max: 20}) }
			}
			h.inOneGroup(claim("z"), claim("a"), claim("a"))
			s.Equal(leased[0], "z")
		})
	})
}

func TestTheAttemptOfADeletedQueueLeavesItsProviderAsItWasSet(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Post("provider/set", `{"name":"mail","max_in_flight":2}`).OK()
		s.Set(`{"name":"mail"}`)
		s.Set(`{"name":"other","provider":"mail"}`)
		s.Publish(`{"queues":["mail"],"payload":1}`)
		s.Publish(`{"queues":["other"],"payload":1}`)
		lease := s.Take("mail")
		s.Post("queue/delete/mail", `{"force":true,"reason":"r"}`).OK()
		s.Nack(lease, `"kind":"throttled"`)
		s.Equal(servertest.As[client.Provider](s.Get("provider/get/mail")).MaxInFlight, 2)
	})
}
