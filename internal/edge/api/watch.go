package api

import (
	"context"

	"github.com/reknock/reknock/client"
)

func (a *api) watchRoutes() {
	get(a, route{
		path:    "alert/list",
		scope:   client.ScopeRead,
		summary: "List the alerts that are firing",
		detail:  "By queue and rule, and a few seconds out of date at most. A queue's alerts setting has the thresholds.",
		example: "limit=20",
	}, func(ctx context.Context, c call, in client.Page) (client.List[client.Alert], error) {
		return a.Alerts.List(ctx, c.Who, "", in)
	})

	get(a, route{
		path:    "source/list",
		scope:   client.ScopeRead,
		summary: "List the sources",
		detail:  "Those that the config file of this node declares, by name, and as it last saw them.",
		example: "limit=20",
	}, func(_ context.Context, c call, in client.Page) (client.List[client.Source], error) {
		return a.Intake.List(c.Who, in)
	})

	get(a, route{
		path:    "connector/list",
		scope:   client.ScopeRead,
		summary: "List the connectors",
		detail:  "Those that the config file of this node declares, by name, and as it last saw them. It shows none of their settings.",
		example: "limit=20",
	}, func(_ context.Context, c call, in client.Page) (client.List[client.Connector], error) {
		return a.Targets.List(c.Who, in)
	})

	get(a, route{
		path:    "chart/get",
		scope:   client.ScopeRead,
		summary: "Get counts over time",
		detail:  "What happened in each minute, or in each longer step, of the last seven days. The counts are a few seconds behind.",
		example: "queue=sms&span=6h&step=5m",
	}, func(ctx context.Context, c call, in client.ChartQuery) (client.Chart, error) {
		return a.Charts.Get(ctx, c.Who, in)
	})
}
