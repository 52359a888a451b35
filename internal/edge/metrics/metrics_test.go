package metrics_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/testkit/servertest"
	"github.com/reknock/reknock/internal/testkit/storetest"
)

// incident has a little of everything happen, over 100 s.
func incident(s *servertest.Server) {
	s.Set(`{"name":"q","lease":"5s","retention":"30s","retry":{"max_attempts":1},"alerts":{"dlq_depth":1}}`)
	s.Set(`{"name":"slow"}`)
	ids := s.Fill("q", 5)
	s.Fill("slow", 2)
	s.Publish(`{"queues":["q"],"payload":1,"deadline":"1999-01-01T00:00:00Z"}`)
	time.Sleep(10 * time.Second)
	leases := s.Due("q") // the last is lost
	s.Ack(leases[0])
	s.Ack(leases[1], `"outcome":"duplicate"`)
	s.Ack(leases[2], `"outcome":"obsolete"`)
	s.Nack(leases[3], `"kind":"permanent","class":"a \"quoted\" \\ class"`)
	time.Sleep(20 * time.Second)
	s.Act("resolve", ids[3]).OK()
	time.Sleep(70 * time.Second)
	s.Nack(s.Take("slow"), `"kind":"throttled"`)
}

func TestTheMetricsTellWhatHappened(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		incident(s)
		metrics := s.Metrics()
		for line := range strings.Lines(`published_total{queue="q"} 6
			attempts_total{class="",kind="",outcome="delivered",queue="q"} 1
			attempts_total{class="a \"quoted\" \\ class",kind="permanent",outcome="failed",queue="q"} 1
			attempts_total{class="lease_expired",kind="transient",outcome="failed",queue="q"} 1
			lease_expiries_total{queue="q"} 1
			lease_expiries_total{queue="slow"} 0
			unknown_outcomes_total{queue="q"} 1
			duplicates_total{queue="q"} 1
			dlq_entered_total{queue="q"} 2
			dlq_depth{queue="q"} 1
			dlq_oldest_age_seconds{queue="q"} 85
			dlq_decision_seconds_sum{queue="q",state="delivered"} 20
			first_attempt_seconds_sum{queue="q"} 50
			end_seconds_sum{queue="q",state="dead"} 25
			finished_total{queue="q",reason="published_late",state="expired"} 1
			finished_total{queue="q",reason="unwanted",state="obsolete"} 1
			removed_total{queue="q"} 5
			deliveries{queue="slow",state="retrying"} 1
			oldest_due_age_seconds{queue="slow"} 100
			oldest_due_age_seconds{queue="q"} 0
			alert_firing{queue="q",rule="dlq_depth"} 1
			provider_state{provider="slow",state="throttled"} 1
			provider_state{provider="q",state="throttled"} 0
			store_up 1`) {
			s.Contains(metrics, "\nreknock_"+strings.TrimSpace(line)+"\n")
		}
		for _, series := range []string{`reknock_provider_learned_rate{provider="slow"}`, "reknock_store_bytes", "reknock_commit_seconds_count"} {
			s.Equal([]any{series, s.Metric(series) > 0}, []any{series, true})
		}
		s.Post("queue/delete/slow", `{"reason":"r","force":true}`).OK()
		s.Metrics() // which may race with the forgetting
		s.Lacks(s.Metrics(), `"slow"`)
	})
}

func TestLabelsFromClientsAreCapped(t *testing.T) {
	t.Parallel()
	servertest.RunOn(t, storetest.SQLite.New(t), func(s *servertest.Server) {
		const beyond = 3
		for i := range limit.QueueLabels + beyond {
			s.Options.Config.Queues = append(s.Options.Config.Queues, client.QueueSettings{Name: fmt.Sprint("idle", i), Provider: fmt.Sprint("p", i), Topics: []string{"t"}})
		}
		s.Restart()
		s.Metrics()
		s.Set(`{"name":"q"}`)
		for i := range limit.ClassLabels + beyond {
			s.Fill("q", 1)
			s.Kill("q", fmt.Sprint("order ", i))
		}
		s.Equal(s.Metric(`reknock_attempts_total{class="(other)",kind="permanent",outcome="failed",queue="q"}`), float64(beyond))

		s.Publish(`{"topic":"t","payload":1}`)
		metrics := s.Metrics()
		s.Equal([]int{strings.Count(metrics, "reknock_dlq_depth{"), strings.Count(metrics, "reknock_provider_learned_rate{")}, []int{limit.QueueLabels + 1, limit.QueueLabels})
		s.Contains(metrics, `reknock_published_total{queue="(other)"} 4`, `reknock_deliveries{queue="(other)",state="pending"} 4`)
	})
}
