package recovery_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/dispatch"
	"github.com/reknock/reknock/internal/edge/connector"
	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/testkit/servertest"
)

// echo is a provider that refuses everything, and quotes it.
type echo struct{}

func (echo) Send(_ context.Context, lease dispatch.Push) connector.Result {
	return connector.Result{Failure: &delivery.Failure{Kind: delivery.Permanent, Class: "http_400", Error: "400", Reply: string(lease.Payload)}}
}

func withEcho(s *servertest.Server) {
	s.Options.Sender = echo{}
	s.Restart()
	s.Set(`{"name":"push","topics":["t"],"push":{"webhook":{"url":"https://example.com"}}}`)
}

func TestOnlyRevealShowsAPayloadOrAReplyAndTheFirstIsAudited(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		withEcho(s)
		id := s.Publish(`{"topic":"t","payload":"private"}`).Deliveries[0].ID
		synctest.Wait()
		s.Lacks(s.With(s.Token(`{"name":"a","scopes":["operate"]}`)).Get("delivery/get/"+id).OK().Body, "private")

		support := s.With(s.Token(`{"name":"support","scopes":["reveal"]}`))
		s.Contains(support.Get("delivery/get/"+id).Body, "private")
		payload, err := support.Client.Payload(s.Context(), id, "ticket 311")
		s.Check(err)
		e := s.Audit(client.AuditFilter{DeliveryID: id})[0]
		s.Equal([]string{string(payload), e.Actor, e.Action, e.Reason}, []string{`"private"`, "support", "payload", "ticket 311"})
	})
}

func TestErasingLeavesTheRecordAndNoTraceOfThePayload(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		withEcho(s)
		for _, queue := range []string{"done", "running", "waiting"} {
			s.Set(`{"name":"` + queue + `","topics":["t"]}`)
		}
		event := `{"id":"e","entity":"user:7","topic":"t","headers":{"private":"private"},"payload":"` + strings.Repeat("private ", 5000) + `"}`
		ids := s.Publish(event).Deliveries
		s.Publish(`{"id":"unrouted","entity":"user:7","topic":"nobody","allow_unrouted":true,"payload":"private"}`)
		s.Nack(s.Take("done"), `"error":"private"`)
		s.Ack(s.Take("done"), `"reason":"private"`)
		s.Act("correct", ids[3].ID, `"payload":"private too"`).OK()
		const claim = `{"queue":"running","request_id":"r"}`
		running := servertest.As[client.Leases](s.Post("queue/consume", claim)).Items[0]
		s.Publish(`{"entity":"user:8","queues":["waiting"],"payload":"kept"}`)

		const erase = `{"entity":"user:7","reason":"request 1093"}`
		s.Equal(s.Post("event/erase", erase).Body, `{"events":2,"erased":2,"cancelled":2,"noted":1}`+"\n")
		s.Equal(s.Post("event/erase", erase).Body, `{"events":2,"erased":0,"cancelled":0,"noted":0}`+"\n")
		s.Equal(s.Post("queue/consume", claim).Body, `{"items":[]}`+"\n")
		s.Nack(running, `"error":"private, and late"`)
		s.Equal(s.Publish(event).Duplicate, true)

		s.Equal(states(s, "e"), "delivered cancelled cancelled cancelled")
		s.Equal(s.Outcomes(ids[0].ID), []string{"transient", "delivered"})
		audited := s.Audit(client.AuditFilter{Action: "erase"})
		s.Equal([]any{len(audited), audited[0].Detail}, []any{len(ids) + 2, "entity user:7; events: 2"})
		for _, d := range ids {
			s.Lacks(s.Get("delivery/get/"+d.ID).OK().Body, "private")
			s.Get("delivery/payload/"+d.ID).Refused(client.CodeNotFound, "erased")
			s.Get("delivery/headers/"+d.ID).Refused(client.CodeNotFound, "erased")
			s.Act("replay", d.ID, `"force":true`).Refused(client.CodeWrongState, "erased")
		}
		s.Equal(string(s.Take("waiting").Payload), `"kept"`)

		s.Stop()
		files, _ := filepath.Glob(s.Options.DB + "*") // none for a URL
		for _, file := range files {
			data, _ := os.ReadFile(file)
			s.Equal(strings.Count(string(data), "private"), 0)
		}
	})
}

func TestErasingAnEntityWithManyEvents(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		var events []string
		for i := range 250 {
			events = append(events, fmt.Sprintf(`{"id":"e%d","entity":"n","queues":["q"],"payload":1}`, i))
		}
		s.Post("event/publish-batch", `{"events":[`+strings.Join(events, ",")+`]}`).OK()
		s.Equal(servertest.As[client.Erased](s.Post("event/erase", `{"id":"e7","reason":"r"}`)).Erased, 1)
		s.Equal(servertest.As[client.Erased](s.Post("event/erase", `{"entity":"n","reason":"r"}`)).Erased, 249)
		s.Equal(s.Counts("q"), client.Counts{Cancelled: 250})

		s.Equal(servertest.As[client.Erased](s.Post("event/erase", `{"entity":"none","reason":"r"}`)), client.Erased{})
		s.Post("event/erase", `{"id":"typo","reason":"r"}`).Refused(client.CodeNotFound)
		s.Post("event/erase", `{"reason":"r"}`).Refused(client.CodeInvalid, "id or entity")
		s.Post("event/erase", `{"id":"e1","entity":"n","reason":"r"}`).Refused(client.CodeInvalid, "not both")
	})
}

func TestOnlyRevealShowsAddressesAndNumbersInAnError(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		const text = `"+1 (555) 010-0123 of \"lovelace, ada\"@example.com is not valid"`
		s.Set(`{"name":"q"}`)
		dead, obsolete := s.Publish(`{"id":"e","queues":["q"],"payload":1}`).Deliveries[0].ID, s.Fill("q", 1)[0]
		s.Nack(s.Take("q"), `"kind":"permanent","class":`+text+`,"error":`+text)
		s.Ack(s.Take("q"), `"outcome":"obsolete","reason":`+text)
		operator, support := s.With(s.Token(`{"name":"a","scopes":["operate"]}`)), s.With(s.Token(`{"name":"b","scopes":["reveal"]}`))
		answers := []servertest.Answer{operator.Act("correct", dead, `"payload":2`)}
		for _, route := range []string{"delivery/list", "delivery/get/" + dead, "delivery/get/" + obsolete, "event/get?id=e", "queue/dlq/list/q", "queue/dlq/groups/q"} {
			answers = append(answers, operator.Get(route))
			s.Contains(support.Get(route).Body, "lovelace")
		}
		for _, answer := range answers {
			s.Contains(answer.OK().Body, "*** of *** is not valid")
			for _, private := range []string{"lovelace", "example.com", "010-0123"} {
				s.Lacks(answer.Body, private)
			}
		}
	})
}
