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

func waitOf(settled client.Settled) time.Duration { return time.Until(settled.NextAttemptAt.Std()) }

func TestFourHundredAttemptsEachWaitWithinBounds(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q","retry":{"max_attempts":400,"base":"1s","max":"1m"}}`)
		id := s.Fill("q", 1)[0]
		due := time.Now()
		for n, ceiling := 1, time.Second; n < 400; n, ceiling = n+1, min(2*ceiling, time.Minute) {
			lease := s.Take("q")
			s.Equal([]any{lease.Attempt, time.Since(due)}, []any{n, time.Duration(0)})
			settled := s.Nack(lease)
			if wait := waitOf(settled); wait < ceiling/2 || wait > ceiling {
				s.Fatalf("failure %d waits %s, under a ceiling of %s", n, wait, ceiling)
			}
			due = settled.NextAttemptAt.Std()
		}
		s.Equal(s.Nack(s.Take("q")), client.Settled{State: client.StateDead})
		history := s.Delivery(id).History
		s.Equal([]int{len(history), history[0].Attempt}, []int{limit.History, 301})
	})
}

func TestRetryAfterIsNeverShortened(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q","retry":{"max":"5s"}}`)
		s.Fill("q", 1)
		s.Equal(waitOf(s.Nack(s.Take("q"), `"retry_after":"10m"`)), 10*time.Minute)
	})
}

func TestThrottlesSpendNoAttemptAndStillEnd(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q","retry":{"max_attempts":1,"max":"1s","give_up_after":"10m"}}`)
		id := s.Fill("q", 1)[0]
		for range 10 {
			s.Equal(s.Nack(s.Take("q"), `"kind":"throttled","retry_after":"1m"`).State, client.StateRetrying)
		}
		s.Nack(s.Take("q"), `"kind":"throttled"`)
		s.Equal(s.Delivery(id).DeadReason, "gave_up")
	})
}

func TestAClassCanOverrideThePolicy(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q","retry":{"by_class":{"not_ready":{"kind":"transient","attempts":2,"base":"40m"}}}}`)
		id := s.Fill("q", 1)[0]
		const failure = `"kind":"permanent","class":"not_ready"`
		if wait := waitOf(s.Nack(s.Take("q"), failure)); wait < 20*time.Minute {
			s.Errorf("it waits %s", wait)
		}
		s.Nack(s.Take("q"), failure)
		s.Equal(s.Delivery(id).DeadReason, "attempts_spent")
	})
}

func TestAReleaseSpendsNoAttempt(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q","retry":{"max_attempts":1}}`)
		start, id := time.Now(), s.Fill("q", 1)[0]
		s.Settle("release", s.Take("q"), `"delay":"5s"`).OK()
		lease := s.Take("q")
		s.Equal([]any{lease.Attempt, lease.MaybeSent, time.Since(start)}, []any{2, false, 5 * time.Second})
		s.Equal(s.Ack(lease, `"outcome":"obsolete"`).State, client.StateObsolete)
		s.Equal(s.Outcomes(id), []string{"released", "obsolete"})
	})
}

func TestARepeatChangesNothingUntilSomethingNewerHappens(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		s.Fill("q", 1)
		for _, verb := range []string{"nack", "release"} {
			lease := s.Take("q")
			first := s.Settle(verb, lease).OK()
			s.Equal(s.Settle(verb, lease).Body, first.Body)
			s.Settle("release", s.Take("q")).OK()
			s.Settle(verb, lease).Refused(client.CodeStaleReceipt)
		}
		lease := s.Take("q")
		s.Equal(s.Ack(lease), s.Ack(lease, `"outcome":"obsolete"`))
		s.Settle("nack", lease).Refused(client.CodeStaleReceipt)
		s.Equal(s.Counts("q"), client.Counts{Delivered: 1})
	})
}

func TestOddErrorTextIsRecordedAndRetried(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		id := s.Fill("q", 1)[0]
		for sent, kept := range map[string]string{
			`a\u0000b`:                   "a\ufffdb",
			`\u001b[2Jgone`:              "\ufffd[2Jgone",
			`half \ud83d`:                "half \ufffd",
			"raw \xff":                   "raw \ufffd",
			strings.Repeat("€", 100_000): strings.Repeat("€", limit.Text/len("€")),
		} {
			s.Equal(s.Nack(s.Take("q"), `"error":"`+sent+`","class":"`+sent+`"`).State, client.StateRetrying)
			s.Equal(s.Delivery(id).Error, kept)
		}
	})
}

func TestEachItemOfASettleStandsAlone(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		s.Fill("q", 2)
		a, b := s.Take("q"), s.Take("q")
		results := servertest.As[client.Results[client.Settled]](s.Post("queue/settle", fmt.Sprintf(`{"items":[
			{"op":"extend","receipt":%[1]q},
			{"op":"ack","receipt":%[1]q},
			{"op":"nack","receipt":%[1]q},
			{"op":"ack","receipt":"junk"},
			{"op":"ack","receipt":"dlv_999.1.abc"},
			{"op":"drop","receipt":%[2]q},
			{"op":"ack","receipt":%[2]q,"kind":"permanent"},
			{"op":"nack","receipt":%[2]q,"kind":"permanent"}]}`, a.Receipt, b.Receipt)))
		var got []string
		for _, r := range results.Items {
			if r.Error != nil {
				r.State = client.State(r.Error.Code)
			}
			got = append(got, string(r.State))
		}
		s.Equal(got, []string{"", "delivered", "stale_receipt", "invalid", "stale_receipt", "invalid", "invalid", "dead"})
		s.Equal(s.Counts("q"), client.Counts{Delivered: 1, Dead: 1})
	})
}

func TestAcksThatArriveTogetherAreEachJudgedByTheirOwnToken(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		callers := []*servertest.Server{s, s.With(s.Token(`{"name":"stranger","scopes":["work"],"queues":["other"]}`))}
		leases := leasesOf(s, "q", 60)
		answers := make([]servertest.Answer, len(leases))
		var all sync.WaitGroup
		for i, lease := range leases {
			all.Go(func() { answers[i] = callers[i%2].Settle("ack", lease) })
		}
		all.Wait()
		for pair := range slices.Chunk(answers, 2) {
			pair[0].OK()
			pair[1].Refused(client.CodeForbidden)
		}
		s.Equal(s.Counts("q"), client.Counts{Delivered: 30, Leased: 30})
		s.Equal(strings.Count(s.Logged(), "attempt succeeded"), 30)
	})
}

func TestAnAckBehindItsOwnNackIsRefused(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		s.Set(`{"name":"deaths","topics":["reknock.delivery.dead"]}`)
		lease := leasesOf(s, "q", 1)[0]
		nack := client.Nack{Receipt: lease.Receipt, Kind: client.Permanent}
		results, err := s.Client.SettleBatch(s.Context(), []client.Settlement{nack, client.Ack{Receipt: lease.Receipt}, nack})
		s.Check(err)
		s.Equal(fmt.Sprint(results[0].State, " ", results[1].Error.Code, " ", results[2].State), "dead stale_receipt dead")
		s.Settle("ack", lease).Refused(client.CodeStaleReceipt)
		s.Equal([]client.Counts{s.Counts("q"), s.Counts("deaths")}, []client.Counts{{Dead: 1}, {Pending: 1}})
		s.Equal([]int{strings.Count(s.Logged(), "attempt failed"), strings.Count(s.Logged(), "attempt succeeded")}, []int{1, 0})
		s.Equal(s.Delivery(lease.DeliveryID).History[0].LateAck, true)
	})
}

func TestAnAckBehindANackThatCameTooLateIsRefused(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q","lease":"1s","retry":{"base":"1h"}}`)
		lease := leasesOf(s, "q", 1)[0]
		time.Sleep(time.Minute)
		s.Settle("nack", lease).Refused(client.CodeStaleReceipt)
		s.Restart()
		s.Settle("ack", lease).Refused(client.CodeStaleReceipt)
		s.Equal(s.Counts("q"), client.Counts{Retrying: 1})
	})
}
