package server_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/testkit/servertest"
)

func TestManyClientsSetOneScheduleAndANodeStopsBeforeATick(t *testing.T) {
	twoNodes(t, func(a, b *servertest.Server) {
		a.Set(`{"name":"q"}`)
		var clients sync.WaitGroup
		for i := range 10 {
			node := []*servertest.Server{a, b}[i%2]
			clients.Go(func() {
				node.Post("schedule/set", `{"name":"s","cron":"* * * * * *","queues":["q"],"missed":"all"}`).OK()
			})
		}
		clients.Wait()
		var last time.Time
		for n := range 5 {
			if n == 2 {
				a.Stop()
			}
			tick, err := time.Parse(time.RFC3339, strings.TrimPrefix(b.Take("q").EventID, "s@"))
			if b.Check(err); n > 0 {
				b.Equal(tick.Sub(last), time.Second)
			}
			last = tick
		}
		b.Equal(len(b.Audit(client.AuditFilter{Schedule: "s"})), 1)
	})
}

func TestAnotherNodeExpiresAndAlertsForOneThatIsGone(t *testing.T) {
	twoNodes(t, func(a, b *servertest.Server) {
		c := servertest.Node(a.T, a.Options.DB)
		a.Set(`{"name":"watch","topics":["reknock.delivery.expired","reknock.alert.*"]}`)
		a.Set(`{"name":"q","alerts":{"dlq_depth":1,"off":["deadline_near"]}}`)
		a.Fill("q", 1)
		a.Kill("q", "bug")
		a.Publish(fmt.Sprintf(`{"queues":["q"],"payload":1,"deadline":%q}`, client.Time(time.Now().Add(time.Second))))
		a.Stop()
		b.Contains(b.Take("watch").Topic+c.Take("watch").Topic, client.TopicExpired, "reknock.alert.dlq_depth")

		// By the next alert, neither has repeated the first.
		b.Set(`{"name":"q","alerts":{"dlq_depth":1,"dlq_age":"1ms"}}`)
		b.Equal(b.Take("watch").Topic, "reknock.alert.dlq_age")
		b.Equal(b.Counts("watch"), client.Counts{Leased: 3})
	})
}
