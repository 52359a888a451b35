package publish_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/testkit/servertest"
)

// keyed publishes events such as a1 to queue q in one batch, each with its letter in the place of %s in more. It returns their deliveries.
func keyed(s *servertest.Server, more string, names ...string) map[string]string {
	s.Helper()
	events, ids := make([]string, len(names)), map[string]string{}
	for i, name := range names {
		events[i] = fmt.Sprintf(`{"id":%q,"queues":["q"],"payload":1,%s}`, name, fmt.Sprintf(more, name[:1]))
	}
	batch := servertest.As[client.Results[client.PublishResult]](s.Post("event/publish-batch", `{"events":[`+strings.Join(events, ",")+`]}`))
	for _, result := range batch.Items {
		ids[result.ID] = result.Deliveries[0].ID
	}
	return ids
}

const ordered = `"order_key":%q`

// running takes what is due, which must be these events.
func running(s *servertest.Server, want string) map[string]client.Lease {
	s.Helper()
	leases, names := map[string]client.Lease{}, []string{}
	for _, lease := range s.Due("q") {
		leases[lease.EventID], names = lease, append(names, lease.EventID)
	}
	s.Equal(strings.Join(names, " "), want)
	return leases
}

func TestARetryingOrPausedHeadBlocksOnlyItsKey(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q","retry":{"base":"1h"}}`)
		s.Set(`{"name":"other"}`)
		ids := keyed(s, ordered, "a1", "a2", "b1", "a3", "b2")
		heads := running(s, "a1 b1")
		s.Nack(heads["a1"])
		s.Ack(heads["b1"])
		running(s, "b2")
		s.Publish(`{"queues":["other"],"order_key":"a","payload":1}`)
		s.Equal(len(s.Due("other")), 1)

		s.Act("pause", ids["a1"]).OK()
		s.Act("replay", ids["a3"]).OK()
		s.Restart()
		running(s, "")
		s.Contains(s.Delivery(ids["a3"]).Why.Text, ids["a1"], "is paused")
		s.Act("cancel", ids["a2"]).OK()
		running(s, "")
		s.Act("cancel", ids["a1"]).OK()
		running(s, "a3")
	})
}

func TestADeadHeadUnblocksItsKeyAndARedriveJoinsTheTail(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		keyed(s, ordered, "a1", "a2", "a3")
		s.Nack(running(s, "a1")["a1"], `"kind":"permanent"`)
		s.Redrive("q", `"limit":1`)
		keyed(s, ordered, "a4")
		for _, name := range []string{"a2", "a3", "a1", "a4"} {
			s.Ack(running(s, name)[name])
		}
	})
}

func TestAQueueCanHoldItsKeyForADeadHead(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q","on_dead_head":"hold"}`)
		ids := keyed(s, ordered, "a1", "a2", "a3")
		s.Equal(s.Kill("q", "bug"), []string{ids["a1"]})
		s.Contains(s.Delivery(ids["a1"]).Why.Text, "holding up")
		s.Redrive("q", `"limit":1`)
		s.Equal(s.Kill("q", "bug"), []string{ids["a1"]})
		s.Post("queue/dlq/dismiss/q", `{"limit":1,"reason":"r"}`).OK()
		s.Equal(s.Kill("q", "bug"), []string{ids["a2"]})

		s.Post("queue/delete/q", `{"force":true,"reason":"r"}`).OK()
		s.Set(`{"name":"q"}`)
		keyed(s, ordered, "a4")
		running(s, "a4")
	})
}

func TestALongPollWakesForTheNextInLine(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q","lease":"5s","retry":{"max_attempts":1}}`)
		keyed(s, ordered, "a1", "a2")
		start := time.Now()
		s.Take("q")
		s.Equal([]any{s.Take("q").EventID, time.Since(start)}, []any{"a2", 5 * time.Second})
	})
}

const debounced = `"debounce":{"key":%q,"wait":"10s","max_wait":"25s"}`

func TestANewerEventTakesThePlaceOfOneThatWaitsUpToMaxWait(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		start := time.Now()
		first := keyed(s, debounced, "a1", "a2")
		for _, name := range []string{"a3", "a4"} {
			time.Sleep(9 * time.Second)
			keyed(s, debounced, name)
		}
		keyed(s, debounced, "a3") // a repeat, and no newer event
		s.Equal([]any{s.Take("q").EventID, time.Since(start)}, []any{"a4", 25 * time.Second})
		s.Equal([]string{s.Delivery(first["a1"]).SupersededBy, s.Delivery(first["a2"]).SupersededBy}, []string{"a2", "a3"})
		s.Equal(s.Counts("q"), client.Counts{Obsolete: 3, Leased: 1})
	})
}

func TestAnEventThatComesWhileAnOlderOneRunsOrRetriesRunsToo(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		s.Set(`{"name":"other"}`)
		s.Publish(`{"queues":["other"],"payload":1,"debounce":{"key":"a","wait":"1h"}}`)
		keyed(s, debounced, "a1", "b1")
		time.Sleep(10 * time.Second)
		s.Nack(running(s, "a1 b1")["b1"])
		keyed(s, debounced, "a2", "b2")
		time.Sleep(10 * time.Second)
		running(s, "b1 a2 b2")
		s.Equal(s.Counts("other"), client.Counts{Pending: 1})
	})
}

func TestDebounceAndOrderTogether(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		const both = `"order_key":"k",` + debounced
		s.Set(`{"name":"q"}`)
		keyed(s, both, "a1", "b1", "a2")
		keyed(s, both, "b2")
		time.Sleep(10 * time.Second)
		s.Ack(running(s, "a2")["a2"])
		running(s, "b2")
	})
}

func TestBadOrderAndDebounceAreRefused(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		for fields, cause := range map[string]string{
			`"order_key":""`:         "order_key is empty",
			`"order_key":"a\u0000"`:  "order_key must be printable",
			`"debounce":{"key":"k"}`: "debounce.wait is required",
			`"debounce":{"key":"k","wait":"2s","max_wait":"1s"}`: "shorter than wait",
			`"debounce":{"key":"k","wait":"367d"}`:               "debounce.wait",
			`"debounce":{"key":"k","wait":"1s"},"delay":"1s"`:    "delay",
		} {
			s.Post("event/publish", `{"queues":["q"],"payload":1,`+fields+`}`).Refused(client.CodeInvalid, cause)
		}
	})
}
