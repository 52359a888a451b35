package connector_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/dispatch"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/edge/connector"
	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/testkit/servertest"
	"github.com/reknock/reknock/internal/testkit/storetest"
)

func failing(kind delivery.Kind) connector.Result {
	return connector.Result{Failure: &delivery.Failure{Kind: kind, Class: "refused"}}
}

// wantPrompt gives healthy tenants one delivery each half second, and wants it through before the next.
func wantPrompt(s *servertest.Server, queue string, rounds int) {
	s.Helper()
	for i := range rounds {
		id := s.FillFor(fmt.Sprint("t", i%7), queue, 1)[0]
		time.Sleep(500 * time.Millisecond)
		if d := s.Delivery(id); d.State != client.StateDelivered {
			s.Fatalf("delivery %d is %s: %+v", i, d.State, d.Why)
		}
	}
}

func providerState(s *servertest.Server) string {
	return servertest.As[client.Provider](s.Get("provider/get/p")).State
}

func TestATenantInTroubleIsHeldAloneAndComesBack(t *testing.T) {
	for state, kind := range map[string]delivery.Kind{client.ProviderDown: delivery.Unavailable, client.ProviderThrottled: delivery.Throttled} {
		t.Run(state, func(t *testing.T) {
			servertest.Run(t, func(s *servertest.Server) {
				var mended atomic.Bool
				var refused atomic.Int64
				pushing(s, func(ctx context.Context, lease client.Lease) connector.Result {
					if result := taking(ctx, 20*time.Millisecond); lease.Tenant != "bad" || mended.Load() {
						return result
					}
					refused.Add(1)
					return failing(kind)
				}, "q")
				s.FillFor("bad", "q", 300)
				time.Sleep(time.Second)
				wantPrompt(s, "q", 40)
				s.Equal([]any{providerState(s), s.Tenant("p", "bad").State, refused.Load() < 100}, []any{client.ProviderHealthy, state, true})

				mended.Store(true)
				s.Equal(countsAfter(s, 2*time.Minute, "q"), client.Counts{Delivered: 340})
				time.Sleep(2 * time.Hour)
				s.Equal(len(servertest.All(s, s.Client.Tenants(s.Context(), client.TenantFilter{}))), 0)
			})
		})
	}
}

func TestAnOutageForAllIsOneOutage(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		var calls atomic.Int64
		back := time.Now().Add(20 * time.Second)
		pushing(s, func(ctx context.Context, _ client.Lease) connector.Result {
			calls.Add(1)
			if result := taking(ctx, 20*time.Millisecond); time.Now().After(back) {
				return result
			}
			return failing(delivery.Unavailable)
		}, "q")
		var events []client.Event
		for i := range 400 {
			events = append(events, client.Event{Queues: []string{"q"}, Tenant: fmt.Sprint("t", i%100), Payload: []byte("1")})
		}
		s.PublishAll(events)
		time.Sleep(15 * time.Second)
		s.Equal([]any{providerState(s), calls.Load() < 100}, []any{client.ProviderDown, true})
		s.Equal(len(servertest.All(s, s.Client.Tenants(s.Context(), client.TenantFilter{InTrouble: true}))), 0)
		s.Equal(countsAfter(s, 15*time.Second, "q"), client.Counts{Delivered: 400})
	})
}

func TestEachTenantGoesAtItsOwnRateToldOrLearned(t *testing.T) {
	for name, c := range map[string]struct {
		provider  string
		within    time.Duration
		mostCalls int
	}{
		"told":    {`{"name":"p","per_tenant":{"rate":"10/s"}}`, 11 * time.Second, 100},
		"learned": {`{"name":"p"}`, 16 * time.Second, 115 + limit.Pushes},
	} {
		t.Run(name, func(t *testing.T) {
			servertest.Run(t, func(s *servertest.Server) {
				buckets := map[string]*servertest.Bucket{"a": {Rate: 10, Burst: 3}, "b": {Rate: 10, Burst: 3}, "c": {Rate: 10, Burst: 3}}
				pushing(s, func(ctx context.Context, lease client.Lease) connector.Result {
					return buckets[lease.Tenant].Send(ctx, dispatch.Push{})
				}, "q")
				s.Post("provider/set", c.provider).OK()
				for _, tenant := range []string{"a", "b", "c"} {
					s.FillFor(tenant, "q", 100)
				}
				s.Equal(countsAfter(s, c.within, "q"), client.Counts{Delivered: 300})
				for tenant, bucket := range buckets {
					if calls := len(bucket.Calls()); calls > c.mostCalls {
						s.Errorf("%s had %d calls", tenant, calls)
					}
				}
			})
		})
	}
}

func TestAnEndpointThatIsDownTakesOnlyItsOwnQueueDown(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		pushing(s, func(ctx context.Context, lease client.Lease) connector.Result {
			if lease.Queue == "good" {
				return connector.Result{}
			}
			taking(ctx, 3*time.Second)
			return failing(delivery.Unavailable)
		}, "hung", "good")
		s.Fill("hung", 200)
		wantPrompt(s, "good", 40)
		s.Equal([]string{providerState(s), s.Delivery(s.Fill("hung", 1)[0]).Why.Cause}, []string{client.ProviderHealthy, "queue_down"})
	})
}

func TestANodeKeepsRoomForAHealthyProviderWhile120Hang(t *testing.T) {
	servertest.RunOn(t, storetest.SQLite.New(t), func(s *servertest.Server) {
		pushing(s, func(ctx context.Context, lease client.Lease) connector.Result {
			if lease.Queue == "good" {
				return taking(ctx, 100*time.Millisecond)
			}
			return taking(ctx, time.Hour)
		}, "good")
		for i := range 120 {
			s.Set(fmt.Sprintf(`{"name":"q%d","push":{"webhook":{"url":"http://127.0.0.1/","timeout":"10m"}}}`, i))
			s.Fill(fmt.Sprint("q", i), 70)
		}
		s.Fill("good", 500)
		s.Equal(countsAfter(s, 2*time.Second, "good"), client.Counts{Delivered: 500})
	})
}

func TestCallsThatTimeOutTogetherAreNoOutageIfLaterOnesHavePassed(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		pushing(s, hanging(3*time.Second+100*time.Millisecond, new(atomic.Bool)), "q")
		fillHung(s, 10, 20)
		wantPrompt(s, "q", 30)
		s.Lacks(s.Logged(), "provider is down")
	})
}

func TestProbesReachATenantBehindManyThatFail(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		pushing(s, hanging(100*time.Millisecond, new(atomic.Bool)), "q")
		s.Post("provider/set", `{"name":"p","per_tenant":{"rate":"10/s"}}`).OK()
		s.FillFor("the last", "q", 1)
		time.Sleep(time.Second)
		s.Post("queue/pause/q", `{"reason":"r"}`).OK()
		fillHung(s, 200, 1)
		s.Post("queue/resume/q", `{"reason":"r"}`).OK()
		time.Sleep(500 * time.Millisecond)
		s.Equal(providerState(s), client.ProviderDown)
		id := s.FillFor("the last", "q", 1)[0]
		s.Equal([]any{countsAfter(s, 4*time.Second, "q").Delivered, s.Delivery(id).State}, []any{2, client.StateDelivered})
	})
}
