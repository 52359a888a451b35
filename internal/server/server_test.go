package server_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/testkit/servertest"
)

func TestEachPublishFailureAndSuccessIsLogged(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		id := s.Publish(`{"id":"e","topic":"t","queues":["q"],"payload":"private"}`).Deliveries[0].ID
		s.Nack(s.Take("q"), `"class":"bug","error":"cannot send private"`)
		s.Ack(s.Take("q"))
		s.Contains(s.Logged(),
			`"level":"INFO","msg":"published","event_id":"e","topic":"t","delivery_id":"`+id+`"`,
			`"level":"WARN","msg":"attempt failed","event_id":"e","delivery_id":"`+id+`","queue":"q","attempt":1,"outcome":"transient","class":"bug"`,
			`"level":"INFO","msg":"attempt succeeded","event_id":"e","delivery_id":"`+id+`","queue":"q","attempt":2`)
		s.Lacks(s.Logged(), "private")
	})
}

func TestShuttingDownLetsPushesFinish(t *testing.T) {
	servertest.RunLive(t, func(s *servertest.Server) {
		called, answer := make(chan struct{}), make(chan struct{})
		endpoint := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			close(called)
			<-answer
		}))
		defer endpoint.Close()
		s.Set(`{"name":"idle"}`)
		s.Set(`{"name":"q","push":{"webhook":{"url":"` + endpoint.URL + `"}}}`)
		id := s.Fill("q", 1)[0]
		<-called

		// A long poll ends, one way or the other, only once the shutdown has begun.
		go func(c *client.Client) {
			_, _ = c.Consume(s.Context(), client.ConsumeRequest{Queue: "idle", Wait: client.Duration(time.Minute)})
			close(answer)
		}(s.Client)
		s.Restart()
		s.Equal(s.Outcomes(id), []string{"delivered"})
	})
}
