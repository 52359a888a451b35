package server_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/testkit/servertest"
)

// These tests are named after the promises in docs/promises.md. The first needs
// a disk that can lose power, so TestAcceptedMeansOnDisk is in internal/testkit/proof.

func TestNothingVanishes(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q","lease":"1s","retention":"1s","retry":{"max_attempts":1}}`)
		ids := s.Fill("q", 4)
		s.Nack(s.Take("q"), `"kind":"permanent"`)
		s.Nack(s.Take("q"), `"kind":"throttled"`)
		s.Take("q") // and its worker is never heard of again
		time.Sleep(time.Hour)
		s.Restart()

		var fates []string
		for _, id := range ids {
			d := s.Delivery(id)
			fates = append(fates, strings.TrimSpace(string(d.State)+" "+d.DeadReason))
		}
		s.Equal(fates, []string{"dead permanent", "retrying", "dead attempts_spent", "pending"})
		s.Equal(s.Counts("q"), client.Counts{Dead: 2, Retrying: 1, Pending: 1})
	})
}

func TestAtLeastOnceAndHonestAboutIt(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q","lease":"1s"}`)
		s.Fill("q", 1)
		first := s.Take("q")
		s.Nack(first)
		afterFailure := s.Take("q")
		afterSilence := s.Take("q")
		s.Equal([]string{afterFailure.Key, afterSilence.Key}, []string{first.Key, first.Key})
		s.Equal([]bool{afterFailure.MaybeSent, afterSilence.MaybeSent}, []bool{false, true})
	})
}

func TestSiblingsAreIndependent(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		keys := map[string]bool{}
		for _, queue := range []string{"chat", "email", "sms", "timeline"} {
			s.Set(fmt.Sprintf(`{"name":%q,"topics":["t"],"retry":{"max_attempts":2}}`, queue))
		}
		s.Publish(`{"id":"e","topic":"t","payload":1}`)
		s.Ack(s.Take("timeline"))
		for _, queue := range []string{"chat", "email", "sms"} {
			lease := s.Take(queue)
			keys[lease.Key] = true
			s.Nack(lease)
		}
		s.Ack(s.Take("email"))
		s.Nack(s.Take("chat"))
		s.Nack(s.Take("sms"))
		s.Redrive("sms", `"event_id":"e"`)
		s.Ack(s.Take("sms"))
		time.Sleep(time.Hour)

		var got []string
		for _, d := range servertest.As[client.EventRecord](s.Get("event/get?id=e")).Deliveries {
			got = append(got, fmt.Sprint(d.Queue, " ", d.State, " ", d.Attempts))
		}
		s.Equal(got, []string{"chat dead 2", "email delivered 2", "sms delivered 3", "timeline delivered 1"})
		s.Equal(len(keys), 3)
	})
}

func TestAStaleWorkerChangesNoState(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		isStale := func(lease client.Lease, want client.State) {
			for _, verb := range []string{"ack", "nack", "extend", "release"} {
				s.Settle(verb, lease).Refused(client.CodeStaleReceipt)
			}
			s.Equal(s.Delivery(lease.DeliveryID).State, want)
		}
		s.Set(`{"name":"q","lease":"1s","retry":{"max_attempts":2}}`)
		s.Fill("q", 1)
		a, b := s.Take("q"), s.Take("q")
		isStale(a, client.StateLeased)
		s.Equal(s.Delivery(a.DeliveryID).History[0].LateAck, true)

		time.Sleep(time.Minute)
		s.Redrive("q", `"limit":1`)
		isStale(b, client.StateRetrying)
	})
}

func TestEverythingIsBounded(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q","max_redrives":1,"retry":{"give_up_after":"150s"}}`)
		id := s.Fill("q", 1)[0]
		for range 2 {
			for state := client.StateRetrying; state == client.StateRetrying; {
				state = servertest.As[client.Settled](s.Settle("release", s.Take("q"), `"delay":"1s"`)).State
			}
			s.Redrive("q", `"limit":1`)
		}
		d := s.Delivery(id)
		s.Equal([]any{d.DeadReason, d.Attempts, d.Redrives, len(d.History)}, []any{"gave_up", 302, 1, limit.History})
		s.Post("queue/settle", `{"items":[`+strings.Repeat("{},", limit.Batch)+`{}]}`).Refused(client.CodeTooLarge)
	})
}

func TestPayloadBytesAreKeptExactly(t *testing.T) {
	servertest.RunLive(t, func(s *servertest.Server) {
		const payload = "{\"z\":9007199254740993, \"a\":1.10,\r\n\t\"z\":\"<&>\\u00e9\\ud800\\u0000\u2028\",\"e\":1E400,\"private\":-0}"
		pushed := make(chan string, 1)
		endpoint := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			http.Error(w, string(body), http.StatusBadRequest) // as many providers do
			pushed <- string(body)
		}))
		defer endpoint.Close()

		s.Set(`{"name":"q"}`)
		s.Publish(`{"id":"e","queues":["q"],"payload":` + payload + `}`)
		lease := s.Take("q")
		s.Equal(string(lease.Payload), payload)
		s.Nack(lease, `"kind":"permanent"`)
		s.Set(`{"name":"q","push":{"webhook":{"url":"` + endpoint.URL + `"}}}`)
		s.Redrive("q", `"limit":1`)
		s.Equal(<-pushed, payload)

		s.Restart() // which waits for the push to be recorded
		s.Contains(s.Get("queue/dlq/list/q").Body, "http_400")
		for _, path := range []string{"/v1/queue/dlq/list/q", "/v1/delivery/list", "/v1/event/get?id=e", "/v1/audit/list", "/metrics"} {
			s.Lacks(s.Do(http.MethodGet, path, servertest.Token, "").OK().Body, "9007199254740993")
		}
		s.Lacks(s.Logged(), "9007199254740993")
	})
}

func TestEveryOperatorActionIsAudited(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		id := s.Fill("q", 1)[0]
		s.Kill("q", "bug")
		s.Post("queue/pause/q", `{"reason":"to look"}`).OK()
		s.Post("queue/resume/q", `{"reason":"seen"}`).OK()
		s.Act("correct", id, `"payload":2`).OK()
		s.Get("delivery/payload/" + id).OK()
		s.Redrive("q", `"id":"r","limit":1`)
		s.Post("queue/delete/q", `{"reason":"refused"}`).Refused(client.CodeQueueNotEmpty)
		s.Post("queue/delete/q", `{"reason":"retired","force":true}`).OK()

		var got []string
		for _, e := range s.Audit(client.AuditFilter{}) {
			got = append(got, strings.Join([]string{e.Actor, e.Action, e.Queue, e.DeliveryID, e.RedriveID, e.Reason}, "|"))
		}
		s.Equal(got, []string{
			"admin|delete|q|||retired",
			"admin|cancel|q|" + id + "||retired",
			"admin|redrive|q|" + id + "|r|it is fixed",
			"admin|payload|q|" + id + "||",
			"admin|correct|q|" + id + "||r",
			"admin|resume|q|||seen",
			"admin|pause|q|||to look",
			"admin|set|q|||",
		})
		s.Equal(len(s.Audit(client.AuditFilter{DeliveryID: id})), 4)
	})
}
