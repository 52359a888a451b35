package api

import (
	"context"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/limit"
)

func (a *api) dlqRoutes() {
	get(a, route{
		path:    "queue/dlq/list/{queue}",
		scope:   client.ScopeRead,
		summary: "List the dead deliveries of a queue",
		detail:  "The latest to die comes first. The filters are those of a redrive, so this shows what one would match.",
		name:    "sms",
		example: "class=invalid_phone",
	}, a.listDead)

	get(a, route{
		path:    "queue/dlq/groups/{queue}",
		scope:   client.ScopeRead,
		summary: "Sum up the dead deliveries of a queue by class",
		detail:  "Each group has its count, its age and its commonest errors. The largest group of a page comes first.",
		name:    "sms",
		example: "maybe_sent=false",
	}, func(ctx context.Context, c call, in dlqQuery) (client.List[client.Group], error) {
		return a.Recovery.Groups(ctx, c.Who, c.name, in.Selector, in.Page)
	})

	post(a, route{
		path:    "queue/dlq/dismiss/{queue}",
		scope:   client.ScopeOperate,
		summary: "Give up on dead deliveries",
		detail:  "Those that match leave the DLQ, longest dead first. The audit trail has who decided, why, and how long each had been dead.",
		name:    "sms",
		example: `{"class":"invalid_phone","limit":100,"reason":"these numbers no longer exist"}`,
	}, a.dismiss)
}

func (a *api) listDead(ctx context.Context, c call, in deadQuery) (client.List[client.Delivery], error) {
	return a.Recovery.DLQ(ctx, c.Who, c.name, in.Selector, in.DeadOrder, in.Page)
}

func (a *api) dismiss(ctx context.Context, c call, in client.DismissRequest) (client.Dismissed, error) {
	return a.Recovery.Dismiss(ctx, c.Who, c.name, in)
}

// acrossRoutes are those on the dead of several queues.
func (a *api) acrossRoutes() {
	const across = " It covers queues, or else all that the token reaches."
	get(a, route{
		path:    "dlq/groups",
		scope:   client.ScopeRead,
		summary: "Sum up the dead deliveries by cause",
		detail:  "Each group has one class and one error, and says where that was thrown, when it began and how many died lately. The largest comes first." + across,
		example: "maybe_sent=false",
	}, func(ctx context.Context, c call, in dlqQuery) (client.List[client.ErrorGroup], error) {
		causes, err := a.Recovery.ErrorGroups(ctx, c.Who, "", in.Selector, in.Page)
		return causes.List, err
	})

	get(a, route{
		path:    "dlq/list",
		scope:   client.ScopeRead,
		summary: "List dead deliveries across queues",
		detail:  "The latest to die comes first." + across,
		example: "class=invalid_phone",
	}, a.listDead)

	post(a, route{
		path:    "dlq/redrive",
		scope:   client.ScopeRetry,
		summary: "Redrive dead deliveries across queues",
		detail:  "As queue/dlq/redrive, with one plan, one progress and one stop. A canary tries each queue." + across,
		example: `{"class":"invalid_phone","limit":1000,"canary":3,"dry_run":true,"reason":"the fix is out"}`,
	}, a.startRedrive)

	post(a, route{
		path:    "dlq/dismiss",
		scope:   client.ScopeOperate,
		summary: "Give up on dead deliveries across queues",
		detail:  "Those that match leave the DLQ, longest dead first, and each is audited." + across,
		example: `{"tenant":"acme","limit":100,"reason":"the account is closed"}`,
	}, a.dismiss)
}

// bulkRoutes are the two halves of a bulk correction, which the CLI and the SDKs put together.
func (a *api) bulkRoutes() {
	post(a, route{
		path:    "dlq/reveal",
		scope:   client.ScopeReveal,
		summary: "Get the payloads of many dead deliveries",
		detail:  "For a bulk correction. Each item is answered or refused by itself, and audited as payload.",
		example: `{"items":[{"delivery_id":"dlv_2","revision":"dead.0.0"}],"reason":"to add the country code"}`,
	}, func(ctx context.Context, c call, in client.RevealRequest) (none client.RevealedPayloads, _ error) {
		if err := c.Place.Grow(limit.Revealed, 0); err != nil {
			return none, err
		}
		return a.Recovery.RevealDead(ctx, c.Who, in)
	})

	post(a, route{
		path:    "dlq/correct",
		scope:   client.ScopeOperate,
		summary: "Replace the payloads of many dead deliveries",
		detail:  "Each item is corrected and audited, or refused, by itself. They stay dead until they are redriven. Safe to repeat.",
		example: `{"id":"country-code","items":[{"delivery_id":"dlv_2","revision":"dead.0.0","payload":{"to":"+15550100"}}],"reason":"to add the country code"}`,
	}, func(ctx context.Context, c call, in client.CorrectRequest) (client.Results[client.CorrectResult], error) {
		results, err := a.Recovery.CorrectDead(ctx, c.Who, in)
		return client.Results[client.CorrectResult]{Items: results}, err
	})
}
