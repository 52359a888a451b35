package dispatch_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/testkit/servertest"
	"github.com/reknock/reknock/internal/testkit/storetest"
)

// served makes so many claims of one size on the queue q, acks them, and returns the leases.
func served(s *servertest.Server, claims, size int) (all []client.Lease) {
	s.Helper()
	for range claims {
		leases, err := s.Client.Consume(s.Context(), client.ConsumeRequest{Queue: "q", Max: size})
		s.Check(err)
		acks := make([]client.Settlement, len(leases))
		for i, lease := range leases {
			acks[i] = client.Ack{Receipt: lease.Receipt}
		}
		if len(acks) > 0 {
			_, err = s.Client.SettleBatch(s.Context(), acks)
			s.Check(err)
		}
		all = append(all, leases...)
		time.Sleep(time.Millisecond) // a place in the round is a time
	}
	return all
}

func byTenant(leases []client.Lease) map[string]int {
	counts := map[string]int{}
	for _, lease := range leases {
		counts[lease.Tenant]++
	}
	return counts
}

func oneEach(tenants int) (events []client.Event) {
	for i := range tenants {
		events = append(events, client.Event{Queues: []string{"q"}, Tenant: fmt.Sprint("t", i), Payload: []byte("1")})
	}
	return events
}

func TestTenantsTakeTurnsByWeightInClaimsOfAnySize(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		s.Post("tenant/set", `{"provider":"q","tenant":"paying","weight":3}`).OK()
		for _, tenant := range []string{"", "free", "paying"} {
			s.FillFor(tenant, "q", 400)
		}
		for _, size := range []int{1, 2, 4, 25, 100} {
			s.Equal(byTenant(served(s, 100/size, size)), map[string]int{"": 20, "free": 20, "paying": 60})
			if size == 2 {
				s.Restart()
			}
		}
		s.Equal(byTenant(served(s, 1, 1000)), map[string]int{"": 300, "free": 300, "paying": 100})
	})
}

func TestNobodyHasASecondTurnBeforeAllHaveHadOne(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		s.FillFor("big", "q", 900)
		s.PublishAll(slices.Concat(oneEach(599), oneEach(599)))
		s.Equal(len(byTenant(served(s, 2, 300))), 600)
		s.Equal(len(byTenant(served(s, 60, 10))), 600)
		s.Equal(byTenant(served(s, 1, 1000)), map[string]int{"big": 898})
	})
}

func TestATenantsOwnWorkGoesByDueTime(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		start := time.Now()
		s.Publish(`{"id":"late","queues":["q"],"tenant":"a","payload":1,"delay":"1h"}`)
		s.Publish(`{"id":"soon","queues":["q"],"tenant":"a","payload":1,"delay":"1m"}`)
		s.Publish(`{"id":"now","queues":["q"],"tenant":"a","payload":1}`)
		for _, want := range []string{"now 0s", "soon 1m0s", "late 1h0m0s"} {
			lease := s.Take("q")
			s.Equal(fmt.Sprint(lease.EventID, " ", time.Since(start)), want)
			s.Ack(lease)
		}
	})
}

func TestPriorityGoesFirstAndStarvesNothing(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		for _, priority := range []int{5, 0} {
			s.PublishAll(slices.Repeat([]client.Event{{Queues: []string{"q"}, Tenant: "a", Priority: priority, Payload: []byte("1")}}, 300))
		}
		s.Publish(`{"queues":["q"],"tenant":"b","priority":1,"payload":1}`)
		s.Equal(served(s, 1, 1)[0].Priority, 1)
		for _, size := range []int{1, 100} {
			low := slices.DeleteFunc(served(s, 100/size, size), func(l client.Lease) bool { return l.Priority != 5 })
			s.Equal(len(low), 10)
		}
	})
}

func TestTurnsKeepToLinesAndDeadlines(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		s.FillFor("big", "q", 50)
		s.Publish(`{"id":"first","queues":["q"],"tenant":"a","priority":5,"order_key":"k","payload":1}`)
		s.Publish(`{"id":"second","queues":["q"],"tenant":"b","priority":1,"order_key":"k","payload":1}`)
		s.Publish(fmt.Sprintf(`{"id":"stale","queues":["q"],"tenant":"c","payload":1,"deadline":"%s"}`, client.Time(time.Now().Add(time.Second))))
		s.Publish(`{"id":"fresh","queues":["q"],"tenant":"c","payload":1}`)
		time.Sleep(time.Second)
		var order []string
		for _, lease := range served(s, 12, 1) {
			if lease.Tenant != "big" {
				order = append(order, lease.EventID)
			}
		}
		s.Equal(order, []string{"fresh", "first", "second"})
	})
}

func TestRedrivenWorkTakesTurnsBehindTheRest(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		s.FillFor("a", "q", 50)
		s.FillFor("b", "q", 5)
		s.Kill("q", "bug")
		s.Equal(s.Redrive("q", `"tenant":"a","limit":100`).Selected, 50)
		s.Equal(s.Redrive("q", `"tenant":"b","limit":100`).Selected, 5)
		time.Sleep(time.Minute)
		s.FillFor("c", "q", 100)
		s.Equal(byTenant(served(s, 10, 10)), map[string]int{"a": 5, "b": 5, "c": 90})
	})
}

func TestAPausedTenantWaitsAloneAndIsWokenByItsResume(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		held := s.FillFor("a/1 é", "q", 3)
		s.Equal(s.Steer("pause", "q", "a/1 é").Held, 3)
		s.FillFor("a/1 é", "q", 1)
		s.FillFor("b", "q", 2)
		s.Equal(byTenant(served(s, 3, 10)), map[string]int{"b": 2})
		s.Equal(s.Delivery(held[0]).Why.Cause, "tenant_paused")

		s.Restart()
		time.Sleep(48 * time.Hour)
		resumedAt := time.Now().Add(time.Second)
		defer s.After(time.Second, func() { s.Steer("resume", "q", "a/1 é") })()
		s.Equal([]any{s.Take("q").DeliveryID, time.Since(resumedAt)}, []any{held[0], time.Duration(0)})
		s.Equal(len(s.Audit(client.AuditFilter{Tenant: "a/1 é"})), 2)
	})
}

func TestATenantsCapHoldsOverAllQueuesOfItsProvider(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Post("provider/set", `{"name":"p","per_tenant":{"max_in_flight":2}}`).OK()
		s.Post("tenant/set", `{"provider":"p","tenant":"large","max_in_flight":5}`).OK()
		for _, queue := range []string{"q", "r"} {
			s.Set(`{"name":"` + queue + `","provider":"p"}`)
			s.FillFor("large", queue, 3)
			s.FillFor("small", queue, 3)
		}
		first := s.Due("q")
		s.Equal(byTenant(first), map[string]int{"large": 3, "small": 2})
		s.Equal(byTenant(s.Due("r")), map[string]int{"large": 2})

		ackedAt := time.Now().Add(time.Millisecond)
		acked := s.After(time.Millisecond, func() {
			s.Ack(first[slices.IndexFunc(first, func(l client.Lease) bool { return l.Tenant == "small" })])
		})
		s.Equal([]any{s.Take("r").Tenant, time.Since(ackedAt)}, []any{"small", time.Duration(0)})
		acked()

		s.Post("provider/set", `{"name":"p","unset":["per_tenant"]}`).OK()
		s.Equal(byTenant(s.Due("r")), map[string]int{"small": 2})
	})
}

func TestTenantsWhoseHeldWorkHasGoneKeepNobodyWaiting(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		s.Post("provider/set", `{"name":"q","per_tenant":{"rate":"1/m"}}`).OK()
		soon, later := oneEach(20), oneEach(20)
		for i := range soon {
			soon[i].Deadline, later[i].Delay = client.Time(time.Now().Add(time.Second)), client.Duration(time.Hour)
		}
		s.PublishAll(slices.Concat(oneEach(20), soon, later))
		s.Equal(len(served(s, 2, 100)), 20)
		time.Sleep(2 * time.Minute)
		s.FillFor("next", "q", 1)
		s.Equal(byTenant(served(s, 2, 1)), map[string]int{"next": 1})
		time.Sleep(time.Hour)
		s.Equal(len(served(s, 1, 100)), 20)
	})
}

func TestTenantsThatAreEachToldToWaitLongDoNotPauseTheirProvider(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		s.PublishAll(slices.Concat(oneEach(8), oneEach(8), oneEach(8)))
		start := time.Now()
		s.FillFor("unharmed", "q", 20)
		for left := 20; left > 0; time.Sleep(10 * time.Millisecond) {
			if lease := s.Take("q"); lease.Tenant == "unharmed" {
				s.Ack(lease)
				left--
			} else {
				s.Nack(lease, `"kind":"throttled","retry_after":"10m"`)
			}
		}
		if took := time.Since(start); took > 4*time.Second {
			s.Errorf("it took %s", took)
		}
	})
}

func TestWhyNamesATenantsLimitOrOutage(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		s.Post("tenant/set", `{"provider":"q","tenant":"told","rate":"1/m"}`).OK()
		s.FillFor("revoked", "q", 20)
		s.FillFor("fine", "q", 20)
		told := s.FillFor("told", "q", 2)[1]
		for _, lease := range s.Due("q") {
			if lease.Tenant == "revoked" {
				s.Nack(lease, `"kind":"unavailable","class":"http_401"`)
			} else {
				s.Ack(lease)
			}
		}
		why := s.Delivery(s.FillFor("revoked", "q", 1)[0]).Why
		s.Equal([]string{why.Cause, s.Delivery(told).Why.Cause}, []string{"tenant_down", "tenant_limit"})
		s.Contains(why.Text, "tenant revoked is down (http_401)")

		s.Equal(s.Steer("reset", "q", "revoked").State, client.ProviderHealthy)
		s.Equal(s.Take("q").Tenant, "revoked")
	})
}

func TestTheListHasTenantsWithSettingsTroubleOrWaitingWork(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		s.PublishAll(oneEach(250))
		s.Drain("q")
		s.Post("tenant/set", `{"provider":"q","tenant":"set","weight":2}`).OK()
		s.Steer("pause", "q", "paused")
		s.Publish(`{"queues":["q"],"tenant":"waiting","payload":1,"delay":"1d"}`)
		names := func(filter client.TenantFilter) (names []string) {
			for _, tenant := range servertest.All(s, s.Client.Tenants(s.Context(), filter)) {
				names = append(names, tenant.Tenant)
			}
			return names
		}
		s.Equal(names(client.TenantFilter{}), []string{"paused", "set", "waiting"})
		s.Equal(names(client.TenantFilter{InTrouble: true}), []string{"paused"})
		s.PublishAll(oneEach(250))
		s.Equal(len(names(client.TenantFilter{Provider: "q"})), 253)
	})
}

func TestBadTenantsAndPrioritiesAreRefused(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		for fields, word := range map[string]string{
			`"priority":6`: "priority", `"priority":-1`: "priority", `"tenant":"a\u0000"`: "tenant", `"tenant":"` + strings.Repeat("x", 2000) + `"`: "tenant",
		} {
			s.Post("event/publish", `{"queues":["q"],"payload":1,`+fields+`}`).Refused(client.CodeInvalid, word)
		}
		s.Publish(`{"id":"e","queues":["q"],"payload":1,"tenant":"a"}`)
		s.Post("event/publish", `{"id":"e","queues":["q"],"payload":1,"tenant":"b"}`).Refused(client.CodeEventConflict, "tenant")
		s.Post("tenant/pause", `{"provider":"misspelt","tenant":"a","reason":"r"}`).Refused(client.CodeNotFound, "misspelt")
		s.Post("tenant/set", `{"provider":"q","tenant":"a","burst":3}`).Refused(client.CodeInvalid, "burst")
	})
}

func TestNoTenantsWorkIsLeftBehindWhileNodesPublishAndClaim(t *testing.T) {
	storetest.EachShared(t, func(t *testing.T, db string) {
		nodes := []*servertest.Server{servertest.Node(t, db), servertest.Node(t, db)}
		nodes[0].Set(`{"name":"q"}`)
		const rounds, tenants = 60, 5
		var racers sync.WaitGroup
		for _, s := range nodes {
			racers.Go(func() {
				for range rounds {
					s.PublishAll(oneEach(tenants))
				}
			})
			racers.Go(func() { served(s, rounds, 2*tenants) })
		}
		racers.Wait()
		nodes[1].Drain("q")
		nodes[0].Equal(nodes[0].Counts("q"), client.Counts{Delivered: 2 * rounds * tenants})
	})
}

func TestNodesShareOneRoundOfTurns(t *testing.T) {
	storetest.EachShared(t, func(t *testing.T, db string) {
		a, b := servertest.Node(t, db), servertest.Node(t, db)
		a.Set(`{"name":"q"}`)
		a.FillFor("big", "q", 100)
		a.PublishAll(slices.Concat(oneEach(19), oneEach(19)))
		var leases []client.Lease
		for range 10 {
			leases = slices.Concat(leases, served(a, 1, 1), served(b, 1, 1))
		}
		a.Equal(len(byTenant(leases)), 20)
	})
}
