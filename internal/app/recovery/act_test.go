package recovery_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/testkit/servertest"
)

// trail returns what was done to a delivery, oldest first.
func trail(s *servertest.Server, id string) (steps []string) {
	s.Helper()
	for _, e := range slices.Backward(s.Audit(client.AuditFilter{DeliveryID: id})) {
		steps = append(steps, strings.TrimSpace(fmt.Sprintf("%s after %d: %s to %s %s", e.Action, *e.Attempts, e.Was, e.Result, e.Detail)))
	}
	return steps
}

func TestEachChangeToADeliveryIsAuditedAndNothingElse(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q","max_redrives":1,"retry":{"base":"1h"}}`)
		id := s.Publish(`{"id":"e","queues":["q"],"payload":1,"delay":"1h"}`).Deliveries[0].ID
		for _, verb := range []string{"pause", "pause", "resume", "resume", "replay", "replay"} {
			s.Act(verb, id).OK()
		}
		lease := s.Due("q")[0]
		s.Act("replay", id).Refused(client.CodeLeased, "attempt 1")
		s.Equal(servertest.As[client.Delivery](s.Act("cancel", id)).Noted, client.StateCancelled)
		s.Equal(s.Nack(lease).State, client.StateCancelled)
		s.Act("replay", id).Refused(client.CodeWrongState, "is cancelled", "force")
		s.Act("replay", id, `"force":true`).OK()
		s.Kill("q", "bug")
		s.Act("replay", id).Refused(client.CodeRedriveLimit)
		s.Act("cancel", id).Refused(client.CodeWrongState, "dismissed instead")
		s.Post("delivery/resolve/"+id, `{"reason":" "}`).Refused(client.CodeInvalid, "reason")
		s.Act("resolve", id).OK()

		s.Equal(trail(s, id), []string{
			"pause after 0: pending to paused", "resume after 0: paused to pending", "replay after 0: pending to pending",
			"cancel after 1: leased to noted", "replay after 1: cancelled to retrying forced", "resolve after 2: dead to delivered",
		})
		s.Equal(len(s.Audit(client.AuditFilter{EventID: "e", Actor: "admin"})), 6)
		s.Equal(s.Counts("q"), client.Counts{Delivered: 1})

		s.Post("queue/delete/q", `{"reason":"r"}`).OK()
		s.Act("replay", id, `"force":true`).Refused(client.CodeNotFound, "queue")
	})
}

func TestACorrectionIsForOneDelivery(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		const event, right = `{"id":"e","queues":["q","sibling"],"payload":"wrong"}`, `{"z":9007199254740993, "a":1.10,"h":"<b>"}`
		s.Set(`{"name":"q"}`)
		s.Set(`{"name":"sibling"}`)
		s.Publish(event)
		first := s.Take("q")
		s.Act("correct", first.DeliveryID, `"payload":1`).Refused(client.CodeWrongState, "leased")
		s.Nack(first, `"kind":"permanent"`)
		s.Act("correct", first.DeliveryID, `"payload":"`+strings.Repeat("x", limit.Payload)+`"`).Refused(client.CodeTooLarge)
		s.Act("correct", first.DeliveryID, `"payload":null`).OK()
		corrected, err := s.Client.CorrectDelivery(s.Context(), first.DeliveryID, client.Correction{Action: client.Action{Reason: "r"}, Payload: []byte(right)})
		s.Check(err)
		s.Equal([]any{corrected.State, corrected.Corrected, corrected.Key}, []any{client.StateDead, true, first.Key})
		s.Equal(s.Get("delivery/payload/"+first.DeliveryID).Body, right)

		s.Act("replay", first.DeliveryID).OK()
		s.Equal(string(s.Take("q").Payload), right)
		s.Equal(string(s.Take("sibling").Payload), `"wrong"`)
		s.Equal(s.Publish(event).Duplicate, true)
	})
}

func TestANewKeyNeedsForceOnceTheEffectMayHaveHappened(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q","on_unknown":"hold"}`)
		id := s.Fill("q", 1)[0]
		keys := []string{s.Delivery(id).Key, servertest.As[client.Delivery](s.Act("correct", id, `"payload":2,"new_key":true`)).Key}
		s.Equal(s.Nack(s.Take("q"), `"maybe_sent":true`).State, client.StateDead)
		s.Act("correct", id, `"payload":3,"new_key":true`).Refused(client.CodeWrongState, "twice", keys[1])
		s.Equal(s.Get("delivery/payload/"+id).Body, "2")
		s.Act("correct", id, `"payload":3,"new_key":true,"force":true`).OK()
		s.Act("replay", id).OK()
		keys = append(keys, s.Take("q").Key)

		s.Equal(len(slices.Compact(slices.Sorted(slices.Values(keys)))), 3)
		for _, key := range keys { // a provider's log may have any of them
			found, _ := list(s, "delivery/list?key="+key)
			s.Equal(found, []string{id})
		}
		s.Contains(trail(s, id)[2], "with a new key, forced")
	})
}

func TestAClaimOfLargeCorrectionsIsBounded(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		const fit = limit.Claim / limit.Payload
		s.Set(`{"name":"q"}`)
		for _, id := range s.Fill("q", fit+1) {
			s.Act("correct", id, `"payload":"`+strings.Repeat("x", limit.Payload-2)+`"`).OK()
		}
		s.Equal(len(s.Due("q")), fit)
	})
}

func TestCancellingAnEventEndsItsLiveAndDeadDeliveries(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		for _, queue := range []string{"a", "b", "c", "d", "e"} {
			s.Set(`{"name":"` + queue + `","topics":["t"]}`)
		}
		s.Publish(`{"id":"e","topic":"t","payload":1}`)
		s.Ack(s.Take("a"))
		s.Kill("b", "bug")
		plan := s.Redrive("b", `"limit":1,"dry_run":true`)
		running := s.Take("c")
		limited := s.With(s.Token(`{"name":"d","scopes":["operate"],"queues":["d"]}`))
		for _, want := range []client.CancelledEvent{{Cancelled: 1}, {}} {
			s.Equal(servertest.As[client.CancelledEvent](limited.Post("event/cancel", `{"id":"e","reason":"r"}`)), want)
		}
		s.Equal(servertest.As[client.CancelledEvent](s.Post("event/cancel", `{"id":"e","reason":"r"}`)), client.CancelledEvent{Cancelled: 2, Noted: 1})
		s.Nack(running, `"kind":"permanent"`)
		steer(s, "apply", plan).OK()
		s.Equal(states(s, "e"), "delivered cancelled cancelled cancelled cancelled")
		s.Post("event/cancel", `{"id":"typo","reason":"r"}`).Refused(client.CodeNotFound)
	})
}

func states(s *servertest.Server, event string) string {
	s.Helper()
	var list []string
	for _, d := range servertest.As[client.EventRecord](s.Get("event/get?id=" + event)).Deliveries {
		list = append(list, string(d.State))
	}
	return strings.Join(list, " ")
}

func TestADismissalSaysWhoDecidedAndHowLate(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		old := bury(s, limit.Batch+1, "spam")
		bury(s, 2, "spam")
		bury(s, 1, "bug")
		time.Sleep(time.Hour)
		onCall := s.With(s.Token(`{"name":"on-call","scopes":["operate"]}`))
		onCall.Post("queue/dlq/dismiss/q", `{"class":"spam","reason":"junk"}`).Refused(client.CodeInvalid, "limit")
		dismissed := servertest.As[client.Dismissed](onCall.Post("queue/dlq/dismiss/q", `{"class":"spam","limit":1001,"reason":"junk"}`))
		s.Equal(dismissed.Dismissed, len(old))
		s.Equal(s.Counts("q"), client.Counts{Dead: 3, Dismissed: len(old)})

		e := s.Audit(client.AuditFilter{DeliveryID: old[limit.Batch]})[0]
		s.Equal([]any{e.Actor, e.Reason, e.Result, e.DeadFor.String()}, []any{"on-call", "junk", "dismissed", "1h2s"})
		s.Equal(s.Redrive("q", `"limit":5000`).Selected, 3)
	})
}
