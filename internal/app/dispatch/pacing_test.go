package dispatch_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/dispatch"
	"github.com/reknock/reknock/internal/edge/connector"
	"github.com/reknock/reknock/internal/testkit/servertest"
)

func provider(s *servertest.Server, name string) client.Provider {
	s.Helper()
	return servertest.As[client.Provider](s.Get("provider/get/" + name))
}

// bringDown fails five deliveries of queue q, which is given three more.
func bringDown(s *servertest.Server) (untried []string) {
	s.Helper()
	s.Fill("q", 5)
	for _, lease := range s.Due("q") {
		s.Equal(provider(s, "q").State, client.ProviderHealthy)
		s.Nack(lease, `"kind":"unavailable","class":"connection"`)
	}
	time.Sleep(500 * time.Millisecond)
	return s.Fill("q", 3)
}

func TestAToldRateSpacesLeasesEvenlyOrAllowsABurst(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		s.Fill("q", 20)
		s.Post("provider/set", `{"name":"q","rate":"120/m"}`).OK()
		start := time.Now()
		for i := range 4 {
			s.Take("q")
			s.Equal(time.Since(start), time.Duration(i)*500*time.Millisecond)
		}
		time.Sleep(time.Minute)
		s.Equal(len(s.Due("q")), 1)
		s.Post("provider/set", `{"name":"q","rate":"120/m","burst":5}`).OK()
		time.Sleep(10 * time.Second)
		s.Equal([]int{len(s.Due("q")), len(s.Due("q"))}, []int{5, 0})
	})
}

func TestACapHoldsAcrossQueuesAndALostLeaseFreesItsSlot(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"a","provider":"p","lease":"5s"}`)
		s.Set(`{"name":"b","provider":"p"}`)
		s.Fill("a", 1)
		waiting := s.Fill("b", 3)
		s.Take("a") // before there is a cap, and by a worker that dies
		s.Post("provider/set", `{"name":"p","max_in_flight":2}`).OK()
		start := time.Now()
		s.Equal([]int{len(s.Due("b")), len(s.Due("b")), provider(s, "p").InFlight}, []int{1, 0, 2})
		s.Equal(s.Delivery(waiting[2]).Why.Cause, "provider_limit")
		s.Take("b")
		s.Equal(time.Since(start), 5*time.Second)
	})
}

func TestASlotIsFoundAfterItsHolderHasLeftTheProvider(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Post("provider/set", `{"name":"p","max_in_flight":1}`).OK()
		for _, queue := range []string{"a", "b"} {
			s.Set(`{"name":"` + queue + `","provider":"p"}`)
			s.Fill(queue, 1)
		}
		s.Take("a")
		start := time.Now()
		defer s.After(time.Second, func() { s.Set(`{"name":"a","unset":["provider"]}`) })()
		s.Take("b")
		s.Equal(time.Since(start), 5*time.Second)
	})
}

func TestAProviderThatIsDownGetsOneUntriedProbeAtATime(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q","retry":{"max_attempts":2,"base":"1ms"}}`)
		untried := bringDown(s)
		s.Restart()
		p, why := provider(s, "q"), s.Delivery(untried[0]).Why
		s.Equal([]any{p.State, p.Class, p.Held, time.Until(p.NextProbeAt.Std())}, []any{"down", "connection", 8, 500 * time.Millisecond})
		s.Equal([]any{why.Cause, why.Until}, []any{"provider_down", p.NextProbeAt})
		s.Equal(*servertest.As[client.Queue](s.Get("queue/get/q")).Pace, p.Pace)

		var probed []string
		for range 40 { // far more than max_attempts allows for all of them
			probe := s.Take("q")
			s.Equal(len(s.Due("q")), 0)
			s.Nack(probe, `"kind":"unavailable"`)
			probed = append(probed, probe.DeliveryID)
		}
		s.Equal(probed[:3], []string{untried[0], untried[2], untried[1]})
		p = provider(s, "q")
		s.Equal(time.Until(p.NextProbeAt.Std()).Round(time.Second), (time.Since(p.Since.Std()) / 10).Round(time.Second))

		s.Ack(s.Take("q"))
		s.Equal([]any{provider(s, "q").Recovering, len(s.Due("q")) <= 1}, []any{true, true})
		time.Sleep(5 * time.Second)
		s.Due("q")
		s.Equal([]any{provider(s, "q").Pace, s.Counts("q")}, []any{client.Pace{State: "healthy"}, client.Counts{Delivered: 1, Leased: 7}})
		s.Contains(s.Logged(), "provider is down", "provider is back")
	})
}

func TestAProbeWhoseWorkerDiesIsFollowedByAnother(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q","lease":"30s"}`)
		bringDown(s)
		s.Take("q")
		start := time.Now()
		s.Take("q")
		s.Equal(time.Since(start).Round(time.Second), 33*time.Second)
	})
}

func TestAnOperatorCanProbeNowAndReset(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q","retry":{"base":"1ms"}}`)
		bringDown(s)
		var worker sync.WaitGroup
		start := time.Now()
		worker.Go(func() { s.Nack(s.Take("q"), `"kind":"unavailable"`) })
		synctest.Wait()
		s.Post("provider/probe/q", `{"reason":"r"}`).OK()
		worker.Wait()
		s.Equal(time.Since(start), time.Duration(0))

		time.Sleep(time.Millisecond)
		for range 2 {
			s.Equal(servertest.As[client.Provider](s.Post("provider/reset/q", `{"reason":"r"}`)).State, "healthy")
		}
		s.Equal(len(s.Due("q")), 8)
		audited := s.Audit(client.AuditFilter{})
		s.Equal([]string{audited[0].Action, audited[1].Action, audited[2].Action, audited[2].Provider}, []string{"reset", "reset", "probe", "q"})
		s.Post("provider/reset/typo", `{"reason":"r"}`).Refused(client.CodeNotFound)
	})
}

func TestWithoutAdaptiveNothingIsLearned(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		s.Post("provider/set", `{"name":"q","adaptive":false}`).OK()
		bringDown(s)
		s.Nack(s.Take("q"), `"kind":"throttled","retry_after":"1h"`)
		s.Equal([]any{provider(s, "q").State, len(s.Due("q"))}, []any{"healthy", 2})
	})
}

func TestPushesLearnARateThatIsForgottenOnceUnused(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		const n = 300
		bucket := &servertest.Bucket{Rate: 20, Burst: 5}
		s.Options.Sender = bucket
		s.Restart()
		s.Set(`{"name":"q","retry":{"max_attempts":1},"push":{"webhook":{"url":"http://127.0.0.1/"}}}`)
		last := s.Fill("q", n)[n-1]
		time.Sleep(8 * time.Second)
		p := provider(s, "q")
		s.Equal([]any{p.State, s.Delivery(last).Why.Cause}, []any{"throttled", "provider_throttled"})
		if interval := p.LearnedRate.Interval(); interval < 30*time.Millisecond || interval > 80*time.Millisecond {
			s.Errorf("it learned %s", p.LearnedRate)
		}
		time.Sleep(12 * time.Second)
		s.Equal([]any{s.Counts("q"), len(bucket.Calls()) < n+90}, []any{client.Counts{Delivered: n}, true})
		time.Sleep(12 * time.Second)
		s.Equal(provider(s, "q").Pace, client.Pace{State: "healthy"})
	})
}

// recorder notes the queue of each attempt.
type recorder struct {
	sync.Mutex
	order strings.Builder
}

func (r *recorder) Send(_ context.Context, lease dispatch.Push) connector.Result {
	r.Lock()
	r.order.WriteString(lease.Queue)
	r.Unlock()
	time.Sleep(30 * time.Millisecond)
	return connector.Result{}
}

func TestQueuesOfOneProviderTakeTurnsHoweverManyWorkersTheyHave(t *testing.T) {
	for _, limit := range []string{`"rate":"10/s"`, `"max_in_flight":1`} {
		t.Run(limit, func(t *testing.T) { takeTurns(t, limit) })
	}
}

func takeTurns(t *testing.T, limit string) {
	servertest.Run(t, func(s *servertest.Server) {
		r := &recorder{}
		s.Options.Sender = r
		s.Restart()
		s.Post("provider/set", `{"name":"p",`+limit+`}`).OK()
		ctx, stop := context.WithCancel(s.Context())
		var workers sync.WaitGroup
		for queue, n := range map[string]int{"a": 5, "b": 1, "c": 0, "d": 0} {
			push := map[bool]string{true: `,"push":{"webhook":{"url":"http://127.0.0.1/"}}`}[n == 0]
			s.Set(fmt.Sprintf(`{"name":%q,"provider":"p"%s}`, queue, push))
			s.Fill(queue, 100)
			for range n {
				workers.Go(func() { work(ctx, s, queue, r) })
			}
		}
		time.Sleep(5 * time.Second)
		stop()
		workers.Wait()
		s.Stop()
		for _, queue := range []string{"a", "b", "c", "d"} {
			if n := strings.Count(r.order.String()[:48], queue); n < 9 {
				s.Errorf("with %s, the order was %s", limit, &r.order)
			}
		}
	})
}

func work(ctx context.Context, s *servertest.Server, queue string, r *recorder) {
	for ctx.Err() == nil {
		leases, _ := s.Client.Consume(ctx, client.ConsumeRequest{Queue: queue, Wait: client.Duration(time.Minute)})
		for _, lease := range leases {
			r.Send(ctx, dispatch.Push{Lease: lease})
			s.Ack(lease)
		}
	}
}

func TestAnAckThatMadeNoCallDoesNotHideAnOutage(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		s.Fill("q", 5)
		hung := s.Due("q")
		time.Sleep(time.Second)
		s.Fill("q", 1)
		s.Ack(s.Take("q"), `"outcome":"obsolete"`)
		for _, lease := range hung {
			s.Nack(lease, `"kind":"unavailable"`)
		}
		s.Equal(servertest.As[client.Provider](s.Get("provider/get/q")).State, client.ProviderDown)
	})
}
