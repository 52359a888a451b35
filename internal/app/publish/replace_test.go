package publish_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/testkit/servertest"
)

func replacing(s *servertest.Server, id string, more ...string) string {
	s.Helper()
	fields := append([]string{fmt.Sprintf(`"id":%q,"queues":["q"],"payload":1,"replace_key":"seat:7"`, id)}, more...)
	return s.Publish("{" + strings.Join(fields, ",") + "}").Deliveries[0].ID
}

func endOf(s *servertest.Server, id string) string {
	d := s.Delivery(id)
	return strings.TrimSpace(fmt.Sprint(d.State, " ", d.SupersededBy))
}

func TestAReplaceKeyEndsWhatWaitsIsPausedOrIsDead(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		s.Set(`{"name":"other"}`)
		elsewhere := s.Publish(`{"queues":["other"],"payload":1,"replace_key":"seat:7"}`).Deliveries[0].ID
		delivered := replacing(s, "0")
		s.Drain("q")
		retrying := replacing(s, "1")
		s.Nack(s.Take("q"))
		dead := replacing(s, "2")
		s.Kill("q", "c")
		paused := replacing(s, "3")
		s.Act("pause", paused).OK()
		delayed := replacing(s, "4", `"delay":"1h"`)
		last := replacing(s, "5")
		replacing(s, "4", `"delay":"1h"`) // a repeat is no newer event

		for id, want := range map[string]string{
			elsewhere: "pending", delivered: "delivered", retrying: "obsolete 2", dead: "obsolete 3", paused: "obsolete 4", delayed: "obsolete 5", last: "pending",
		} {
			s.Equal(endOf(s, id), want)
		}
		s.Equal(s.Counts("q"), client.Counts{Pending: 1, Delivered: 1, Obsolete: 4})
	})
}

func TestAReplacedAttemptMayFinishAndIsNotRetried(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		endings := map[string]func(client.Lease){
			"ack":       func(l client.Lease) { s.Ack(l) },
			"nack":      func(l client.Lease) { s.Nack(l) },
			"permanent": func(l client.Lease) { s.Nack(l, `"kind":"permanent"`) },
			"release":   func(l client.Lease) { s.Settle("release", l).OK() },
			"late ack":  func(l client.Lease) { time.Sleep(time.Hour); s.Settle("ack", l).Refused(client.CodeStaleReceipt) },
		}
		for name, end := range endings {
			old, lease := replacing(s, name), s.Take("q")
			replacing(s, "after "+name, `"delay":"30d"`)
			s.Act("pause", old).OK() // which the newer event outranks
			s.Equal(servertest.As[client.Settled](s.Settle("extend", lease)).CancelRequested, false)
			end(lease)
			s.Equal([]any{name, s.Delivery(old).State == client.StateObsolete}, []any{name, name != "ack"})
		}
	})
}

func TestOfABatchWithOneReplaceKeyTheLastIsSentAndItsLineGoesOn(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q","topics":["t"]}`)
		event := client.Event{Topic: "t", Payload: []byte("1"), OrderKey: "line", ReplaceKey: "k"}
		s.PublishAll([]client.Event{event})
		behind := s.PublishAll([]client.Event{{Topic: "t", Payload: []byte("1"), OrderKey: "line"}})[0]
		batch := s.PublishAll([]client.Event{event, event, event})
		for _, want := range []string{behind, batch[2]} {
			leases := s.Due("q")
			s.Equal([]any{len(leases), leases[0].DeliveryID}, []any{1, want})
			s.Ack(leases[0])
		}
		s.Equal(s.Counts("q"), client.Counts{Delivered: 2, Obsolete: 3})
	})
}

func TestAFullQueueTakesAnEventThatReplacesOne(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		for _, onFull := range []string{"refuse", "dead"} {
			s.Set(`{"name":"q","unset":["max_backlog","on_full"]}`)
			s.Publish(`{"queues":["q"],"payload":1}`)
			replacing(s, onFull+"1")
			s.Set(`{"name":"q","max_backlog":1,"on_full":"` + onFull + `"}`)
			s.Equal(endOf(s, replacing(s, onFull+"2")), "pending")
		}
	})
}

func TestAReplaceKeyIsCheckedAndNotForCustomers(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		s.Post("event/publish", `{"queues":["q"],"payload":1,"replace_key":"a\tb"}`).Refused(client.CodeInvalid, "replace_key")
		customer := s.With(s.Token(`{"name":"c","scopes":["publish"],"tenants":["acme"]}`))
		customer.Post("event/publish", `{"queues":["q"],"payload":1,"tenant":"acme","replace_key":"k"}`).Refused(client.CodeForbidden, "replace_key")
	})
}
