package dispatch_test

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/testkit/servertest"
)

// publishBy publishes to queue q with a deadline that far away, and returns the delivery's id.
func publishBy(s *servertest.Server, in time.Duration, more string) string {
	s.Helper()
	return s.Publish(fmt.Sprintf(`{"queues":["q"],"payload":"secret","deadline":%q%s}`, client.Time(time.Now().Add(in)), more)).Deliveries[0].ID
}

func fate(s *servertest.Server, id string) string {
	s.Helper()
	d := s.Delivery(id)
	return fmt.Sprint(d.State, " ", d.DeadReason, d.EndReason)
}

func TestEachEndHasItsReason(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q","lease":"1h"}`)
		start, want := time.Now(), map[string]string{}
		run := func(fate string) client.Lease {
			want[publishBy(s, time.Minute, "")] = fate
			return s.Take("q")
		}
		s.Ack(run("delivered duplicate"), `"outcome":"duplicate"`)
		unwanted := run("obsolete unwanted")
		s.Ack(unwanted, `"outcome":"obsolete","reason":"the order is off"`)
		s.Nack(run("expired no_time_to_retry"), `"retry_after":"1m"`)
		s.Nack(run("expired retrying"), `"retry_after":"59s"`)
		s.Nack(run("dead permanent"), `"kind":"permanent"`)
		acked, nacked, noted := run("delivered acked"), run("expired no_time_to_retry"), run("expired paused")
		s.Act("pause", noted.DeliveryID).OK()
		want[publishBy(s, 0, "")] = "expired published_late"
		waiting, paused := publishBy(s, time.Minute, `,"delay":"2m"`), publishBy(s, time.Minute, "")
		want[waiting], want[paused] = "expired never_attempted", "expired paused"
		s.Act("pause", paused).OK()

		s.Restart() // which has to find the deadlines again
		time.Sleep(2 * time.Minute)
		s.Equal(acked.Deadline.Std().Sub(start), time.Minute)
		s.Ack(acked)
		s.Nack(nacked)
		s.Nack(noted)
		time.Sleep(time.Millisecond)
		for id, wanted := range want {
			s.Equal(fate(s, id), wanted)
		}
		s.Equal(s.Delivery(waiting).FinishedAt.Std().Sub(start), time.Minute)
		s.Contains(s.Delivery(waiting).Why.Text, "before any attempt")
		s.Contains(s.Delivery(unwanted.DeliveryID).Why.Text, "the order is off")
		s.Equal(s.Redrive("q", `"limit":9`).Refused.PastDeadline, 1)

		s.Act("replay", waiting, `"force":true`).OK()
		s.Equal(s.Take("q").Deadline.IsZero(), true)
	})
}

func TestAClaimGivesNothingLateThoughTheSweepIsBehind(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		late := make([]client.Event, limit.Batch)
		for i := range late {
			late[i] = client.Event{Queues: []string{"q"}, Payload: []byte("1"), Deadline: client.Time(time.Now().Add(time.Second))}
		}
		for range 3 {
			_, err := s.Client.PublishBatch(s.Context(), late)
			s.Check(err)
		}
		timely := s.Fill("q", 1)
		s.Stop()
		time.Sleep(time.Minute)
		s.Start()
		s.Equal(s.Take("q").DeliveryID, timely[0])
		time.Sleep(time.Millisecond)
		s.Equal(s.Counts("q"), client.Counts{Leased: 1, Expired: 3 * limit.Batch})
	})
}

func TestAllAttemptsFitBeforeTheDeadline(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q","retry":{"max_attempts":4,"base":"1h"}}`)
		id := publishBy(s, time.Minute, "")
		var last client.Lease
		for range 4 {
			last = s.Take("q")
			s.Nack(last)
		}
		s.Equal(time.Until(last.Deadline.Std()), 15*time.Second)
		s.Equal(fate(s, id), "dead attempts_spent")
	})
}

func TestThrottlesDoNotCrowdInBeforeADeadline(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		s.Post("provider/set", `{"name":"q","adaptive":false}`).OK()
		id := publishBy(s, 5*time.Second, "")
		for s.Nack(s.Take("q"), `"kind":"throttled"`).State == client.StateRetrying {
			if s.Delivery(id).Attempts > 16 {
				s.Fatal("five seconds held more than 16 calls")
			}
		}
		s.Equal(fate(s, id), "expired no_time_to_retry")
	})
}

func TestExpiryFreesAnOrderKeyAndALateEventSupersedesNothing(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		publishBy(s, time.Second, `,"order_key":"k","delay":"1h"`)
		behind := publishBy(s, time.Hour, `,"order_key":"k"`)
		s.Equal(s.Take("q").DeliveryID, behind)

		const debounce = `,"debounce":{"key":"d","wait":"1s"}`
		first := publishBy(s, time.Hour, debounce)
		publishBy(s, -time.Hour, debounce)
		publishBy(s, time.Second, debounce) // which cannot outlast its wait
		s.Equal(s.Take("q").DeliveryID, first)
	})
}

func TestDeathAndExpiryAreEventsWhoseOwnFailuresAreNot(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q","lease":"1s","retry":{"max_attempts":1}}`)
		publishBy(s, 0, "") // while nobody subscribes
		s.Set(`{"name":"watch","topics":["reknock.delivery.*"]}`)
		s.Set(`{"name":"wild","topics":[">","*.delivery.*"]}`)

		publishBy(s, time.Hour, `,"id":"nacked","entity":"seat:1"`)
		s.Nack(s.Take("q"), `"class":"declined","error":"it said secret"`)
		publishBy(s, time.Hour, `,"id":"lost"`)
		s.Take("q")
		publishBy(s, 0, `,"id":"late"`)
		publishBy(s, 2*time.Second, `,"id":"waited","delay":"1h"`)
		time.Sleep(time.Minute)

		var heard []string
		for _, lease := range s.Due("watch") {
			var e client.Ended
			s.Check(json.Unmarshal(lease.Payload, &e))
			heard = append(heard, fmt.Sprintf("%s %s %s %s [%s] [%s]", lease.Topic, e.Queue, e.EventID, e.Reason, e.Entity, e.Class))
			s.Lacks(string(lease.Payload), "secret")
			s.Nack(lease, `"kind":"permanent"`)
		}
		s.Equal(heard, []string{
			"reknock.delivery.dead q nacked attempts_spent [seat:1] [declined]",
			"reknock.delivery.expired q late published_late [] []",
			"reknock.delivery.dead q lost attempts_spent [] [lease_expired]",
			"reknock.delivery.expired q waited never_attempted [] []",
		})
		s.Equal([]client.Counts{s.Counts("watch"), s.Counts("wild")}, []client.Counts{{Dead: 4}, {}})
	})
}

func TestARedriveTellsWhatExpiredFromWhatDiedAgain(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		publishBy(s, time.Minute, "")
		s.Fill("q", 1)
		s.Kill("q", "bug")
		s.Redrive("q", `"id":"r","limit":2`)
		time.Sleep(2 * time.Minute)
		s.Kill("q", "bug")
		r := servertest.As[client.Redrive](s.Get("redrive/get/r"))
		s.Equal([]any{r.State, r.Failed, r.Expired}, []any{client.RedriveDone, 2, 1})
	})
}
