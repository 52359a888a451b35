package recovery_test

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/testkit/servertest"
)

func resultOf(s *servertest.Server, id string) client.DeliveryResult {
	s.Helper()
	return servertest.As[client.DeliveryResult](s.Get("delivery/result/" + id))
}

// waiting asks for a result, and returns once the server waits for it.
func waiting(s *servertest.Server, id string) <-chan servertest.Answer {
	answer := make(chan servertest.Answer, 1)
	go func() { answer <- s.Get("delivery/result/" + id + "?wait=1m") }()
	synctest.Wait()
	return answer
}

func TestAPublisherWaitsForTheExactResultThroughRetries(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		const value = `{"z": 9007199254740993,"z":"<report-secret>"}`
		s.Set(`{"name":"q","topics":["t"]}`)
		p := publisherOf(s, "t")
		id := p.Publish(`{"id":"e","topic":"t","payload":1}`).Deliveries[0].ID
		answer := waiting(p, id)
		s.Nack(s.Take("q"))
		lease := s.Take("q")
		s.Ack(lease, `"result":`+value)
		acked := time.Now()
		s.Ack(lease, `"result":"of a repeat"`)
		s.Equal([]any{(<-answer).OK().Body, time.Since(acked)}, []any{`{"state":"delivered","result":` + value + "}\n", time.Duration(0)})

		s.Lacks(s.Get("delivery/list").Body+s.Get("delivery/get/"+id).Body+s.Logged(), "report-secret")
		s.Equal(len(s.Audit(client.AuditFilter{Action: "result"})), 0)
		s.With(s.Token(`{"name":"ada","scopes":["reveal"]}`)).Get("delivery/result/" + id + "?reason=ticket").OK()
		entry := s.Audit(client.AuditFilter{Action: "result"})[0]
		s.Equal([]any{entry.Actor, entry.Reason, s.Delivery(id).LastChange == nil}, []any{"ada", "ticket", true})

		s.Post("event/erase", `{"id":"e","reason":"r"}`).OK()
		s.Equal(resultOf(p, id), client.DeliveryResult{State: client.StateDelivered, ResultError: "it was erased with the payload"})
	})
}

func TestAWaitEndsWithADeathItsTimeARevokeOrAShutdown(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q","topics":["t"]}`)
		p := publisherOf(s, "t")
		publish := func() string { return p.Publish(`{"topic":"t","payload":1}`).Deliveries[0].ID }
		answer := waiting(p, publish())
		s.Nack(s.Take("q"), `"kind":"permanent","class":"bounced","error":"no ada@example.com"`)
		s.Equal(servertest.As[client.DeliveryResult](<-answer), client.DeliveryResult{State: client.StateDead, Class: "bounced", Error: "no ***"})

		id, start := publish(), time.Now()
		s.Equal([]any{servertest.As[client.DeliveryResult](<-waiting(p, id)).State, time.Since(start)}, []any{client.StatePending, time.Minute})
		p.Get("delivery/result/"+id+"?wait=61s").Refused(client.CodeInvalid, "wait")

		answer = waiting(p, id)
		s.Post("token/revoke/t", `{"reason":"r"}`).OK()
		s.Ack(s.Take("q"), `"result":1`)
		(<-answer).Refused(client.CodeUnauthenticated)

		answer, start = waiting(s, s.Fill("q", 1)[0]), time.Now()
		s.Restart()
		s.Equal([]any{servertest.As[client.DeliveryResult](<-answer).State, time.Since(start) < 5*time.Second}, []any{client.StatePending, true})
	})
}

func TestAResultThatCannotBeKeptFailsNoWork(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		for fields, why := range map[string]string{
			`"result":"` + strings.Repeat("x", limit.Payload) + `"`:           "bytes",
			`"result":` + strings.Repeat("[", 600) + strings.Repeat("]", 600): "nested",
			"\"result\":\"\xff\"":              "UTF-8",
			`"result_error":"result.n is NaN"`: "NaN",
		} {
			id := s.Fill("q", 1)[0]
			settled, result := s.Ack(s.Take("q"), fields), resultOf(s, id)
			s.Equal([]any{settled.State, settled.Dropped == "", result.Result == nil}, []any{client.StateDelivered, why == "NaN", true})
			s.Contains(result.ResultError, why)
		}
	})
}

func TestAResultBelongsToTheAttemptThatDelivered(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		id := s.Publish(`{"id":"e","queues":["q"],"payload":1}`).Deliveries[0].ID
		for _, value := range []string{"1", "null", "", "3"} {
			s.Ack(s.Take("q"), strings.TrimSuffix(`"reason":"r","result":`+value, `,"result":`))
			s.Equal(string(resultOf(s, id).Result), value)
			s.Act("replay", id, `"force":true`).OK()
			s.Equal(string(resultOf(s, id).Result), "")
		}
		lease := s.Take("q")
		s.Post("event/erase", `{"id":"e","reason":"r"}`).OK()
		s.Settle("extend", lease, `"progress":"of ada"`).OK()
		s.Equal(string(s.Delivery(id).Progress), "")
		s.Ack(lease, `"result":"of ada"`)
		s.Equal([]any{s.Delivery(id).HasResult, string(resultOf(s, id).Result)}, []any{false, ""})
	})
}

func TestProgressLastsForItsAttemptAndIsMaskedLikeAnError(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		id, lease := s.Fill("q", 1)[0], s.Take("q")
		s.Settle("extend", lease, `"progress":{"done":12345678,"at":"ada\u0040example.com"}`).OK()
		s.Settle("extend", lease).OK()
		s.Contains(servertest.As[client.Settled](s.Settle("extend", lease, `"progress":"`+strings.Repeat("x", limit.Progress)+`"`)).Dropped, "progress is 1026 bytes")
		s.Contains(string(resultOf(s, id).Progress), "example.com")
		reader := s.With(s.Token(`{"name":"reader","scopes":["read"]}`))
		s.Equal(string(reader.Delivery(id).Progress), `{"done":12345678,"at":"***"}`)
		s.Nack(lease)
		s.Take("q")
		s.Equal(string(s.Delivery(id).Progress), "")
	})
}
