package publish_test

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/testkit/servertest"
)

func queuesOf(p client.Published) (names []string) {
	for _, d := range p.Deliveries {
		names = append(names, d.Queue)
	}
	return names
}

func TestFiftyClientsPublishOneIDAtOnce(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		var duplicates atomic.Int64
		var clients sync.WaitGroup
		for range 50 {
			clients.Go(func() {
				if s.Publish(`{"id":"e","queues":["q"],"payload":1}`).Duplicate {
					duplicates.Add(1)
				}
			})
		}
		clients.Wait()
		s.Equal(duplicates.Load(), int64(49))
		s.Equal(s.Counts("q"), client.Counts{Pending: 1})
	})
}

func TestAnyPrintableIDIsFoundAgain(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		for _, id := range []string{"shipment:42/v3", "a b+c&d=e#f?%2F", "../..", "'; DROP TABLE events; --", "注文-😀", strings.Repeat("x", limit.ID)} {
			_, err := s.Client.Publish(s.Context(), client.Event{ID: id, Queues: []string{"q"}, Payload: []byte("1")})
			s.Check(err)
			s.Equal(servertest.As[client.EventRecord](s.Get("event/get?id="+url.QueryEscape(id))).ID, id)
			s.Equal(s.Take("q").EventID, id)
		}
	})
}

func TestARepeatGetsTheFirstAnswerEvenIfTheQueuesHaveChanged(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		const event = `{"id":"e","topic":"t","payload":{"a":1}}`
		s.Set(`{"name":"early","topics":["t"]}`)
		first := s.Publish(event)
		s.Ack(s.Take("early"))
		s.Set(`{"name":"late","topics":["t"]}`)
		s.Restart()

		first.Duplicate, first.Deliveries[0].State = true, client.StateDelivered
		s.Equal(s.Publish(event), first)
		s.Equal(s.Counts("late"), client.Counts{})
	})
}

func TestAnEventNeverChanges(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"a","topics":["t","u"]}`)
		s.Set(`{"name":"b"}`)
		s.Publish(`{"id":"e","topic":"t","queues":["a","b"],"payload":{"n":1}}`)
		s.Equal(s.Publish(`{"id":"e","topic":"t","queues":["b","a","b"],"payload":{"n":1}}`).Duplicate, true)
		for event, cause := range map[string]string{
			`{"id":"e","topic":"t","queues":["a","b"],"payload":{"n": 1}}`: "another payload",
			`{"id":"e","topic":"u","queues":["a","b"],"payload":{"n":1}}`:  "another topic",
			`{"id":"e","topic":"t","queues":["a"],"payload":{"n":1}}`:      "other queues",
			`{"id":"e","topic":"t","payload":{"n":1}}`:                     "other queues",
		} {
			s.Post("event/publish", event).Refused(client.CodeEventConflict, cause)
		}
	})
}

func TestTheSameIDAtAnotherTimeIsAConflict(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		timings := []string{
			``, `,"delay":"1h"`, `,"delay":"2h"`, `,"run_at":"2000-01-03T00:00:00Z"`, `,"run_at":"2000-01-03T00:00:00.0011Z"`,
			`,"run_at":"1999-01-01T00:00:00Z"`, `,"run_at":"1970-01-01T00:00:00Z"`,
		}
		event := func(id int, timing string) string {
			return fmt.Sprintf(`{"id":"e%d","queues":["q"],"payload":1%s}`, id, timing)
		}
		for id, timing := range timings {
			s.Publish(event(id, timing))
		}
		for _, later := range []time.Duration{time.Minute, 72 * time.Hour} {
			time.Sleep(later)
			s.Drain("q")
			for id, first := range timings {
				s.Equal(s.Publish(event(id, first)).Duplicate, true)
				for _, other := range slices.Delete(slices.Clone(timings), id, id+1) {
					s.Post("event/publish", event(id, other)).Refused(client.CodeEventConflict, "run_at", "delay")
				}
			}
		}
		s.Equal(s.Publish(event(3, `,"run_at":"2000-01-03T01:00:00+01:00"`)).Duplicate, true)
	})
}

func TestARepeatShowsWhatBecameOfEachDelivery(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		for _, queue := range []string{"a", "b", "c", "d"} {
			s.Set(`{"name":"` + queue + `","topics":["t"],"retention":"1m"}`)
		}
		event, other := client.Event{ID: "e", Topic: "t", Payload: []byte("1")}, client.Event{ID: "f", Queues: []string{"a"}, Payload: []byte("1")}
		s.Publish(`{"id":"e","topic":"t","payload":1}`)
		s.Kill("a", "bug")
		s.Ack(s.Take("b"))
		time.Sleep(time.Hour)
		s.Take("c")
		results, err := s.Client.PublishBatch(s.Context(), []client.Event{event, other, other})
		s.Check(err)
		var states []client.State
		for _, result := range results {
			for _, d := range result.Deliveries {
				states = append(states, d.State)
			}
		}
		s.Equal(states, []client.State{"dead", "", "leased", "pending", "", "pending"})
	})
}

func TestTopicsFindEachSubscriberOnce(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"all","topics":[">"]}`)
		s.Set(`{"name":"exact","topics":["order.paid"]}`)
		s.Set(`{"name":"middle","topics":["*.paid.*"]}`)
		s.Set(`{"name":"rest","topics":["order.>"]}`)
		s.Set(`{"name":"twice","topics":["order.*","*.paid"]}`)
		for topic, want := range map[string][]string{
			"order":         {"all"},
			"order.paid":    {"all", "exact", "rest", "twice"},
			"order.paid.eu": {"all", "middle", "rest"},
			"orders.sent":   {"all"},
			"Order.paid":    {"all", "twice"},
		} {
			s.Equal(queuesOf(s.Publish(fmt.Sprintf(`{"topic":%q,"payload":1}`, topic))), want)
		}
		s.Equal(queuesOf(s.Publish(`{"topic":"order.paid","queues":["middle"],"payload":1}`)), []string{"middle"})
	})
}

func TestARefusedEventDoesNotUseUpItsID(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		s.Post("event/publish", `{"id":"e","queues":["q","typo"],"payload":1}`).Refused(client.CodeNotFound, "typo")
		s.Post("event/publish", `{"id":"e","topic":"t","payload":1}`).Refused(client.CodeNoSubscribers, "allow_unrouted")
		s.Equal(s.Counts("q"), client.Counts{})
		s.Contains(s.Post("event/publish", `{"id":"e","topic":"t","payload":2,"allow_unrouted":true}`).OK().Body,
			`"duplicate":false`, `"deliveries":[]`)
	})
}

func TestADelayedEventIsDueOnTheDot(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q","lease":"1h"}`)
		start := time.Now()
		runAt := start.Add(5 * time.Minute).In(time.FixedZone("", 5*3600+1800)).Format(time.RFC3339)
		s.Publish(`{"id":"later","queues":["q"],"payload":1,"run_at":"` + runAt + `"}`)
		s.Publish(`{"id":"sooner","queues":["q"],"payload":1,"delay":"90s"}`)
		s.Equal(s.Take("q").EventID, "sooner")
		s.Equal(time.Since(start), 90*time.Second)
		s.Equal(s.Take("q").EventID, "later")
		s.Equal(time.Since(start), 5*time.Minute)
	})
}

func TestEachEventOfABatchStandsAlone(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		results := servertest.As[client.Results[client.PublishResult]](s.Post("event/publish-batch", `{"events":[
			{"id":"a","queues":["q"],"payload":1},
			{"id":"b","queues":["q"],"paylod":1},
			{"id":"a","queues":["q"],"payload":1},
			{"id":"a","queues":["q"],"payload":2},
			{"id":"c","queues":["none"],"payload":1},
			7,
			{"id":"c","queues":["q"],"payload":null}]}`))
		var got []string
		for _, r := range results.Items {
			if r.Error != nil {
				got = append(got, string(r.Error.Code))
			} else {
				got = append(got, fmt.Sprint(r.ID, " ", r.Duplicate))
			}
		}
		s.Equal(got, []string{"a false", "invalid", "a true", "event_conflict", "not_found", "invalid", "c false"})
		s.Equal(s.Counts("q"), client.Counts{Pending: 2})
	})
}

func TestABatchTooWideForOneCommitIsPublishedWhole(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		const queues = 11
		for i := range queues {
			s.Set(fmt.Sprintf(`{"name":"q%d","topics":["t"]}`, i))
		}
		events := make([]client.Event, limit.Batch)
		for i := range events {
			events[i] = client.Event{ID: fmt.Sprint(i), Topic: "t", Payload: []byte("1")}
		}
		results, err := s.Client.PublishBatch(s.Context(), events)
		s.Check(err)
		for i, r := range results {
			s.Equal([]any{r.ID, len(r.Deliveries)}, []any{events[i].ID, queues})
		}
		s.Equal(s.Counts("q10"), client.Counts{Pending: limit.Batch})
	})
}

func TestBadEventsAreRefusedByName(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q","topics":[">"]}`)
		for fields, cause := range map[string]string{
			`"topic":"t"`:                         "payload is required",
			`"payload":1`:                         "topic or queues",
			`"payload":1,"queues":[]`:             "queues is empty",
			`"payload":1,"topic":"a..b"`:          "topic",
			`"payload":1,"topic":"a.*"`:           "wildcards",
			`"payload":1,"topic":"reknock.alert"`: "Reknock's own",

			`"payload":1,"topic":"t","id":""`:                                      "id is empty",
			`"payload":1,"topic":"t","id":"a\nb"`:                                  "id must be printable",
			`"payload":1,"topic":"t","id":"\ud800"`:                                "id must be printable",
			`"payload":1,"topic":"t","entity":"a\u0000"`:                           "entity must be printable",
			`"payload":1,"topic":"t","id":"` + strings.Repeat("é", 128) + `"`:      "256 bytes",
			`"payload":1,"topic":"t","delay":5`:                                    "delay",
			`"payload":1,"topic":"t","delay":"-5s"`:                                "delay",
			`"payload":1,"topic":"t","delay":"367d"`:                               "delay",
			`"payload":1,"topic":"t","run_at":"tomorrow"`:                          "RFC 3339",
			`"payload":1,"topic":"t","run_at":"9999-01-01T00:00:00Z"`:              "run_at",
			`"payload":1,"topic":"t","delay":"1s","run_at":"2000-01-01T00:00:00Z"`: "both",
			`"payload":1,"topic":"t","deadline":"9999-12-31T23:59:59-05:00"`:       "deadline",
			`"payload":1,"topic":"t","deadline":"tomorrow"`:                        "deadline",
		} {
			s.Post("event/publish", "{"+fields+"}").Refused(client.CodeInvalid, cause)
		}
		s.Equal(s.Counts("q"), client.Counts{})
	})
}

func TestPayloadsAreTakenUpToTheirLimitsAndNoFurther(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		publish := func(payload string) servertest.Answer {
			return s.Post("event/publish", `{"queues":["q"],"payload":`+payload+`}`)
		}
		text := func(size int) string { return `"` + strings.Repeat("x", size-2) + `"` }
		nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

		publish(text(limit.Payload)).OK()
		publish(text(limit.Payload+1)).Refused(client.CodeTooLarge, "payload")
		publish(nested(limit.JSONDepth)).OK()
		publish(nested(limit.JSONDepth+1)).Refused(client.CodeTooLarge, "nested")
		publish(nested(1_000_000)).Refused(client.CodeTooLarge, "nested")
		publish("\"\xff\"").Refused(client.CodeMalformed, "UTF-8")
		s.Post("event/publish-batch", `{"events":[`+strings.Repeat("{},", limit.Batch)+`{}]}`).Refused(client.CodeTooLarge, "events")
	})
}
