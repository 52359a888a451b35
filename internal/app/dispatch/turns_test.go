package dispatch_test

import (
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/app/dispatch"
	"github.com/reknock/reknock/internal/app/publish"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/rules/fair"
	"github.com/reknock/reknock/internal/store"
	"github.com/reknock/reknock/internal/testkit/servertest"
	"github.com/reknock/reknock/internal/testkit/storetest"
)

// byHand is a dispatcher without a server, so that a test decides who comes first.
type byHand struct {
	*servertest.Server
	store      *store.Store
	dispatcher *dispatch.Dispatcher
	wakes      atomic.Int64
}

var unheard = slog.New(slog.DiscardHandler)

// withOneSlot gives each queue two deliveries to push, and all of them one slot.
func withOneSlot(t *testing.T, queues []string, test func(*byHand)) {
	db := storetest.SQLite.New(t)
	servertest.RunOn(t, db, func(s *servertest.Server) {
		s.Options.Sender = &recorder{}
		s.Restart()
		s.Post("provider/set", `{"name":"p","max_in_flight":1}`).OK()
		for _, queue := range queues {
			s.Set(`{"name":"` + queue + `","provider":"p","push":{"webhook":{"url":"http://127.0.0.1/"}}}`)
			s.Publish(`{"queues":["` + queue + `"],"payload":1,"delay":"1m"}`)
			s.Publish(`{"queues":["` + queue + `"],"payload":1,"delay":"1m"}`)
		}
		s.Stop()
		time.Sleep(time.Minute)

		opened, err := store.Open(s.Context(), store.Options{Location: db, Log: unheard, Solo: true})
		s.Check(err)
		defer opened.Close()
		h := &byHand{Server: s, store: opened, dispatcher: dispatch.New(opened, nil, unheard)}
		h.dispatcher.WatchDue(func(string, time.Duration) bool { h.wakes.Add(1); return true })
		test(h)
	})
}

func (h *byHand) claim(queue string, n int) []client.Lease {
	c, err := h.dispatcher.ClaimPushes(h.Context(), queue, n, anyRoom{}, anySlots{})
	h.Check(err)
	return c.Leases
}

func (h *byHand) ack(lease client.Lease) {
	_, err := h.dispatcher.Settle(h.Context(), auth.Admin, dispatch.Ack(client.Ack{Receipt: lease.Receipt}))
	h.Check(err)
}

// inOneCommit keeps the writer busy until all of the writes have lined up.
func (h *byHand) inOneCommit(writes ...func()) {
	var writers sync.WaitGroup
	linedUp := make(chan int)
	occupy := func() {
		_, err := store.Write(h.Context(), h.store, func(*store.Tx) (int, error) { return <-linedUp, nil })
		h.Check(err)
	}
	for _, write := range append([]func(){occupy}, writes...) {
		writers.Go(write)
		synctest.Wait()
	}
	close(linedUp)
	writers.Wait()
}

func TestAQueueThatAsksForJustWhatIsAllowedStillWaitsItsTurn(t *testing.T) {
	withOneSlot(t, []string{"quick", "slow"}, func(h *byHand) {
		first := h.claim("quick", 1)[0]
		h.Equal(len(h.claim("slow", 1)), 0)
		h.ack(first)
		h.Equal([]int{len(h.claim("quick", 1)), len(h.claim("slow", 1))}, []int{0, 1})
	})
}

func TestWorkThatComesWhileAQueueTakesItsLastTurnWakesIt(t *testing.T) {
	withOneSlot(t, []string{"q"}, func(h *byHand) {
		h.ack(h.claim("q", 2)[0])
		h.wakes.Store(0)
		var last []client.Lease
		h.inOneCommit(func() { last = h.claim("q", 2) }, func() {
			_, err := publish.New(h.store, unheard).Publish(h.Context(), auth.Admin, client.Event{Queues: []string{"q"}, Payload: []byte("1")})
			h.Check(err)
		})
		h.ack(last[0])
		time.Sleep(time.Minute)
		if h.wakes.Load() == 0 {
			h.Error("nothing woke the queue for its new delivery")
		}
	})
}

type anyRoom struct{}

func (anyRoom) Allowance() (int, error) { return limit.Claim, nil }

func (anyRoom) Take(int) {}

type anySlots struct{}

func (anySlots) Holders() int { return 0 }

func (anySlots) Share(fair.Demand, int, int) fair.Share { return fair.Share{More: limit.Pushes} }
