package alert_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/dispatch"
	"github.com/reknock/reknock/internal/edge/connector"
	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/testkit/servertest"
)

// stale is how far out of date the list may be.
const stale = 10 * time.Second

// firingAfter waits, and then returns the list in short.
func firingAfter(s *servertest.Server, d time.Duration) string {
	s.Helper()
	time.Sleep(d)
	var list []string
	for _, a := range servertest.All(s, s.Client.Alerts(s.Context())) {
		list = append(list, fmt.Sprint(a.Queue, " ", a.Rule, " ", a.Count))
	}
	return strings.Join(list, ", ")
}

// heard acks and returns the events in queue chat.
func heard(s *servertest.Server) string {
	s.Helper()
	var list []string
	for due := s.Due("chat"); len(due) > 0; due = s.Due("chat") {
		for _, lease := range due {
			var e client.AlertEvent
			s.Check(json.Unmarshal(lease.Payload, &e))
			s.Equal(lease.Topic, "reknock.alert."+e.Rule)
			s.Contains(e.Text, "Queue "+e.Queue+": ")
			list = append(list, e.Rule+" "+e.State)
			s.Ack(lease)
		}
	}
	return strings.Join(list, ", ")
}

const chat = `{"name":"chat","topics":["reknock.alert.>"],"alerts":{"off":["no_worker","oldest_due"]}}`

func publishBy(s *servertest.Server, in time.Duration, more string) {
	s.Helper()
	s.Publish(fmt.Sprintf(`{"queues":["q"],"payload":1,"deadline":%q%s}`, client.Time(time.Now().Add(in)), more))
}

type sender func() connector.Result

func (s sender) Send(context.Context, dispatch.Push) connector.Result { return s() }

func pushTo(s *servertest.Server, result connector.Result, queues ...string) {
	s.Helper()
	s.Options.Sender = sender(func() connector.Result { return result })
	s.Restart()
	for _, fields := range queues {
		s.Set(`{"push":{"webhook":{"url":"http://127.0.0.1/"}},` + fields + `}`)
	}
}

func TestADeadlineIsNear(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q","alerts":{"deadline_within":"1m","off":["no_worker"]}}`)
		publishBy(s, 5*time.Minute, "")
		publishBy(s, 5*time.Minute, `,"delay":"1h"`)    // it can never run
		publishBy(s, 5*time.Minute, `,"delay":"4m50s"`) // it is meant to run late
		publishBy(s, time.Hour, `,"delay":"30m"`)
		s.Equal(firingAfter(s, 4*time.Minute-time.Second), "")
		s.Equal(firingAfter(s, stale), "q deadline_near 2")
		s.Ack(s.Take("q"))
		s.Equal(firingAfter(s, stale), "q deadline_near 1")
		s.Equal(firingAfter(s, time.Minute), "")
	})
}

func TestOneRetryNeverPages(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(chat)
		s.Set(`{"name":"q","retry":{"base":"1h","give_up_after":"48h"}}`)
		publishBy(s, time.Minute, "")
		s.Fill("q", 1)
		for range 2 {
			s.Nack(s.Take("q"), `"kind":"unavailable"`)
		}
		for range 2 {
			lease := s.Take("q")
			time.Sleep(5 * time.Second)
			s.Ack(lease)
		}
		s.Equal(firingAfter(s, time.Hour)+heard(s), "")
	})
}

func TestDueWorkWithAndWithoutAWorker(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q","alerts":{"oldest_due":"5m"}}`)
		s.Fill("q", 20)
		s.Publish(`{"queues":["q"],"payload":1,"delay":"4m"}`)
		s.Equal(firingAfter(s, 2*time.Minute-time.Second), "")
		s.Equal(firingAfter(s, stale), "q no_worker 20")
		s.Equal(firingAfter(s, 3*time.Minute), "q no_worker 21, q oldest_due 21")

		s.Post("queue/pause/q", `{"reason":"r"}`).OK()
		s.Equal(firingAfter(s, 10*time.Minute), "")
		s.Post("queue/resume/q", `{"reason":"r"}`).OK()
		// A slow worker, which never holds a lease when the monitor looks.
		for left := 20; left > 15; left-- {
			s.Ack(s.Take("q"))
			s.Equal(firingAfter(s, time.Minute+stale), fmt.Sprint("q oldest_due ", left))
		}
	})
}

func TestAWorkerThatItsProviderHoldsBackIsStillAWorker(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		s.Post("provider/set", `{"name":"q","rate":"6/h"}`).OK()
		s.Fill("q", 2)
		s.Ack(s.Take("q"))
		s.Equal(firingAfter(s, 9*time.Minute), "")
		s.Equal(firingAfter(s, time.Minute+stale), "q no_worker 1")
	})
}

func TestAnAlertFiresOnceAndResolvesOnceHoweverItsRuleWavers(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(chat)
		s.Set(`{"name":"q","alerts":{"dlq_depth":3}}`)
		s.Fill("q", 2)
		s.Kill("q", "bug")
		for range 4 {
			s.Equal(firingAfter(s, time.Minute), "")
			id := s.Fill("q", 1)[0]
			s.Kill("q", "bug")
			s.Restart()
			s.Equal(firingAfter(s, stale), "q dlq_depth 3")
			s.Act("resolve", id).OK()
		}
		s.Equal(heard(s), "dlq_depth firing")
		s.Equal(firingAfter(s, 5*time.Minute+stale)+heard(s), "dlq_depth resolved")

		s.Equal(firingAfter(s, time.Hour), "q dlq_age 2")
		s.Post("queue/delete/q", `{"reason":"r","force":true}`).OK()
		s.Equal(firingAfter(s, time.Hour)+heard(s), "dlq_age firing, dlq_age resolved")
	})
}

func TestAProviderIsDown(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"idle","provider":"q"}`)
		pushTo(s, connector.Result{Failure: &delivery.Failure{Kind: delivery.Unavailable}}, `"name":"q"`)
		s.Fill("q", 6)
		s.Equal(firingAfter(s, 50*time.Second), "")
		s.Equal(firingAfter(s, 2*stale), "q provider_down 6")
		pushTo(s, connector.Result{})
		s.Equal(firingAfter(s, time.Minute), "")
	})
}

func TestAnEndpointIsGoneUntilItsQueueIsResumed(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		gone := connector.Result{Gone: true, Failure: &delivery.Failure{Kind: delivery.Permanent}}
		pushTo(s, gone, `"name":"q"`)
		s.Fill("q", 1)
		s.Equal(firingAfter(s, stale), "q endpoint_gone 0")
		pushTo(s, connector.Result{}, `"name":"q","lease":"1m"`)
		s.Fill("q", 2)
		s.Equal(firingAfter(s, stale), "q endpoint_gone 2")
		s.Post("queue/resume/q", `{"reason":"r"}`).OK()
		s.Post("queue/pause/q", `{"reason":"r"}`).OK()
		s.Equal(firingAfter(s, stale), "")
	})
}

func TestAutomaticRedrivesAreSpent(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q","retry":{"max_attempts":1},"auto_redrive":{"classes":["error"],"wait":"1m"}}`)
		s.Fill("q", 1)
		for _, want := range []string{"", "", "q auto_redrives_spent 1"} {
			s.Nack(s.Take("q"))
			s.Equal(firingAfter(s, stale), want)
		}
		s.Redrive("q", `"limit":1`)
		s.Equal(firingAfter(s, stale), "")
	})
}

func TestBrokenAlertTargetsCauseNoLoop(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		const hears = `,"topics":["reknock.>"],"alerts":{"dlq_depth":1,"dlq_age":"1m"}`
		pushTo(s, connector.Result{Failure: &delivery.Failure{Kind: delivery.Permanent}}, `"name":"a"`+hears, `"name":"b"`+hears)
		s.Set(`{"name":"q","alerts":{"dlq_depth":1,"off":["dlq_age"]}}`)
		s.Fill("q", 1)
		s.Kill("q", "bug")
		// Each has the death and the alert of q, and nothing about itself or the other.
		s.Equal(firingAfter(s, 24*time.Hour), "a dlq_age 2, a dlq_depth 2, b dlq_age 2, b dlq_depth 2, q dlq_depth 1")

		first := servertest.As[client.List[client.Alert]](s.Get("alert/list?limit=3"))
		rest := servertest.As[client.List[client.Alert]](s.Get("alert/list?cursor=" + first.NextCursor))
		s.Equal([]any{len(rest.Items), rest.Items[0].Queue, rest.Items[0].Rule}, []any{2, "b", "dlq_depth"})
	})
}

func TestBadThresholdsAreRefused(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		for alerts, field := range map[string]string{
			`{"off":["no_workers"]}`: "alerts.off[0]", `{"no_worker":"1s"}`: "alerts.no_worker", `{"dlq_depth":0}`: "alerts.dlq_depth", `{"dlq_age":"999d"}`: "alerts.dlq_age",
		} {
			s.Post("queue/set", `{"name":"q","alerts":`+alerts+`}`).Refused(client.CodeInvalid, field)
		}
	})
}

func TestALateRetryOrASlowAttemptIsNoRiskUntilItIs(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(chat)
		s.Set(`{"name":"q","retry":{"max_attempts":3,"base":"1h"}}`)
		for _, failure := range []string{`"kind":"throttled","retry_after":"75s"`, `"kind":"transient"`} {
			publishBy(s, 90*time.Second, "")
			first := s.Take("q")
			time.Sleep(5 * time.Second)
			s.Nack(first, failure)
			second := s.Take("q")
			time.Sleep(8 * time.Second)
			s.Ack(second)
		}
		publishBy(s, 80*time.Second, "")
		stuck := s.Take("q")
		s.Equal(firingAfter(s, 59*time.Second)+heard(s), "")
		s.Equal(firingAfter(s, stale), "q deadline_near 1")
		s.Contains(s.Get("alert/list").Body, "reknock why "+stuck.DeliveryID)
	})
}

func TestTheEndOfAPauseOrOfAnOldOutageDoesNotPage(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(chat)
		s.Set(`{"name":"q"}`)
		s.Post("queue/pause/q", `{"reason":"r"}`).OK()
		ids := s.Fill("q", 5)
		time.Sleep(time.Hour)
		s.Post("queue/resume/q", `{"reason":"r"}`).OK()
		for range ids {
			lease := s.Take("q")
			time.Sleep(5 * time.Second)
			s.Nack(lease, `"kind":"unavailable"`)
		}
		s.Contains(s.Get("provider/get/q").Body, `"down"`)
		for _, id := range ids {
			s.Act("cancel", id).OK()
		}
		s.Publish(`{"queues":["q"],"payload":1,"delay":"48h"}`)
		time.Sleep(48*time.Hour + 20*time.Second)
		s.Ack(s.Take("q"))
		s.Equal(firingAfter(s, time.Hour)+heard(s), "")
	})
}

func TestNoWorkerEndsWithOneAttemptThoughTheBacklogIsAsLong(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		s.Fill("q", 3)
		s.Equal(firingAfter(s, 3*time.Minute), "q no_worker 3")
		s.Fill("q", 1)
		s.Ack(s.Take("q"))
		s.Equal(firingAfter(s, stale), "")
	})
}

func TestNoPublisherCanBlockTheLineOfAnAlert(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(chat)
		s.Set(`{"name":"q","alerts":{"dlq_depth":1}}`)
		s.Fill("q", 1)
		s.Nack(s.Take("q"), `"kind":"permanent"`)
		time.Sleep(stale)
		line := s.Delivery(s.Take("chat").DeliveryID).OrderKey
		s.Post("event/publish", `{"queues":["chat"],"payload":1,"delay":"30d","order_key":"`+line+`"}`).Refused(client.CodeInvalid, "order_key")
	})
}

// revokedKeys is a provider that lets in only the tenant good.
type revokedKeys struct{}

func (revokedKeys) Send(_ context.Context, push dispatch.Push) connector.Result {
	time.Sleep(10 * time.Millisecond)
	if push.Tenant == "good" {
		return connector.Result{}
	}
	return connector.Result{Failure: &delivery.Failure{Kind: delivery.Unavailable}}
}

func TestOneAlertTellsOfAllTenantsThatAreDown(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Options.Sender = revokedKeys{}
		s.Restart()
		s.Set(`{"name":"q","push":{"webhook":{"url":"http://127.0.0.1/"}}}`)
		series := strings.Count(s.Metrics(), "\nreknock_tenants")
		for i := range 8 {
			s.FillFor(fmt.Sprint("bad", i), "q", 10)
			time.Sleep(time.Second)
			s.FillFor("good", "q", 1)
			time.Sleep(time.Second)
		}
		s.Equal(firingAfter(s, 6*time.Minute), "q tenants_down 8")
		s.Equal(s.Metric(`reknock_tenants{provider="q",state="down"}`), 8.0)
		s.Equal(strings.Count(s.Metrics(), "\nreknock_tenants"), series)
		s.Lacks(s.Metrics(), "bad1")

		for i := range 8 {
			s.Steer("pause", "q", fmt.Sprint("bad", i))
		}
		s.Equal(firingAfter(s, time.Hour), "")
	})
}

func TestAWorkerThatATenantsLimitHoldsBackIsStillAWorker(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q","alerts":{"off":["oldest_due"]}}`)
		s.Post("tenant/set", `{"provider":"q","tenant":"a","rate":"1/h"}`).OK()
		s.FillFor("a", "q", 2)
		s.Drain("q")
		s.Equal(firingAfter(s, 30*time.Minute), "")
		s.Equal(firingAfter(s, time.Hour), "q no_worker 1")
	})
}
