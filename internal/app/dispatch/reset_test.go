package dispatch_test

import (
	"testing"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/testkit/servertest"
	"github.com/reknock/reknock/internal/testkit/storetest/dump"
)

func TestNeitherAResetNorNewSettingsLetALeasePastAToldRate(t *testing.T) {
	const ofProvider, ofTenants = `"rate":"1/m","burst":2`, `"per_tenant":{"rate":"1/m","burst":2}`
	for name, c := range map[string]struct{ limits, path, body string }{
		"a provider's reset":        {ofProvider, "provider/reset/q", `{"reason":"r"}`},
		"the end of adaptive":       {ofProvider, "provider/set", `{"name":"q","adaptive":false}`},
		"a provider's new burst":    {ofProvider, "provider/set", `{"name":"q","burst":3}`},
		"a tenant's own rate":       {ofTenants, "tenant/set", `{"provider":"q","tenant":"told","rate":"60/h"}`},
		"a tenant's reset":          {ofTenants, "tenant/reset", `{"provider":"q","tenant":"told","reason":"r"}`},
		"a reset of all tenants":    {ofTenants, "provider/reset/q", `{"reason":"r"}`},
		"a new cap for each tenant": {ofTenants, "provider/set", `{"name":"q","per_tenant":{"rate":"1/m","burst":2,"max_in_flight":9}}`},
	} {
		t.Run(name, func(t *testing.T) {
			servertest.Run(t, func(s *servertest.Server) {
				s.Set(`{"name":"q"}`)
				s.Post("provider/set", `{"name":"q",`+c.limits+`}`).OK()
				s.FillFor("told", "q", 5)
				start := time.Now()
				s.Equal(len(s.Due("q")), 2)
				time.Sleep(time.Second)
				s.Post(c.path, c.body).OK()
				s.Equal(len(s.Due("q")), 0)
				s.Take("q")
				s.Equal(time.Since(start), time.Minute)
			})
		})
	}
}

func TestAProvidersResetReachesAllOfItsTenants(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		const tenants = limit.Batch + 1
		s.Set(`{"name":"q"}`)
		s.Post("provider/set", `{"name":"q","per_tenant":{"rate":"1/s"}}`).OK()
		s.PublishAll(oneEach(tenants))
		s.Drain("q")
		last := s.FillFor("~last", "q", 2)[1]
		s.Nack(s.Take("q"), `"kind":"throttled","retry_after":"1h"`)
		s.Equal(s.Delivery(last).Why.Cause, "tenant_throttled")
		start := time.Now()
		s.Post("provider/reset/q", `{"reason":"r"}`).OK()
		s.Equal([]any{s.Take("q").DeliveryID, time.Since(start)}, []any{last, time.Second})
	})
}

func TestAProvidersResetReachesATenantThatIsRecovering(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		s.FillFor("revoked", "q", 20)
		s.FillFor("fine", "q", 20)
		for _, lease := range s.Due("q") {
			if lease.Tenant == "revoked" {
				s.Nack(lease, `"kind":"unavailable","class":"http_401"`)
			} else {
				s.Ack(lease)
			}
		}
		s.Ack(s.Take("q"))
		recovering := func() bool {
			tenant, err := s.Client.Tenant(s.Context(), client.TenantRef{Provider: "q", Tenant: "revoked"})
			s.Check(err)
			return tenant.Recovering
		}
		s.Equal(recovering(), true)
		s.Contains(servertest.As[client.Provider](s.Post("provider/reset/q", `{"reason":"r"}`)).Effect, "was forgotten")
		s.Equal(recovering(), false)
	})
}

func TestAProvidersResetMendsATenantsUnreadablePacer(t *testing.T) {
	servertest.Run(t, func(s *servertest.Server) {
		s.Set(`{"name":"q"}`)
		next := s.FillFor("acme", "q", 2)[1]
		s.Nack(s.Take("q"), `"kind":"throttled","retry_after":"1h"`)
		s.Stop()
		dump.Load(s, s.Options.DB, `UPDATE tenants SET pacer = '{';`)
		s.Start()
		s.Post("provider/reset/q", `{"reason":"r"}`).OK()
		s.Equal(s.Take("q").DeliveryID, next)
	})
}
