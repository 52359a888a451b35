package connector_test

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/dispatch"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/edge/connector"
	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/testkit/servertest"
	"github.com/reknock/reknock/internal/testkit/storetest"
)

type sender func(ctx context.Context, lease client.Lease) connector.Result

func (s sender) Send(ctx context.Context, push dispatch.Push) connector.Result {
	return s(ctx, push.Lease)
}

// pushing sets queues that share one provider, and has send make their calls.
func pushing(s *servertest.Server, send sender, queues ...string) {
	s.Helper()
	s.Options.Sender = send
	s.Restart()
	for _, name := range queues {
		s.Set(fmt.Sprintf(`{"name":%q,"provider":"p","push":{"webhook":{"url":"http://127.0.0.1/","timeout":"10m"}}}`, name))
	}
	synctest.Wait() // the runner hears of a queue just after the answer, and shares slots among those that it knows
}

// taking answers after d, or fails when it is cut off.
func taking(ctx context.Context, d time.Duration) connector.Result {
	select {
	case <-time.After(d):
		return connector.Result{}
	case <-ctx.Done():
		return connector.Result{Failure: &delivery.Failure{Kind: delivery.Unavailable, MaybeSent: true}}
	}
}

func countsAfter(s *servertest.Server, d time.Duration, queue string) client.Counts {
	s.Helper()
	time.Sleep(d)
	synctest.Wait()
	return s.Counts(queue)
}

func TestAProviderHasOnlySoManyPushesInFlight(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		pushing(s, func(ctx context.Context, _ client.Lease) connector.Result { return taking(ctx, time.Second) }, "q")
		s.Fill("q", 2*limit.Pushes+1)
		s.Equal(countsAfter(s, 0, "q"), client.Counts{Leased: limit.Pushes, Pending: limit.Pushes + 1})
		s.Equal(countsAfter(s, 2*time.Second, "q"), client.Counts{Delivered: 2 * limit.Pushes, Leased: 1})
	})
}

func TestPushesFollowTheirProvidersCapAndNotItsWorkers(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		pushing(s, func(ctx context.Context, _ client.Lease) connector.Result { return taking(ctx, time.Minute) }, "q")
		s.Set(`{"name":"pulled","provider":"p"}`)
		s.Fill("pulled", limit.Pushes)
		s.Due("pulled")
		s.Fill("q", 1)
		s.Equal(countsAfter(s, 0, "q").Leased, 1)

		s.Post("provider/set", `{"name":"p","max_in_flight":1}`).OK()
		s.Fill("q", 400)
		s.Set(`{"name":"pulled","unset":["provider"]}`)
		s.Equal(countsAfter(s, 66*time.Second, "q"), client.Counts{Delivered: 1, Leased: 1, Pending: 399})
		s.Post("provider/set", `{"name":"p","max_in_flight":300}`).OK()
		s.Equal(countsAfter(s, 0, "q").Leased, 300)
	})
}

func TestASlowEndpointHoldsUpNoOtherQueue(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		pushing(s, func(ctx context.Context, lease client.Lease) connector.Result {
			if lease.Queue == "slow" {
				return taking(ctx, time.Minute)
			}
			return taking(ctx, time.Second)
		}, "slow", "sibling")
		s.Set(`{"name":"stranger","push":{"webhook":{"url":"http://127.0.0.1/"}}}`)
		s.Fill("slow", 500)
		for _, queue := range []string{"sibling", "stranger"} {
			s.Fill(queue, 24)
			s.Equal(countsAfter(s, 2*time.Second, queue), client.Counts{Delivered: 24})
		}
	})
}

func TestManyHangingEndpointsStayWithinTheServersBound(t *testing.T) {
	servertest.RunOn(t, storetest.SQLite.New(t), func(s *servertest.Server) {
		const queues = 600
		var inFlight atomic.Int64
		pushing(s, func(ctx context.Context, _ client.Lease) connector.Result {
			inFlight.Add(1)
			defer inFlight.Add(-1)
			return taking(ctx, time.Minute)
		})
		for i := range queues {
			s.Set(fmt.Sprintf(`{"name":"q%d","push":{"webhook":{"url":"http://127.0.0.1/","timeout":"10m"}}}`, i))
			s.Fill(fmt.Sprint("q", i), max(60-i, 3))
			if synctest.Wait(); i == 400 {
				s.Equal(s.Counts("q400").Leased > 0, true) // though those before it could fill every slot
			}
		}
		s.Equal(inFlight.Load(), int64(limit.AllPushes))
		s.Equal(countsAfter(s, 5*time.Minute, fmt.Sprint("q", queues-1)), client.Counts{Delivered: 3})
	})
}

func TestAFailedPushIsRetriedWhenItIsDue(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		pushing(s, func(_ context.Context, lease client.Lease) connector.Result {
			if lease.Attempt > 1 {
				return connector.Result{}
			}
			return connector.Result{Failure: &delivery.Failure{Kind: delivery.Throttled, Error: "429", Reply: "slow\ndown", RetryAfter: time.Minute}}
		}, "q")
		id := s.Fill("q", 1)[0]
		s.Equal(countsAfter(s, 30*time.Second, "q"), client.Counts{Retrying: 1})
		s.Restart()
		s.Equal(countsAfter(s, 30*time.Second, "q"), client.Counts{Delivered: 1})
		d := s.Delivery(id)
		s.Equal([]string{d.Error, d.History[0].Error}, []string{"429", "429: slow down"})
	})
}

func TestATargetThatIsGonePausesItsQueue(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		pushing(s, func(_ context.Context, lease client.Lease) connector.Result {
			if lease.EventID != "first" {
				return connector.Result{}
			}
			return connector.Result{Gone: true, Failure: &delivery.Failure{Kind: delivery.Permanent}}
		}, "q")
		s.Publish(`{"id":"first","queues":["q"],"payload":1}`)
		synctest.Wait()
		s.Fill("q", 3)
		s.Equal(countsAfter(s, time.Hour, "q"), client.Counts{Dead: 1, Pending: 3})
		s.Equal(s.Audit(client.AuditFilter{Action: "pause"})[0].Actor, "reknock")
		s.Post("queue/resume/q", `{"reason":"r"}`).OK()
		s.Equal(countsAfter(s, 0, "q"), client.Counts{Dead: 1, Delivered: 3})
	})
}

func TestAQueueCanChangeBetweenPullAndPush(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		s.Fill("q", 2)
		pushing(s, func(context.Context, client.Lease) connector.Result { return connector.Result{} }, "q")
		s.Equal(countsAfter(s, 0, "q"), client.Counts{Delivered: 2})
		s.Set(`{"name":"q","unset":["push"]}`)
		s.Fill("q", 1)
		s.Equal(countsAfter(s, time.Hour, "q"), client.Counts{Delivered: 2, Pending: 1})
	})
}

func TestAPushThatOutlastsTheShutdownIsRecordedAsMaybeSent(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		pushing(s, func(ctx context.Context, _ client.Lease) connector.Result { return taking(ctx, 5*time.Minute) }, "q")
		id := s.Fill("q", 1)[0]
		synctest.Wait()
		start := time.Now()
		s.Restart()
		d := s.Delivery(id)
		s.Equal([]any{d.State, d.MaybeSent, time.Since(start)}, []any{client.StateRetrying, true, 25 * time.Second})
	})
}

func TestPushesInFlightAreBoundedInBytesAndLeaveRoomForSmallOnes(t *testing.T) {
	servertest.RunOn(t, storetest.SQLite.New(t), func(s *servertest.Server) {
		const events, queues = 12, 10
		pushing(s, func(ctx context.Context, _ client.Lease) connector.Result { return taking(ctx, time.Minute) }, "small")
		for i := range queues {
			s.Set(fmt.Sprintf(`{"name":"q%d","topics":["t"],"push":{"webhook":{"url":"http://127.0.0.1/","timeout":"10m"}}}`, i))
		}
		for range events {
			s.Publish(fmt.Sprintf(`{"topic":"t","payload":%q}`, strings.Repeat("x", limit.Payload-2)))
		}
		total := func(after time.Duration) (leased, delivered int) {
			time.Sleep(after)
			for i := range queues {
				counts := countsAfter(s, 0, fmt.Sprint("q", i))
				leased, delivered = leased+counts.Leased, delivered+counts.Delivered
			}
			return leased, delivered
		}
		if leased, _ := total(time.Second); leased*limit.Payload > limit.PushBytes || leased*limit.Payload < limit.PushBytes/2 {
			s.Errorf("%d are in flight", leased)
		}
		s.Fill("small", 10)
		s.Equal(countsAfter(s, 0, "small").Leased, 10)
		_, delivered := total(4 * time.Minute)
		s.Equal(delivered, events*queues)
	})
}
