package api

import (
	"context"

	"github.com/reknock/reknock/client"
)

type (
	tenantSettings struct {
		client.TenantSettings
		client.Change
	}
	tenantQuery struct {
		client.TenantFilter
		client.Page
	}
)

func (a *api) tenantRoutes() {
	post(a, route{
		path:    "tenant/set",
		scope:   client.ScopeAdmin,
		summary: "Change the settings of a tenant",
		detail:  keepsTheRest + " A tenant needs none: it takes its turns, and its limit is learned.",
		example: `{"provider":"sms","tenant":"acme","weight":3,"rate":"20/s"}`,
	}, func(ctx context.Context, c call, in tenantSettings) (client.Tenant, error) {
		return a.Catalog.SetTenant(ctx, c.Who, in.TenantSettings, in.Change)
	})

	get(a, route{
		path:    "tenant/list",
		scope:   client.ScopeRead,
		summary: "List tenants",
		detail:  "Those with settings, trouble or waiting work, by name. A page may be short and still have a next.",
		example: "provider=sms",
	}, func(ctx context.Context, c call, in tenantQuery) (client.List[client.Tenant], error) {
		return a.Catalog.Tenants(ctx, c.Who, in.TenantFilter, in.Page)
	})

	get(a, route{
		path:    "tenant/get",
		scope:   client.ScopeRead,
		summary: "Get a tenant",
		detail:  "Its settings, its state and its counts at one provider. Any tenant can be asked for.",
		example: "provider=sms&tenant=acme",
	}, func(ctx context.Context, c call, in client.TenantRef) (client.Tenant, error) {
		return a.Catalog.Tenant(ctx, c.Who, in)
	})
}

func (a *api) tenantActionRoutes() {
	steer := func(verb, summary, detail, reason string) {
		post(a, route{
			path: "tenant/" + verb, scope: client.ScopeOperate, summary: summary, detail: detail,
			example: `{"provider":"sms","tenant":"acme","reason":"` + reason + `"}`,
		}, func(ctx context.Context, c call, in client.TenantAction) (client.Tenant, error) {
			return a.Catalog.SteerTenant(ctx, c.Who, verb, in)
		})
	}
	steer("pause", "Pause a tenant", "None of its work starts in the provider's queues. Running attempts go on, and new events are accepted.", "their import has run wild")
	steer("resume", "Resume a tenant", "Its waiting work takes its turns again.", "the import is fixed")
	steer("probe", "Try a tenant now", "Ends the wait for its next probe, or its pause after a throttle. The probe is a delivery that is due.", "they have made a new key")
	steer("reset", "Forget what was learned of a tenant", "It is healthy at once, and all of its waiting work may go, within the limits that it is set to.", "they have a larger plan now")
}
