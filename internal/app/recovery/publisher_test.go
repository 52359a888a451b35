package recovery_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/testkit/servertest"
)

// These are about what a publisher may do to its own events.

func publisherOf(s *servertest.Server, topic string) *servertest.Server {
	return s.With(s.Token(fmt.Sprintf(`{"name":%q,"scopes":["publish"],"topics":[%[1]q]}`, topic)))
}

func TestAPublisherMovesItsEventLaterAndSooner(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q","topics":["remind"]}`)
		s.Set(`{"name":"held","topics":["remind"]}`)
		s.Set(`{"name":"done","topics":["remind"]}`)
		p, start := publisherOf(s, "remind"), time.Now()
		const event = `{"id":"e","topic":"remind","tenant":"acme","payload":1}`
		ids := p.Publish(event).Deliveries
		s.Drain("done")
		s.Act("pause", ids[1].ID).OK()

		for _, delay := range []string{"2h", "10m"} {
			s.Equal(servertest.As[client.Rescheduled](p.Post("event/reschedule", `{"id":"e","delay":"`+delay+`"}`)).Rescheduled, 2)
		}
		s.Contains(s.Delivery(ids[2].ID).Why.Text, "rescheduled")
		s.Equal([]any{s.Take("q").EventID, time.Since(start), s.Delivery(ids[1].ID).State}, []any{"e", 10 * time.Minute, client.StatePaused})
		s.Equal(p.Publish(event).Duplicate, true)
		entry := s.Audit(client.AuditFilter{Action: "reschedule"})[0]
		s.Equal([]string{entry.Actor, entry.Detail}, []string{"remind", "to 2000-01-01T00:10:00.000Z"})

		s.Act("cancel", ids[1].ID).OK()
		p.Post("event/reschedule", `{"id":"e","delay":"0s"}`).Refused(client.CodeWrongState, "cancelled or delivered or leased")
	})
}

func TestAnEventIsNotMovedPastItsDeadlineUnawares(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		id := s.Publish(`{"id":"e","queues":["q"],"payload":1,"delay":"1m","deadline":"2000-01-01T01:00:00Z"}`).Deliveries[0].ID
		for body, field := range map[string]string{
			`"delay":"2h"`: "deadline", `"reason":"r"`: "run_at or delay", `"delay":"0s","run_at":"2000-01-01T00:05:00Z"`: "not both",
			`"delay":"367d"`: "delay", `"run_at":"2030-01-01T00:00:00Z"`: "run_at",
		} {
			s.Post("event/reschedule", `{"id":"e",`+body+`}`).Refused(client.CodeInvalid, field)
		}
		s.Post("event/reschedule", `{"id":"e","run_at":"2000-01-01 02:00:00+00:00","deadline":"2000-01-01T03:00:00Z"}`).OK()
		time.Sleep(150 * time.Minute)
		s.Equal(s.Delivery(id).State, client.StatePending)
		s.Post("event/reschedule", `{"id":"e","delay":"0s","deadline":"2000-01-01T00:00:00Z"}`).Refused(client.CodeInvalid, "deadline")
		s.Equal(s.Delivery(id).State, client.StatePending)
	})
}

func TestAMoveDoesNotShortenARetryAfter(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		id := s.Publish(`{"id":"e","queues":["q"],"payload":1}`).Deliveries[0].ID
		s.Nack(s.Take("q"), `"retry_after":"1h"`)
		s.Post("event/reschedule", `{"id":"e","delay":"2h"}`).OK()
		s.Post("event/reschedule", `{"id":"e","delay":"0s"}`).OK()
		s.Equal(time.Until(s.Delivery(id).NextAttemptAt.Std()), time.Hour)
	})
}

func TestACustomerHasNoSayInWhatItsPriorityOrKeyWouldBeRefusedFor(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		customer := s.With(s.Token(`{"name":"c","scopes":["publish"],"tenants":["acme"]}`))
		for _, field := range []string{`"priority":1`, `"order_key":"k"`} {
			e := s.Publish(`{"queues":["q"],"tenant":"acme","payload":1,` + field + `}`)
			customer.Post("event/cancel", fmt.Sprintf(`{"id":%q,"reason":"r"}`, e.ID)).Refused(client.CodeForbidden)
			customer.Get("delivery/result/" + e.Deliveries[0].ID).Refused(client.CodeForbidden)
		}
	})
}

func TestAWaitThatWasAskedForDoesNotMakeADeliveryGiveUp(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q","retry":{"give_up_after":"10m"}}`)
		s.Publish(`{"id":"e","queues":["q"],"payload":1}`)
		s.Nack(s.Take("q"))
		s.Post("event/reschedule", `{"id":"e","delay":"30m"}`).OK()
		s.Equal(s.Nack(s.Take("q")).State, client.StateRetrying)
	})
}

func TestAPublisherHasNoSayInWhatItCouldNotHavePublished(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q","topics":["remind","bill"]}`)
		s.Post("schedule/set", `{"name":"s","every":"1h","topic":"remind"}`).OK()
		tick := servertest.As[client.Published](s.Post("schedule/run/s", `{"reason":"r"}`))
		bill := s.Publish(`{"topic":"bill","entity":"seat:7","payload":1}`)
		named := s.Publish(`{"topic":"remind","queues":["q"],"entity":"seat:7","payload":1}`)
		p := publisherOf(s, "remind")
		for _, e := range []client.Published{tick, bill, named} {
			p.Post("event/cancel", fmt.Sprintf(`{"id":%q,"reason":"r"}`, e.ID)).Refused(client.CodeForbidden)
			p.Post("event/reschedule", fmt.Sprintf(`{"id":%q,"delay":"1d"}`, e.ID)).Refused(client.CodeForbidden)
			p.Get("delivery/result/" + e.Deliveries[0].ID).Refused(client.CodeForbidden)
		}
		for _, entity := range []string{"seat:7", "schedule:s"} {
			s.Contains(p.Post("event/cancel", `{"entity":"`+entity+`","reason":"r"}`).OK().Body, `"cancelled":0`)
		}
		s.Equal(len(s.Due("q")), 3)
	})
}

func TestCancellingAnEntityTakesItsLiveAndDeadWorkAndLeavesTheNotices(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q","topics":["remind.*","bill"]}`)
		s.Set(`{"name":"holds","topics":["reknock.delivery.dead"]}`)
		about := func(topic, entity, tenant string, n int) {
			s.PublishAll(slices.Repeat([]client.Event{{Topic: topic, Entity: entity, Tenant: tenant, Payload: []byte("1")}}, n))
		}
		cancel := func(as *servertest.Server, fields string) client.CancelledEvent {
			return servertest.As[client.CancelledEvent](as.Post("event/cancel", `{"entity":"seat:7","reason":"paid"`+fields+`}`))
		}
		about("remind.sms", "seat:7", "", 1)
		s.Kill("q", "c")
		about("remind.sms", "seat:7", "", 250)
		running := s.Take("q")
		about("remind.sms", "seat:8", "", 1)
		about("bill", "seat:7", "acme", 1)
		about("bill", "seat:7", "other", 2)

		s.Equal(cancel(s, `,"topic":"remind.*"`), client.CancelledEvent{Cancelled: 250, Noted: 1})
		s.Equal(servertest.As[client.Settled](s.Settle("extend", running)).CancelRequested, true)
		s.Equal(cancel(s.With(s.Token(`{"name":"c","scopes":["publish"],"tenants":["acme"]}`)), "").Cancelled, 1)
		s.Equal(cancel(s, "").Cancelled, 2)
		s.Equal([]int{s.Counts("q").Pending, s.Counts("holds").Pending}, []int{1, 1})
		s.Equal(cancel(s, `,"topic":"reknock.>"`).Cancelled, 1)
		s.Post("event/cancel", `{"id":"e","entity":"x","reason":"r"}`).Refused(client.CodeInvalid, "not both")
		s.Post("event/cancel", `{"entity":"x","topic":"a b","reason":"r"}`).Refused(client.CodeInvalid, "topic")
	})
}
