package api

import (
	"context"

	"github.com/reknock/reknock/client"
)

func (a *api) providerRoutes() {
	post(a, route{
		path:    "provider/set",
		scope:   client.ScopeAdmin,
		summary: "Change the settings of a provider",
		detail:  keepsTheRest + " A provider needs none: it exists once a queue names it, and its limit is learned. What has been learned stays.",
		example: `{"name":"sms","rate":"100/s","max_in_flight":50}`,
	}, func(ctx context.Context, c call, in providerSettings) (client.Provider, error) {
		return a.Catalog.SetProvider(ctx, c.Who, in.ProviderSettings, in.Change)
	})

	get(a, route{
		path:    "provider/list",
		scope:   client.ScopeRead,
		summary: "List providers",
		detail:  "By name, each with its settings, its state and how much it holds back.",
		example: "limit=20",
	}, func(ctx context.Context, c call, in client.Page) (client.List[client.Provider], error) {
		return a.Catalog.Providers(ctx, c.Who, "", in)
	})

	get(a, route{
		path:    "provider/get/{provider}",
		scope:   client.ScopeRead,
		summary: "Get a provider",
		detail:  "Its settings, its state and how much it holds back.",
		name:    "sms",
	}, func(ctx context.Context, c call, _ none) (client.Provider, error) {
		return a.Catalog.Provider(ctx, c.Who, c.name)
	})
}

func (a *api) providerActionRoutes() {
	post(a, route{
		path:    "provider/probe/{provider}",
		scope:   client.ScopeOperate,
		summary: "Try a provider now",
		detail:  "Ends the wait for the next probe, or the pause after a throttle. The probe is a delivery that is due.",
		name:    "sms",
		example: `{"reason":"their status page is green"}`,
	}, func(ctx context.Context, c call, in client.Action) (client.Provider, error) {
		return a.Catalog.Probe(ctx, c.Who, c.name, in.Reason)
	})

	post(a, route{
		path:    "provider/reset/{provider}",
		scope:   client.ScopeOperate,
		summary: "Forget what was learned of a provider",
		detail:  "It is healthy at once, with its queues and its tenants, and all of its waiting work may go, within the limits that it is set to.",
		name:    "sms",
		example: `{"reason":"we have a larger plan now"}`,
	}, func(ctx context.Context, c call, in client.Action) (client.Provider, error) {
		return a.Catalog.Reset(ctx, c.Who, c.name, in.Reason)
	})
}
