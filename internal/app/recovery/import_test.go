package recovery_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/testkit/servertest"
)

func letter(id string, diedAt time.Time) client.DeadLetter {
	return client.DeadLetter{ID: id, Payload: []byte(`{"n": 1.10}`), Class: "timeout", Error: "no answer", Attempts: 5, DiedAt: client.Time(diedAt)}
}

func importAll(s *servertest.Server, letters ...client.DeadLetter) (results []string, ids []string) {
	s.Helper()
	all, err := s.Client.Import(s.Context(), "q", client.ImportRequest{Action: client.Action{Reason: "from the old queue"}, Items: letters})
	s.Check(err)
	for _, one := range all {
		if one.Error != nil {
			one.Result = string(one.Error.Code)
		}
		results, ids = append(results, one.Result), append(ids, one.DeliveryID)
	}
	return results, ids
}

func TestImportedWorkIsDeadSinceItDiedAndIsRedrivenLikeAny(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q","retry":{"max_attempts":2}}`)
		s.Set(`{"name":"watcher","topics":["reknock.delivery.dead"]}`)
		s.Publish(`{"id":"taken","queues":["watcher"],"payload":1}`)
		s.Drain("watcher")
		died := time.Now().Add(-time.Hour)
		old, huge := letter("old", died), letter("huge", died)
		old.FirstFailedAt, huge.Payload = client.Time(died.Add(-time.Hour)), []byte(`"`+strings.Repeat("x", limit.Payload)+`"`)
		results, ids := importAll(s, old, huge, letter("taken", died), old, letter("future", time.Now().Add(time.Hour)), letter("\x00", died))
		s.Equal(results, []string{"new", "too_large", "event_conflict", "known", "new", "invalid"})
		s.Equal([]any{ids[3], s.Counts("q"), len(s.Due("watcher"))}, []any{ids[0], client.Counts{Dead: 2}, 2})

		d := s.Delivery(ids[0])
		s.Equal([]any{d.DeadReason, d.Class, d.Error, d.Attempts, d.FirstAttemptAt.String()}, []any{"imported", "timeout", "no answer", 5, old.FirstFailedAt.String()})
		s.Equal([]string{d.LastChange.Action, d.LastChange.Reason, d.LastChange.Result}, []string{"import", "from the old queue", "dead"})
		s.Post("queue/ack", `{"receipt":"`+d.ID+`.5.0"}`).Refused(client.CodeStaleReceipt)

		s.Equal(s.Redrive("q", fmt.Sprintf(`"limit":9,"dead_before":"%s"`, client.Time(died.Add(time.Minute)))).Selected, 1)
		lease := s.Take("q")
		s.Equal([]any{lease.Attempt, string(lease.Payload), s.Nack(lease).State}, []any{6, `{"n": 1.10}`, client.StateRetrying})
	})
}

func TestOnlyANewDeathOfWhatWasDeliveredMakesItDeadAgain(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		first := time.Now().Add(time.Hour) // the other clock is ahead
		second := first.Add(time.Second)
		_, ids := importAll(s, letter("job", first))
		offer := func(diedAt time.Time) string {
			results, _ := importAll(s, letter("job", diedAt))
			return results[0]
		}
		s.Equal(offer(second), "known")
		redrive := s.Redrive("q", `"limit":1`)
		lease := s.Take("q")
		s.Equal([]string{offer(first), offer(second)}, []string{"known", "live"})
		s.Ack(lease)
		s.Equal([]string{offer(first), offer(second), offer(second)}, []string{"known", "again", "known"})
		s.Equal([]any{s.Counts("q"), s.Delivery(ids[0]).Redrives}, []any{client.Counts{Dead: 1}, 1})
		s.Settle("ack", lease).Refused(client.CodeStaleReceipt)
		s.Equal(servertest.As[client.Redrive](s.Get("redrive/get/"+redrive.ID)).Failed, 1)

		s.Act("resolve", ids[0]).OK()
		s.Equal(offer(second.Add(time.Second)), "known")
	})
}

func TestAKeyFindsOnlyADeliveryOfTheCallersOwn(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"theirs"}`)
		s.Set(`{"name":"q"}`)
		id := s.Fill("theirs", 1)[0]
		s.Drain("theirs")
		keyed := letter("job", time.Now())
		keyed.Key = s.Delivery(id).Key
		results, _ := importAll(s.With(s.Token(`{"name":"team","scopes":["operate"],"queues":["q"]}`)), keyed)
		s.Equal([]any{results[0], s.Delivery(id).State}, []any{"new", client.StateDelivered})
		results, ids := importAll(s, keyed)
		s.Equal([]any{results[0], ids[0], s.Delivery(id).State}, []any{"again", id, client.StateDead})
	})
}
