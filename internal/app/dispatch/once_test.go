package dispatch_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/testkit/servertest"
)

func begin(s *servertest.Server, lease client.Lease) servertest.Answer {
	s.Helper()
	return s.Post("once/begin", fmt.Sprintf(`{"key":"k","receipt":%q}`, lease.Receipt))
}

func standings(s *servertest.Server, leases ...client.Lease) string {
	s.Helper()
	var states []string
	for _, lease := range leases {
		states = append(states, servertest.As[client.Effect](begin(s, lease)).State)
	}
	return strings.Join(states, " ")
}

func finish(s *servertest.Server, lease client.Lease, fields string) servertest.Answer {
	s.Helper()
	return s.Post("once/finish", fmt.Sprintf(`{"key":"k","receipt":%q,%s}`, lease.Receipt, fields))
}

func leasesOf(s *servertest.Server, queue string, n int) []client.Lease {
	s.Helper()
	s.Fill(queue, n)
	return s.Due(queue)
}

func TestAnEffectHasOneHolderAndKeepsItsResultExactly(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		s.Set(`{"name":"other"}`)
		leases := leasesOf(s, "q", 2)
		a, b := leases[0], leases[1]
		s.Equal(standings(s, a, b, a, leasesOf(s, "other", 1)[0]), "fresh busy fresh fresh")
		finish(s, b, `"applied":true`).Refused(client.CodeWrongState, "once/begin")
		finish(s, a, `"applied":false,"result":1`).Refused(client.CodeInvalid, "result")
		finish(s, a, `"result":1`).Refused(client.CodeInvalid, "applied")
		finish(s, a, `"applied":true,"result":"`+strings.Repeat("x", limit.Payload)+`"`).Refused(client.CodeTooLarge, "result")

		finish(s, a, `"applied":false`).OK()
		s.Equal(standings(s, b, a), "fresh busy")
		const result = `{"z": 9007199254740993,"a":"<\u0000>"}`
		finish(s, b, `"applied":true,"result":`+result).OK()
		finish(s, a, `"applied":true,"result":2`).OK()
		s.Equal(servertest.As[client.Finished](finish(s, b, `"applied":false`)).Applied, true)
		s.Restart()
		s.Equal(begin(s, a).Body, `{"state":"applied","result":`+result+"}\n")
		s.Lacks(s.Logged(), "9007199254740993")
	})
}

func TestAnEffectWhoseHolderVanishedIsUnknown(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q","lease":"1m"}`)
		lost := leasesOf(s, "q", 1)[0]
		begin(s, lost).OK()
		heir := s.Take("q")
		third := leasesOf(s, "q", 1)[0]
		begin(s, lost).Refused(client.CodeStaleReceipt)
		s.Equal(standings(s, heir, heir, third), "unknown unknown busy")
		finish(s, lost, `"applied":false`).OK()
		s.Equal(standings(s, third), "busy")

		s.Nack(heir) // without a finish
		s.Equal(standings(s, third), "unknown")
		finish(s, third, `"applied":false`).OK()
		finish(s, lost, `"applied":true`).OK()
		s.Equal(begin(s, third).Body, `{"state":"applied"}`+"\n")
	})
}

func TestOfLeasesThatBeginAtOnceOneGoesAhead(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		leases := leasesOf(s, "q", 20)
		for range 2 { // without a row, and with a free one
			states := make([]string, len(leases))
			var all sync.WaitGroup
			for i, lease := range leases {
				all.Go(func() { states[i] = standings(s, lease) })
			}
			all.Wait()
			finish(s, leases[slices.Index(states, "fresh")], `"applied":false`).OK()
			s.Equal(strings.Count(fmt.Sprint(states), "busy"), 19)
		}
	})
}

func TestAnEffectIsKeptWhileADeliveryThatAskedForItIs(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q","retention":"1m"}`)
		leases := leasesOf(s, "q", 2)
		begin(s, leases[0]).OK()
		finish(s, leases[0], `"applied":true`).OK()
		s.Ack(leases[0])
		begin(s, leases[1]).OK()
		s.Nack(leases[1], `"kind":"permanent"`)
		time.Sleep(time.Hour)

		s.Redrive("q", `"limit":1`)
		redriven := s.Take("q")
		s.Equal(standings(s, redriven), "applied")
		s.Ack(redriven)
		time.Sleep(time.Hour)
		s.Equal(standings(s, leasesOf(s, "q", 1)...), "fresh")
	})
}

func TestErasingAnEventErasesTheResultsOfItsEffects(t *testing.T) {
	for _, eraseFirst := range []bool{false, true} {
		t.Run(fmt.Sprint(eraseFirst), func(t *testing.T) {
			servertest.Run(t, func(s *servertest.Server) {
				s.Set(`{"name":"q"}`)
				leases := leasesOf(s, "q", 2)
				begin(s, leases[0]).OK()
				steps := []func(){
					func() { finish(s, leases[0], `"applied":true,"result":"+15550100"`).OK() },
					func() { s.Post("event/erase", `{"reason":"r","id":"`+leases[0].EventID+`"}`).OK() },
				}
				if eraseFirst {
					slices.Reverse(steps)
				}
				steps[0]()
				steps[1]()
				s.Equal(begin(s, leases[1]).Body, `{"state":"applied"}`+"\n")
			})
		})
	}
}

func TestAReleaseOfStartedWorkSpendsNothingAndSaysSo(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q","retry":{"max_attempts":1}}`)
		s.Settle("release", leasesOf(s, "q", 1)[0], `"maybe_sent":true`).OK()
		s.Equal(s.Due("q")[0].MaybeSent, true)

		s.Set(`{"name":"careful","on_unknown":"hold"}`)
		lease := leasesOf(s, "careful", 1)[0]
		s.Settle("release", lease, `"maybe_sent":true`).OK()
		s.Equal(s.Delivery(lease.DeliveryID).DeadReason, "outcome_unknown")
	})
}
