package console_test

import (
	"testing"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/testkit/servertest"
)

func TestProgressShowsAsABarOrAsText(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		id, lease, v := s.Publish(`{"id":"e","queues":["q"],"payload":1}`).Deliveries[0].ID, s.Take("q"), signIn(s, servertest.Token)
		for progress, want := range map[string][2]string{
			`0`: {"0%", "0%"}, `42.5`: {"42.5%", "42%"}, `{"done":3,"total":12,"step":"x"}`: {"25%", "3 of 12"}, `{"done":9,"total":2}`: {"100%", "9 of 2"},
			`"uploading"`: {"", "uploading"}, `250`: {"", "250"}, `{"done":0,"total":0}`: {"", `{"done":0,"total":0}`},
		} {
			s.Settle("extend", lease, `"progress":`+progress).OK()
			for _, address := range []string{"/deliveries", "/deliveries/" + id, "/event?id=e"} {
				p := v.open(address)
				s.Equal([2]string{p.Find("[role=progressbar] rect").AttrOr("width", ""), p.text("span.gauge")}, want)
			}
		}
	})
}

func TestAResultIsMaskedUntilItIsRevealed(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		id := s.Fill("q", 1)[0]
		s.Ack(s.Take("q"), `"result":{"to":"`+secret+`"}`)
		p := signIn(s, servertest.Token).open("/deliveries/" + id)
		s.Lacks(p.text("main"), secret)
		s.Contains(p.follow("Reveal result").submit("reason", "ticket").text("#result"), secret)
		s.Equal(s.Audit(client.AuditFilter{Action: "result"})[0].Reason, "ticket")
	})
}

func TestAnEventIsMovedAndAnEntityCancelled(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		id := s.Publish(`{"id":"e","entity":"seat:7","queues":["q"],"payload":1}`).Deliveries[0].ID
		v := signIn(s, servertest.Token)
		v.open("/event?id=e").follow("Reschedule").submit("run_at", "2000-01-02 10:00:00+01:00", "reason", "moved").says("1 delivery is rescheduled")
		s.Equal(s.Delivery(id).NextAttemptAt.String(), "2000-01-02T09:00:00.000Z")
		s.Equal(v.open("/deliveries?entity=seat:7&queue=q").text("a[data-dialog]"), "")
		v.open("/deliveries?entity=seat:7").follow("Cancel all").submit("reason", "paid").says("1 delivery is cancelled")
	})
}
