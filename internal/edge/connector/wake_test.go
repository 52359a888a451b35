package connector_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/edge/connector"
	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/testkit/servertest"
)

// waking sets queue q to send wake-ups, whose sending ends as then says.
func waking(s *servertest.Server, then func(context.Context) connector.Result) <-chan client.Lease {
	sent := make(chan client.Lease, limit.Batch)
	s.Options.Sender = sender(func(ctx context.Context, lease client.Lease) connector.Result {
		sent <- lease
		return then(ctx)
	})
	s.Restart()
	s.Set(`{"name":"q","lease":"5m","push":{"webhook":{"url":"http://127.0.0.1/"},"settle":"consumer"}}`)
	return sent
}

func handed(context.Context) connector.Result { return connector.Result{Handed: true} }

func take(s *servertest.Server, wakeUp client.Lease, requestID string) []client.Lease {
	s.Helper()
	leases, err := s.Client.Consume(s.Context(), client.ConsumeRequest{Queue: "q", Receipt: wakeUp.Receipt, RequestID: requestID, Lease: client.Duration(time.Hour / 2)})
	s.Check(err)
	return leases
}

func TestAWakeUpsLeaseGoesToTheFirstWhoAsks(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		sent := waking(s, handed)
		id := s.Fill("q", 1)[0]
		wakeUp := <-sent
		time.Sleep(4 * time.Minute)
		s.Contains(s.Delivery(id).Why.Text, "waiting for a consumer")
		s.Equal([]int{len(take(s, wakeUp, "a")), len(take(s, wakeUp, "b")), len(take(s, wakeUp, "a"))}, []int{1, 0, 1})
		s.Post("queue/consume", `{"queue":"q","receipt":"`+wakeUp.Receipt+`"}`).Refused(client.CodeInvalid, "request_id")
		time.Sleep(20 * time.Minute)
		s.Ack(wakeUp)
		s.Equal([]any{s.Outcomes(id), len(take(s, wakeUp, "a"))}, []any{[]string{"delivered"}, 0})
	})
}

func TestALostWakeUpIsALostLease(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		sent := waking(s, handed)
		id, began := s.Fill("q", 1)[0], time.Now()
		lost, next := <-sent, <-sent
		s.Equal([]any{time.Since(began).Truncate(time.Minute), len(take(s, lost, "a"))}, []any{5 * time.Minute, 0})
		s.Equal([]any{take(s, next, "b")[0].MaybeSent, s.Outcomes(id)}, []any{true, []string{"lease_expired", ""}})
	})
}

func TestAWakeUpOfWhatIsNoLongerWantedRunsNothing(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		sent := waking(s, handed)
		s.Publish(fmt.Sprintf(`{"queues":["q"],"payload":1,"deadline":"%s"}`, client.Time(time.Now().Add(time.Minute))))
		late := <-sent
		s.Fill("q", 1)
		cancelled := <-sent
		s.Act("cancel", cancelled.DeliveryID).OK()
		time.Sleep(time.Minute)
		s.Equal([]int{len(take(s, late, "a")), len(take(s, cancelled, "b"))}, []int{0, 0})
		s.Equal(s.Counts("q"), client.Counts{Expired: 1, Cancelled: 1})
	})
}

func TestAPushThatFailsLateDoesNotEndWhatAConsumerHasBegun(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		sent := waking(s, func(context.Context) connector.Result {
			time.Sleep(10 * time.Second)
			return connector.Result{Failure: &delivery.Failure{Kind: delivery.Unavailable, MaybeSent: true}}
		})
		s.Fill("q", 3)
		running, done, unheard := <-sent, <-sent, <-sent
		take(s, running, "a")
		take(s, done, "b")
		s.Ack(done)
		countsAfter(s, 10*time.Second, "q")
		s.Equal([][]string{s.Outcomes(running.DeliveryID), s.Outcomes(done.DeliveryID), s.Outcomes(unheard.DeliveryID)}, [][]string{{""}, {"delivered"}, {"unavailable"}})
		s.Lacks(s.Logged(), `"ERROR"`)
	})
}

func TestWakeUpsGoOutNoFasterThanTheyAreSettled(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		sent := waking(s, handed)
		s.Fill("q", 100)
		s.Equal(countsAfter(s, time.Minute, "q"), client.Counts{Leased: limit.Pushes, Pending: 100 - limit.Pushes})
		s.Ack(<-sent)
		s.Equal(countsAfter(s, time.Second, "q"), client.Counts{Delivered: 1, Leased: limit.Pushes, Pending: 99 - limit.Pushes})
	})
}
