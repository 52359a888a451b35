package api

import (
	"context"

	"github.com/reknock/reknock/client"
)

type (
	deliveryQuery struct {
		client.DeliveryFilter
		client.Page
	}
	dlqQuery struct {
		client.Selector
		client.Page
	}
	auditQuery struct {
		client.AuditFilter
		client.Page
	}
)

func (a *api) findRoutes() {
	get(a, route{
		path:    "delivery/get/{id}",
		scope:   client.ScopeRead,
		summary: "Get a delivery",
		detail:  "With its history, and without its payload.",
		name:    "dlv_1",
	}, func(ctx context.Context, c call, _ none) (client.DeliveryRecord, error) {
		return a.Recovery.Delivery(ctx, c.who, c.name)
	})

	get(a, route{
		path:    "delivery/list",
		scope:   client.ScopeRead,
		summary: "List deliveries",
		detail:  "Newest first. The filters are joined by AND.",
		example: "queue=sms&state=retrying",
	}, func(ctx context.Context, c call, in deliveryQuery) (client.List[client.Delivery], error) {
		return a.Recovery.Deliveries(ctx, c.who, in.DeliveryFilter, in.Page)
	})

	get(a, route{
		path:    "audit/list",
		scope:   client.ScopeRead,
		summary: "List what operators did",
		detail:  "Newest first. A redrive has one entry for each delivery that it released.",
		example: "action=redrive",
	}, func(ctx context.Context, c call, in auditQuery) (client.List[client.AuditEntry], error) {
		return a.Recovery.Audit(ctx, c.who, in.AuditFilter, in.Page)
	})
}

func (a *api) dlqRoutes() {
	get(a, route{
		path:    "queue/dlq/list/{queue}",
		scope:   client.ScopeRead,
		summary: "List the dead deliveries of a queue",
		detail:  "The latest to die comes first. The filters are those of a redrive, so this shows what one would match.",
		name:    "sms",
		example: "class=invalid_phone",
	}, func(ctx context.Context, c call, in dlqQuery) (client.List[client.Delivery], error) {
		return a.Recovery.DLQ(ctx, c.who, c.name, in.Selector, in.Page)
	})

	post(a, route{
		path:    "queue/dlq/dismiss/{queue}",
		scope:   client.ScopeOperate,
		summary: "Give up on dead deliveries",
		detail:  "Those that match leave the DLQ, longest dead first. The audit trail has who decided, why, and how long each had been dead.",
		name:    "sms",
		example: `{"class":"invalid_phone","limit":100,"reason":"these numbers no longer exist"}`,
	}, func(ctx context.Context, c call, in client.DismissRequest) (client.Dismissed, error) {
		return a.Recovery.Dismiss(ctx, c.who, c.name, in)
	})
}

func (a *api) redriveRoutes() {
	post(a, route{
		path:    "queue/dlq/redrive/{queue}",
		scope:   client.ScopeOperate,
		summary: "Redrive dead deliveries",
		detail: "Selects those that match, longest dead first, and gives each a fresh attempt budget; id, key and " +
			"history stay. The first 1,000 are released before the answer, and the rest soon after, across restarts.",
		name:    "sms",
		example: `{"id":"incident-7","class":"invalid_phone","limit":100,"reason":"the numbers are fixed"}`,
	}, func(ctx context.Context, c call, in client.RedriveRequest) (client.Redrive, error) {
		return a.Recovery.StartRedrive(ctx, c.who, c.name, in)
	})

	get(a, route{
		path:    "redrive/get/{id}",
		scope:   client.ScopeRead,
		summary: "Get the progress of a redrive",
		detail:  "It is done once all that it released have finished.",
		name:    "incident-7",
	}, func(ctx context.Context, c call, _ none) (client.Redrive, error) {
		return a.Recovery.Redrive(ctx, c.who, c.name)
	})

	get(a, route{
		path:    "redrive/list",
		scope:   client.ScopeRead,
		summary: "List redrives",
		detail:  "Newest first, each with its progress.",
		example: "limit=20",
	}, func(ctx context.Context, c call, in client.Page) (client.List[client.Redrive], error) {
		return a.Recovery.Redrives(ctx, c.who, in)
	})
}
