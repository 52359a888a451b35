package recovery_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/testkit/servertest"
)

const typeError = `"kind":"permanent","error":"Cannot read properties of undefined (reading 'eta')"`

// badDeploy kills n deliveries in each queue, those of one queue before those of the next.
func badDeploy(s *servertest.Server, n int, queues ...string) (ids []string) {
	s.Helper()
	for _, queue := range queues {
		s.Set(`{"name":"` + queue + `"}`)
		ids = append(ids, s.Fill(queue, n)...)
		for i, lease := range s.Due(queue) {
			s.Nack(lease, typeError, fmt.Sprintf(`"stack":"at send (/home/ada@example.com/app.js:%d:7)"`, i))
		}
		time.Sleep(time.Second)
	}
	return ids
}

func errorGroups(s *servertest.Server, selector client.Selector) []client.ErrorGroup {
	s.Helper()
	return servertest.All(s, s.Client.ErrorGroups(s.Context(), selector))
}

func redriveAcross(s *servertest.Server, fields string) client.Redrive {
	s.Helper()
	return servertest.As[client.Redrive](s.Post("dlq/redrive", `{"limit":1000,"reason":"r",`+fields+`}`))
}

func redriveNow(s *servertest.Server, r client.Redrive) client.Redrive {
	s.Helper()
	time.Sleep(time.Second)
	return servertest.As[client.Redrive](s.Get("redrive/get/" + r.ID))
}

func TestAGroupSpansQueuesAndStacksAndSaysWhetherItGrows(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		began := time.Now()
		badDeploy(s, 3, "a", "b")
		time.Sleep(time.Hour)
		last := badDeploy(s, 1, "c")[0]
		s.Fill("a", 1)
		s.Nack(s.Take("a"), typeError, `"class":"other"`)

		found := errorGroups(s, client.Selector{})
		g := found[0]
		s.Equal([]any{len(found), g.Count, g.Recent, g.Queues, g.OldestAt.Std().Equal(began), g.DeliveryID}, []any{2, 7, 1, []string{"a", "b", "c"}, true, last})
		s.Equal([]string{g.Stack, s.Delivery(last).ErrorGroup}, []string{"at send (/home/ada@example.com/app.js:0:7)", g.ErrorGroup})
		page := servertest.As[client.List[client.ErrorGroup]](s.Get("dlq/groups?limit=1"))
		s.Contains(s.Get("dlq/groups?cursor="+page.NextCursor).OK().Body, `"class":"other"`)

		reader := s.With(s.Token(`{"name":"r","scopes":["read"],"queues":["b","c"]}`))
		for _, route := range []string{"dlq/groups", "delivery/get/" + last} {
			s.Contains(reader.Get(route).OK().Body, "app.js")
			s.Lacks(reader.Get(route).Body, "ada@")
		}
		s.Contains(reader.Get("dlq/groups").Body, `"count":4,"queues":["b","c"]`)
		reader.Get("dlq/list?queues=a,b").Refused(client.CodeForbidden)
		s.Get("dlq/list?queues=a,typo").Refused(client.CodeNotFound, "typo")
		s.Get("dlq/list?error_group=TypeError").Refused(client.CodeInvalid, "error_group")
		s.Get("queue/dlq/list/a?queues=b").Refused(client.CodeInvalid, "queues")

		s.Post("event/erase", fmt.Sprintf(`{"id":%q,"reason":"r"}`, s.Delivery(last).EventID)).OK()
		s.Equal(s.Delivery(last).Stack, "")
	})
}

func TestTheDeadAreSelectedByATopicPattern(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q","topics":["ship.>"]}`)
		for _, route := range []string{`"topic":"ship.late"`, `"topic":"ship.late.eu"`, `"topic":"ship.sent"`, `"queues":["q"]`} {
			s.Publish(`{"payload":1,` + route + `}`)
		}
		s.Kill("q", "c")
		for pattern, want := range map[string]int{"ship.late": 1, "*.late": 1, "ship.*": 2, ">": 3, "*": 0, "*.late.>": 1, "bill.*": 0} {
			found := servertest.All(s, s.Client.DLQAcross(s.Context(), client.Selector{Topic: pattern}))
			s.Equal([]any{pattern, len(found), len(errorGroups(s, client.Selector{Topic: pattern}))}, []any{pattern, want, min(want, 1)})
		}
		s.Get("dlq/list?topic=ship*").Refused(client.CodeInvalid, "topic")
	})
}

func TestACanaryTriesEachQueueUntilOneIsDeliveredThere(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		badDeploy(s, 20, "a", "b")
		badDeploy(s, 1, "c")
		r := redriveAcross(s, `"canary":1`)
		s.Equal([]any{r.Released, r.Queue, r.Queues}, []any{3, "", map[string]int{"a": 20, "b": 20, "c": 1}})
		s.Ack(s.Take("a"))
		s.Ack(s.Take("b"), `"outcome":"obsolete"`)
		s.Ack(s.Take("c"), `"outcome":"obsolete"`)
		s.Ack(s.Take("a"))
		s.Equal(redriveNow(s, r).CanaryWaitsIn, []string{"b"})
		s.Ack(s.Take("b"), `"outcome":"obsolete"`)
		s.Ack(s.Take("a"))
		r = redriveNow(s, r)
		s.Equal([]any{r.Delivered, r.Released, r.InCanary}, []any{3, 12, true})
		s.Drain("a")
		s.Equal(redriveNow(s, r).Released, 12)
		s.Drain("b")
		s.Equal(redriveNow(s, r).Released, 41)
	})
}

func TestACanarySoonGetsPastAQueueThatHasNothingLeft(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		badDeploy(s, 200, "a", "b")
		r := redriveAcross(s, `"canary":2,"dry_run":true`)
		s.Post("queue/dlq/dismiss/b", `{"limit":200,"reason":"r"}`).OK()
		s.Post("redrive/apply/"+r.ID, `{"reason":"r"}`).OK()
		for range 16 { // doubling takes about 8 rounds, and two at a time would take 200
			s.Drain("a")
			r = redriveNow(s, r)
		}
		s.Equal([]any{r.State, r.Delivered, r.Skipped}, []any{client.RedriveDone, 200, 200})
	})
}

func TestARedriveThatStopsItselfSaysWhyAndIsAudited(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		badDeploy(s, 5, "a", "b", "c")
		s.Post("queue/pause/c", `{"reason":"r"}`).OK()
		r := redriveAcross(s, `"canary":3`)
		s.Equal(r.PausedQueues, []string{"c"})
		s.Ack(s.Take("a"))
		canary := s.Take("b")
		s.Nack(canary, `"class":"still_broken"`, `"error":"no eta"`)
		r = redriveNow(s, r)
		s.Equal([]any{r.StopCause, r.Failed, r.Retrying, *r.Failure},
			[]any{client.StoppedByCanary, 1, 1, client.RedriveFailure{DeliveryID: canary.DeliveryID, Queue: "b", Class: "still_broken", Error: "no eta"}})
		stops := s.Audit(client.AuditFilter{RedriveID: r.ID, Action: "stop"})
		s.Equal([]any{len(stops), stops[0].Actor, stops[0].Reason}, []any{1, "reknock", "a canary failed"})
		s.Contains(stops[0].Detail, canary.DeliveryID, "still_broken")
	})
}

func TestARedriveAcrossQueuesIsOnlyForThoseWhoReachThemAll(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		badDeploy(s, 1, "a", "b")
		one, both := s.With(s.Token(`{"name":"one","scopes":["operate"],"queues":["a"]}`)), s.With(s.Token(`{"name":"both","scopes":["operate"],"queues":["a","b"]}`))
		plan, empty := redriveAcross(s, `"dry_run":true`), redriveAcross(s, `"dry_run":true,"entity":"theirs"`)
		for _, id := range []string{plan.ID, empty.ID} {
			one.Get("redrive/get/" + id).Refused(client.CodeForbidden)
			one.Post("redrive/apply/"+id, `{"reason":"r"}`).Refused(client.CodeForbidden)
			one.Post("dlq/redrive", `{"limit":1,"reason":"r","id":"`+id+`"}`).Refused(client.CodeForbidden)
			s.Lacks(one.Get("redrive/list").OK().Body, id)
		}
		s.Contains(both.Get("redrive/list").Body, plan.ID)
		applied := servertest.As[client.Redrive](both.Post("redrive/apply/"+plan.ID, `{"reason":"approved"}`))
		s.Equal([]string{applied.Actor, applied.Reason, applied.PlannedBy, applied.PlannedFor}, []string{"both", "approved", "admin", "r"})
		for _, entry := range s.Audit(client.AuditFilter{RedriveID: plan.ID}) {
			s.Equal(entry.Actor+" "+entry.Reason, "both approved")
		}
	})
}

func TestAWaitIsTheTrueOneWhileAProviderIsDown(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		ids, due := s.Fill("q", 6), time.Now().Add(2*time.Minute)
		for _, lease := range s.Due("q") {
			s.Nack(lease, `"kind":"unavailable"`, `"retry_after":"2m"`)
		}
		time.Sleep(15 * time.Second)
		why := s.Delivery(ids[0]).Why
		s.Equal([]any{why.Cause, why.Until.Std().Equal(due)}, []any{"provider_down", true})
		probe := func() string {
			return servertest.As[client.Provider](s.Post("provider/probe/q", `{"reason":"r"}`)).Effect
		}
		s.Contains(probe(), "called nothing", "1m45s")
		s.Contains(s.Audit(client.AuditFilter{Action: "probe"})[0].Detail, "called nothing")

		time.Sleep(2 * time.Minute)
		s.Equal(s.Delivery(ids[0]).Why.Until, client.Time{})
		s.Contains(probe(), "is the probe")
		lease := s.Take("q")
		s.Contains(probe(), "running already")
		s.Ack(lease)
		s.Contains(probe(), "neither down")
	})
}

func wrapping(id string, limit int) client.BulkCorrection {
	return client.BulkCorrection{ID: id, Limit: limit, Action: client.Action{Reason: "wrap"}, Rewrite: func(p json.RawMessage) (json.RawMessage, error) {
		return json.RawMessage("[" + string(p) + "]"), nil
	}}
}

func TestABulkCorrectionLeavesAloneWhatFailsOrHasChangedAndNeverRepeats(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		var ids []string
		for _, payload := range []string{`0`, `1`, `"fails"`, `"same"`, `4`, `9007199254740993`, `6`} {
			ids = append(ids, s.Publish(`{"queues":["q"],"payload":` + payload + `}`).Deliveries[0].ID)
		}
		s.Kill("q", "c")
		b := wrapping("first", 6)
		wrap := b.Rewrite
		b.Rewrite = func(p json.RawMessage) (json.RawMessage, error) {
			switch string(p) {
			case `"fails"`:
				return nil, errors.New("no")
			case `"same"`:
				return p, nil
			case `4`: // between its read and its write
				s.Act("correct", ids[4], `"payload":"by hand"`).OK()
			}
			return wrap(p)
		}
		plan, err := s.Client.PlanCorrection(s.Context(), b)
		s.Check(err)
		s.Act("correct", ids[0], `"payload":"by hand"`).OK()
		s.Act("replay", ids[1]).OK()
		done, err := plan.Apply(s.Context(), nil)
		s.Check(err)
		s.Equal([]any{plan.More, done.Corrected, done.Unchanged, done.Skipped, done.Failed, done.Failures[0].DeliveryID}, []any{true, 1, 1, 3, 1, ids[2]})

		for _, id := range []string{"second", "first", "second"} {
			b = wrapping(id, 10)
			b.DeliveryIDs = append([]string{ids[0]}, ids[4:]...)
			_, err = s.Client.CorrectDead(s.Context(), b)
			s.Check(err)
		}
		for i, want := range []string{`"by hand"`, `1`, `"fails"`, `"same"`, `"by hand"`, `[[9007199254740993]]`, `[[6]]`} {
			s.Equal(s.Get("delivery/payload/"+ids[i]).Body, want)
		}
		s.Equal(len(s.Audit(client.AuditFilter{Action: "correct", DeliveryID: ids[5]})), 2)
		again := fmt.Sprintf(`{"id":"first","reason":"r","items":[{"delivery_id":%q,"revision":"dead.0.0","payload":1}]}`, ids[5])
		s.Contains(s.Post("dlq/correct", again).OK().Body, `"duplicate":true`)
	})
}

func TestABulkCorrectionOfLargePayloadsGoesInParts(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		for range 9 {
			s.Publish(`{"queues":["q"],"payload":"` + strings.Repeat("x", 1_000_000) + `"}`)
		}
		s.Publish(`{"queues":["q"],"payload":"` + strings.Repeat("x", 1<<20-2) + `"}`)
		s.Kill("q", "c")
		plan, err := s.Client.PlanCorrection(s.Context(), wrapping("w", 10))
		s.Check(err)
		var steps []int
		done, err := plan.Apply(s.Context(), func(done client.Corrected) { steps = append(steps, done.Corrected) })
		s.Check(err)
		s.Equal([]any{steps, done.Failed}, []any{[]int{4, 8, 9}, 1})
	})
}
