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
	"github.com/reknock/reknock/internal/edge/connector"
	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/testkit/servertest"
)

// hanging has the calls of all but wantPrompt's tenants time out after so long, until mended is set.
func hanging(timeout time.Duration, mended *atomic.Bool) sender {
	return func(ctx context.Context, lease client.Lease) connector.Result {
		if strings.HasPrefix(lease.Tenant, "t") || mended.Load() {
			return taking(ctx, 50*time.Millisecond)
		}
		taking(ctx, timeout)
		return failing(delivery.Unavailable)
	}
}

// fillHung gives so many tenants a backlog, one after another.
func fillHung(s *servertest.Server, tenants, each int) {
	for i := range tenants {
		s.FillFor(fmt.Sprint("hung", i), "q", each)
		synctest.Wait()
	}
}

func TestThirtyTenantsWhoseCallsHangLeaveSlotsToTheOthers(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		pushing(s, hanging(time.Hour, new(atomic.Bool)), "q")
		fillHung(s, 30, 70)
		wantPrompt(s, "q", 20)
	})
}

func TestTenantsShareWhatTheirQueueMayHave(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		pushing(s, hanging(time.Hour, new(atomic.Bool)), "q", "idle")
		fillHung(s, 20, 40)
		wantPrompt(s, "q", 5)
	})
}

func TestSlotsThatAreTakenElsewhereAreNotSharedAgain(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		pushing(s, hanging(time.Hour, new(atomic.Bool)), "q")
		s.Post("provider/set", `{"name":"p","max_in_flight":64}`).OK()
		s.Set(`{"name":"pulled","provider":"p"}`)
		s.Fill("pulled", 32)
		s.Equal(len(s.Due("pulled")), 32)
		fillHung(s, 1, 100)
		wantPrompt(s, "q", 5)
	})
}

func TestOneSlowFailureDoesNotPutATenantBehindThoseThatHang(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		var failed atomic.Bool
		usual := hanging(15*time.Second, new(atomic.Bool))
		pushing(s, func(ctx context.Context, lease client.Lease) connector.Result {
			if lease.Tenant == "t0" && !failed.Swap(true) {
				return hanging(1500*time.Millisecond, new(atomic.Bool))(ctx, client.Lease{})
			}
			return usual(ctx, lease)
		}, "q")
		s.Post("provider/set", `{"name":"p","adaptive":false}`).OK()
		fillHung(s, 20, 50)
		time.Sleep(time.Minute)
		s.FillFor("t0", "q", 1)
		time.Sleep(2 * time.Second)
		wantPrompt(s, "q", 1)
	})
}

func TestTenantsThatWereBusyBeforeTheyHangLeaveSlotsToTheOthers(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		var answering atomic.Bool
		answering.Store(true)
		pushing(s, hanging(time.Hour, &answering), "q")
		fillHung(s, 10, 100)
		s.Equal(countsAfter(s, 5*time.Second, "q"), client.Counts{Delivered: 1000})
		answering.Store(false)
		fillHung(s, 10, 100)
		wantPrompt(s, "q", 20)
	})
}

func TestBusyTenantsThatAllBeginToHangLeaveSlotsToTheOthers(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		var answering atomic.Bool
		answering.Store(true)
		pushing(s, hanging(time.Hour, &answering), "q")
		fillHung(s, 20, 50)
		time.Sleep(200 * time.Millisecond)
		answering.Store(false)
		wantPrompt(s, "q", 20)
	})
}

func TestWorkWithoutATenantThatHangsLeavesSlotsToTenants(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		pushing(s, hanging(time.Hour, new(atomic.Bool)), "q")
		wantPrompt(s, "q", 1)
		s.Fill("q", 200)
		wantPrompt(s, "q", 5)
	})
}

func TestMoreTenantsHangThanThereAreSlots(t *testing.T) {
	for _, provider := range []string{`{"name":"p"}`, `{"name":"p","adaptive":false}`} {
		t.Run(provider, func(t *testing.T) {
			servertest.Run(t, func(s *servertest.Server) {
				const tenants, each, timeout = 100, 8, 15 * time.Second
				var mended atomic.Bool
				pushing(s, hanging(timeout, &mended), "q")
				s.Post("provider/set", provider).OK()
				fillHung(s, tenants, each)
				for i := range 45 { // by then each has been found out
					s.FillFor(fmt.Sprint("t", i%7), "q", 1)
					time.Sleep(time.Second)
				}
				wantPrompt(s, "q", 60)
				mended.Store(true)
				s.Equal(countsAfter(s, 2*time.Minute, "q"), client.Counts{Delivered: tenants*each + 45 + 60})
			})
		})
	}
}

func TestAClaimReadsPastHundredsOfTenantsThatHaveTheirShare(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		pushing(s, hanging(time.Hour, new(atomic.Bool)), "q")
		s.Post("provider/set", `{"name":"p","max_in_flight":400}`).OK()
		s.FillFor("hung", "q", 200)
		fillHung(s, 180, 2)
		wantPrompt(s, "q", 5)
	})
}

func TestATenantWhoseCallsAreAnsweredGetsMostOfTheSlots(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		pushing(s, func(ctx context.Context, _ client.Lease) connector.Result { return taking(ctx, 10*time.Second) }, "q")
		s.FillFor("slow", "q", 300)
		s.Equal(countsAfter(s, time.Second, "q").Leased, 32)
		for range 3 {
			s.Equal(countsAfter(s, 10*time.Second, "q").Leased, 55)
		}
	})
}
