package dispatch_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/testkit/servertest"
)

// pass lets time pass, and the server do what is due by then.
func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func TestALateAckBeatsTheTimer(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"retries","lease":"1s"}`)
		s.Set(`{"name":"dies","lease":"1s","retry":{"max_attempts":1}}`)
		for queue, state := range map[string]client.State{"retries": client.StateRetrying, "dies": client.StateDead} {
			s.Fill(queue, 1)
			lease := s.Take(queue)
			pass(time.Minute)
			s.Equal(s.Delivery(lease.DeliveryID).State, state)
			s.Equal(s.Ack(lease).State, client.StateDelivered)
			s.Equal(s.Delivery(lease.DeliveryID).History[0].LateAck, true)
			s.Equal(s.Counts(queue), client.Counts{Delivered: 1})
		}
	})
}

func TestAnAckThatRacesTheEndOfItsLeaseIsFinal(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q","lease":"1s","retry":{"base":"1ms"}}`)
		for range 50 {
			s.Fill("q", 1)
			lease := s.Take("q")
			time.Sleep(time.Second) // the sweep wakes at this very instant
			s.Ack(lease)
		}
		pass(time.Hour)
		s.Equal(s.Counts("q"), client.Counts{Delivered: 50})
	})
}

func TestAJobThatKillsEveryWorkerReachesTheDLQ(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q","lease":"5s","retry":{"max_attempts":3}}`)
		id := s.Fill("q", 1)[0]
		first, second, third := s.Take("q"), s.Take("q"), s.Take("q")
		s.Equal([]bool{first.MaybeSent, second.MaybeSent, third.MaybeSent}, []bool{false, true, true})
		pass(5 * time.Second)
		d := s.Delivery(id)
		s.Equal([]any{d.State, d.DeadReason, d.Class, d.Attempts}, []any{client.StateDead, "attempts_spent", "lease_expired", 3})
	})
}

func TestMoreLeasesThanOneCommitHoldsRunOutTogether(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q","lease":"5s"}`)
		s.Fill("q", limit.Batch+1)
		s.Due("q")
		s.Due("q")
		pass(5 * time.Second)
		s.Equal(s.Counts("q"), client.Counts{Retrying: limit.Batch + 1})
	})
}

func TestHeartbeatsKeepALeaseUntilTheTimeout(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q","lease":"10s","timeout":"25s"}`)
		s.Fill("q", 1)
		start, lease := time.Now(), s.Take("q")
		for _, until := range []time.Duration{19 * time.Second, 25 * time.Second} {
			pass(9 * time.Second)
			s.Equal(servertest.As[client.Settled](s.Settle("extend", lease)).LeaseUntil.Std().Sub(start), until)
		}
		pass(7 * time.Second)
		s.Settle("extend", lease).Refused(client.CodeStaleReceipt)
		s.Equal(s.Outcomes(lease.DeliveryID), []string{"lease_expired"})
		s.Contains(s.Delivery(lease.DeliveryID).Error, "timeout")
	})
}

func TestWorkersGetAGraceAfterARestart(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q","lease":"10s"}`)
		s.Fill("q", 2)
		alive, dead := s.Take("q"), s.Take("q")
		s.Stop()
		pass(time.Minute)
		s.Start()
		pass(4 * time.Second)
		s.Settle("extend", alive).OK()
		pass(time.Second)
		s.Equal(s.Delivery(alive.DeliveryID).State, client.StateLeased)
		s.Equal(s.Delivery(dead.DeliveryID).State, client.StateRetrying)
	})
}

func TestAnUnknownOutcomeCanBeHeldForAPerson(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q","lease":"1s","on_unknown":"hold"}`)
		id := s.Fill("q", 1)[0]
		s.Equal(s.Nack(s.Take("q")).State, client.StateRetrying)
		s.Take("q")
		pass(time.Second)
		d := s.Delivery(id)
		s.Equal([]any{d.State, d.DeadReason, d.MaybeSent}, []any{client.StateDead, "outcome_unknown", true})
	})
}
