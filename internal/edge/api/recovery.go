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
		detail:  "With its history and what it is waiting for, and without its payload.",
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

	get(a, route{
		path:    "queue/dlq/groups/{queue}",
		scope:   client.ScopeRead,
		summary: "Sum up the dead deliveries of a queue by class",
		detail:  "Each group has its count, its age and its commonest errors. The largest group of a page comes first.",
		name:    "sms",
		example: "maybe_sent=false",
	}, func(ctx context.Context, c call, in dlqQuery) (client.List[client.Group], error) {
		return a.Recovery.Groups(ctx, c.who, c.name, in.Selector, in.Page)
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
