package connector_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/testkit/servertest"
)

const routingKey = "R0123456789ABCDEF0123456789ABCDE"

type page struct {
	RoutingKey string `json:"routing_key"`
	Action     string `json:"event_action"`
	DedupKey   string `json:"dedup_key"`
	Payload    *struct{ Summary, Source, Severity, Timestamp string }
}

// mockPagerDuty holds each call against the documented schema of the Events API v2. It throttles the first.
func mockPagerDuty(t *testing.T) (url string, pages chan page) {
	pages, first := make(chan page, 10), make(chan bool, 1)
	first <- true
	mock := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var p page
		err := json.NewDecoder(r.Body).Decode(&p)
		triggers := p.Action == "trigger" && p.Payload != nil && p.Payload.Source != "" && p.Payload.Severity != "" && p.Payload.Summary != "" && len(p.Payload.Summary) <= 1024
		switch {
		case len(first) > 0 && <-first:
			w.WriteHeader(http.StatusTooManyRequests)
		case err != nil || p.RoutingKey != routingKey || len(p.DedupKey) > 255 || !triggers && (p.Action != "resolve" || p.DedupKey == ""):
			http.Error(w, `{"status":"invalid event","errors":["`+p.RoutingKey+`"]}`, http.StatusBadRequest)
		default:
			pages <- p
			w.WriteHeader(http.StatusAccepted)
		}
	}))
	t.Cleanup(mock.Close)
	return mock.URL + "/v2/enqueue", pages
}

func TestAnAlertPagesAndResolvesAtPagerDutyWhoseKeyStaysSecret(t *testing.T) {
	servertest.RunLive(t, func(s *servertest.Server) {
		url, pages := mockPagerDuty(s.T)
		pager := func(fields string) servertest.Answer {
			return s.Post("queue/set", `{"name":"pager","topics":["reknock.alert.>"],"retry":{"base":"10ms"},"push":{"pagerduty":{`+fields+`}}}`)
		}
		pager(fmt.Sprintf(`"url":%q,"routing_key":%q`, url, routingKey[1:])).Refused(client.CodeInvalid, "32 letters")
		answer := pager(fmt.Sprintf(`"url":%q,"routing_key":" %s\n"`, url, routingKey)).OK()
		pager(`"severity":"critical"`).OK()
		pager(`"url":"http://127.0.0.1:1/"`).Refused(client.CodeInvalid, "no stored value for this host")

		s.Set(`{"name":"q","alerts":{"dlq_depth":1,"resolve_after":"1ms"}}`)
		dead := s.Fill("q", 1)[0]
		s.Kill("q", "c")
		fired := <-pages
		s.Act("resolve", dead).OK()
		resolved := <-pages
		s.Equal([]string{fired.Action, fired.Payload.Severity, resolved.Action, resolved.DedupKey}, []string{"trigger", "critical", "resolve", fired.DedupKey})
		s.Contains(fired.Payload.Summary, "Queue q: 1 dead")

		s.Publish(`{"queues":["pager"],"payload":{"text":"a test","to":"+15550100"}}`)
		s.Equal((<-pages).Payload.Summary, "a test")

		wrongKey := "X" + routingKey[1:]
		pager(fmt.Sprintf(`"routing_key":%q`, wrongKey)).OK()
		refused := s.Fill("pager", 1)[0]
		s.Eventually("its death", func() bool { return s.Delivery(refused).State == client.StateDead })
		s.Lacks(answer.Body+s.Get("queue/list").Body+s.Get("audit/list").Body+s.Get("delivery/get/"+refused).Body+s.Logged(), routingKey[1:])
	})
}
