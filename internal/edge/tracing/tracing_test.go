package tracing_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/testkit/servertest"
)

const (
	traceID     = "4bf92f3577b34da6a3ce929d0e0e4736"
	traceparent = "00-" + traceID + "-00f067aa0ba902b7-01"
)

func TestATraceContextReachesWorkersAndWebhooks(t *testing.T) {
	servertest.RunLive(t, func(s *servertest.Server) {
		pushed := make(chan http.Header, 1)
		endpoint := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { pushed <- r.Header }))
		defer endpoint.Close()
		s.Set(`{"name":"q"}`)
		s.Set(`{"name":"hook","push":{"webhook":{"url":"` + endpoint.URL + `"}}}`)
		s.Publish(`{"queues":["hook"],"payload":1,"deadline":"2999-01-01T01:00:00+01:00","traceparent":"` + traceparent + `","tracestate":"a=1"}`)
		header := <-pushed
		s.Equal([]string{header.Get("Traceparent"), header.Get("Tracestate"), header.Get("Reknock-Deadline")}, []string{traceparent, "a=1", "2999-01-01T00:00:00.000Z"})

		for given, want := range map[string]string{
			traceparent:                                        traceparent,
			"01" + traceparent[2:] + "-more":                   traceparent,
			strings.TrimSuffix(traceparent, "1") + "9":         traceparent,
			traceparent + "-more":                              "",
			strings.ToUpper(traceparent):                       "",
			"00-" + strings.Repeat("0", 32) + traceparent[35:]: "",
		} {
			s.Header = http.Header{"Traceparent": {given}}
			s.Fill("q", 1)
			s.Equal(s.Take("q").Traceparent, want)
		}
		s.Post("event/publish", `{"queues":["q"],"payload":1,"traceparent":"junk"}`).Refused(client.CodeInvalid, "traceparent")
		s.Publish(`{"queues":["q"],"payload":1,"traceparent":"` + traceparent + `","tracestate":"a=1\r\nX: y"}`)
		s.Equal(s.Take("q").Tracestate, "")
	})
}

// kept does not forget its spans when a server stops.
type kept struct{ *tracetest.InMemoryExporter }

func (kept) Shutdown(context.Context) error { return nil }

func exporting(s *servertest.Server) kept {
	spans := kept{tracetest.NewInMemoryExporter()}
	s.Options.Spans = spans
	s.Restart()
	return spans
}

func TestEachAttemptIsASpanThatItsWorkerContinues(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		exported := exporting(s)
		s.Set(`{"name":"q","lease":"10s"}`)
		s.Publish(`{"queues":["q"],"payload":1,"traceparent":"` + traceparent + `"}`)
		lost := s.Take("q")
		acked := s.Take("q")
		s.Restart() // in the middle of an attempt
		time.Sleep(3 * time.Second)
		s.Ack(acked)

		s.Publish(`{"queues":["q"],"payload":1,"traceparent":"` + strings.TrimSuffix(traceparent, "01") + `00"}`)
		unsampled := s.Take("q")
		s.Ack(unsampled)
		s.Equal(unsampled.Traceparent[52:], "-00")
		s.Fill("q", 1)
		root := s.Take("q")
		s.Ack(root)
		s.Stop()

		var got []string
		for _, span := range exported.GetSpans() {
			own := "00-" + span.SpanContext.TraceID().String() + "-" + span.SpanContext.SpanID().String()
			got = append(got, fmt.Sprint(span.Name, " ", own, " ", span.Parent.SpanID(), " ", span.EndTime.Sub(span.StartTime), " ", span.Status.Code == codes.Error))
		}
		s.Equal(got, []string{
			"process q " + lost.Traceparent[:52] + " 00f067aa0ba902b7 10s true",
			"process q " + acked.Traceparent[:52] + " 00f067aa0ba902b7 3s false",
			"process q " + root.Traceparent[:52] + " 0000000000000000 0s false",
		})
		s.Equal([]bool{lost.Traceparent[3:35] == traceID, lost.Traceparent == acked.Traceparent}, []bool{true, false})
	})
}

func TestNoLogLineMetricSpanOrAlertHoldsAPayload(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		const secret = "4111111111111111"
		exported := exporting(s)
		s.Set(`{"name":"watch","topics":["reknock.>"]}`)
		s.Set(`{"name":"q","alerts":{"dlq_depth":1}}`)
		s.Post("schedule/set", `{"name":"s","cron":"* * * * *","queues":["q"],"payload":`+secret+`}`).OK()
		// Workers quote what they fail on.
		s.Nack(s.Take("q"), `"kind":"permanent","error":"bad card `+secret+`"`)
		s.Ack(s.Take("q"), `"outcome":"obsolete","reason":"`+secret+`"`)
		s.Publish(fmt.Sprintf(`{"queues":["q"],"payload":%s,"deadline":%q}`, secret, client.Time(time.Now().Add(time.Minute))))
		time.Sleep(5 * time.Minute)

		var events string
		for _, lease := range s.Due("watch") {
			events += lease.Topic + string(lease.Payload)
		}
		for text, has := range map[string][]string{
			events:                                  {client.TopicDead, client.TopicExpired, "alert.deadline_near", "alert.dlq_depth"},
			s.Get("alert/list").Body:                {"no_worker"},
			s.Metrics():                             {`kind="permanent"`},
			s.Logged():                              {"attempt failed", "delivery expired", "alert firing"},
			fmt.Sprintf("%+v", exported.GetSpans()): {"permanent", "obsolete"},
		} {
			s.Contains(text, has...)
			s.Lacks(text, secret)
		}
	})
}
