package publish_test

import (
	"slices"
	"testing"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/testkit/servertest"
)

func TestAFullQueueRefusesAnEventForAllItsSubscribers(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"small","topics":["t"],"max_backlog":2}`)
		s.Set(`{"name":"large","topics":["t"]}`)
		const first, next = `{"id":"first","topic":"t","payload":1}`, `{"topic":"t","payload":1}`
		s.Publish(first)
		s.Publish(next)
		lease := s.Take("small")

		refused := s.Post("event/publish", next)
		refused.Refused(client.CodeOverloaded, "queue small", "max_backlog of 2")
		s.Equal(refused.Header.Get("Retry-After"), "1")
		s.Equal(s.Counts("large").Pending, 2)
		s.Equal(s.Publish(first).Duplicate, true)
		s.Publish(`{"queues":["large"],"payload":1}`)

		s.Nack(lease, `"kind":"permanent"`) // the dead take no room
		s.Publish(next)
		s.Redrive("small", `"limit":1`) // and are let back in, whatever the backlog
		s.Equal(s.Counts("small"), client.Counts{Pending: 2, Retrying: 1})
	})
}

func TestABatchFillsAQueueToItsLimitAndNoFurther(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"small","max_backlog":2}`)
		s.Set(`{"name":"large"}`)
		var events []client.Event
		for _, queue := range []string{"small", "small", "small", "large"} {
			events = append(events, client.Event{Queues: []string{queue}, Payload: []byte("1")})
		}
		results, err := s.Client.PublishBatch(s.Context(), events)
		s.Check(err)
		s.Equal([]bool{results[0].Error == nil, results[1].Error == nil, results[3].Error == nil}, []bool{true, true, true})
		s.Equal(results[2].Error.Code, client.CodeOverloaded)
	})
}

func TestTheSDKWaitsForRoomInAQueue(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q","max_backlog":1}`)
		s.Fill("q", 1)
		defer s.After(2*time.Second, func() { s.Drain("q") })()
		_, err := s.NewClient(servertest.Token).Publish(s.Context(), client.Event{Queues: []string{"q"}, Payload: []byte("1")})
		s.Check(err)
		s.Equal(s.Counts("q"), client.Counts{Pending: 1, Delivered: 1})
	})
}

func TestTheServersOwnEventsAreNeverRefused(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		s.Set(`{"name":"deaths","topics":["` + client.TopicDead + `"],"max_backlog":1}`)
		s.Fill("q", 3)
		s.Kill("q", "bad")
		s.Equal(s.Counts("deaths").Pending, 3)
	})
}

func TestNoEventOvertakesOneOfItsBatchThatIsToBeSentAgain(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"full","max_backlog":1}`)
		s.Set(`{"name":"q"}`)
		s.Fill("full", 1)
		both, one, payload := []string{"full", "q"}, []string{"q"}, []byte("1")
		digest := &client.Debounce{Key: "k", Wait: 1e9}
		results, err := s.Client.PublishBatch(s.Context(), []client.Event{
			{Queues: both, Payload: payload},
			{Queues: one, Payload: payload},
			{Queues: both, Payload: payload, OrderKey: "k"},
			{Queues: one, Payload: payload, OrderKey: "k"},
			{Queues: one, Payload: payload, OrderKey: "other"},
			{Queues: one, Payload: payload, Debounce: digest},
			{Queues: both, Payload: payload, Debounce: digest},
			{Queues: one, Payload: payload, Debounce: digest},
		})
		s.Check(err)
		var accepted []int
		for i, result := range results {
			if result.Error == nil {
				accepted = append(accepted, i)
			} else {
				s.Equal(result.Error.Code, client.CodeOverloaded)
			}
		}
		s.Equal(accepted, []int{1, 4, 5})
	})
}

func TestAQueueThatOverflowsParksOnlyItsOwnDelivery(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"small","topics":["t"],"max_backlog":2,"on_full":"dead"}`)
		s.Set(`{"name":"large","topics":["t"]}`)
		s.PublishAll(slices.Repeat([]client.Event{{Topic: "t", Tenant: "a", OrderKey: "k", Payload: []byte("1")}}, 5))
		s.Equal([]client.Counts{s.Counts("small"), s.Counts("large")}, []client.Counts{{Pending: 2, Dead: 3}, {Pending: 5}})
		parked := servertest.As[client.List[client.Delivery]](s.Get("queue/dlq/list/small")).Items[0]
		s.Equal([]any{parked.Class, parked.Attempts}, []any{"queue_full", 0})

		s.Drain("small")
		s.Redrive("small", `"class":"queue_full","limit":9`)
		time.Sleep(time.Minute)
		s.Drain("small")
		s.Equal(s.Counts("small"), client.Counts{Delivered: 5})
	})
}
