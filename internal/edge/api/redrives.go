package api

import (
	"context"

	"github.com/reknock/reknock/client"
)

func (a *api) redriveRoutes() {
	post(a, route{
		path:    "queue/dlq/redrive/{queue}",
		scope:   client.ScopeRetry,
		summary: "Redrive dead deliveries",
		detail: "Selects those that match, longest dead first, and gives each a fresh attempt budget; id, key and history " +
			"stay. Without rate, canary or stop_if_failing, the first 1,000 are released before the answer. The rest follow, across restarts.",
		name:    "sms",
		example: `{"id":"incident-7","class":"invalid_phone","limit":100,"canary":3,"rate":"20/s","dry_run":true,"reason":"the numbers are fixed"}`,
	}, a.startRedrive)

	post(a, route{
		path:    "redrive/apply/{id}",
		scope:   client.ScopeRetry,
		summary: "Apply the plan of a dry run",
		detail:  "It releases what the plan selected and nothing else, and skips those that have changed since. Safe to repeat.",
		name:    "incident-7",
		example: `{"reason":"the plan is right"}`,
	}, func(ctx context.Context, c call, in client.Action) (client.Redrive, error) {
		return a.Recovery.ApplyRedrive(ctx, c.Who, c.name, in.Reason)
	})

	post(a, route{
		path:    "redrive/stop/{id}",
		scope:   client.ScopeOperate,
		summary: "Stop a redrive, or drop a plan",
		detail:  "What it has yet to release stays dead. What it has released carries on; to hold that too, pause the queue.",
		name:    "incident-7",
		example: `{"reason":"the fix is not out yet"}`,
	}, func(ctx context.Context, c call, in client.Action) (client.Redrive, error) {
		return a.Recovery.StopRedrive(ctx, c.Who, c.name, in.Reason)
	})
}

func (a *api) startRedrive(ctx context.Context, c call, in client.RedriveRequest) (client.Redrive, error) {
	return a.Recovery.StartRedrive(ctx, c.Who, c.name, in)
}

func (a *api) progressRoutes() {
	get(a, route{
		path:    "redrive/get/{id}",
		scope:   client.ScopeRead,
		summary: "Get the plan and the progress of a redrive",
		detail:  "It is done once all that it released have finished.",
		name:    "incident-7",
	}, func(ctx context.Context, c call, _ none) (client.Redrive, error) {
		return a.Recovery.Redrive(ctx, c.Who, c.name)
	})

	get(a, route{
		path:    "redrive/list",
		scope:   client.ScopeRead,
		summary: "List redrives",
		detail:  "Newest first, each with its progress.",
		example: "limit=20",
	}, func(ctx context.Context, c call, in client.Page) (client.List[client.Redrive], error) {
		return a.Recovery.Redrives(ctx, c.Who, in)
	})
}
