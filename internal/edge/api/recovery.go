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
	deadQuery struct {
		client.Selector
		client.DeadOrder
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
		return a.Recovery.Delivery(ctx, c.Who, c.name)
	})

	get(a, route{
		path:    "delivery/list",
		scope:   client.ScopeRead,
		summary: "List deliveries",
		detail:  "Newest first. The filters are joined by AND.",
		example: "queue=sms&state=retrying",
	}, func(ctx context.Context, c call, in deliveryQuery) (client.List[client.Delivery], error) {
		return a.Recovery.Deliveries(ctx, c.Who, in.DeliveryFilter, in.Page)
	})

	get(a, route{
		path:    "audit/list",
		scope:   client.ScopeRead,
		summary: "List what operators did",
		detail:  "Newest first. A redrive has one entry for each delivery that it released.",
		example: "action=redrive",
	}, func(ctx context.Context, c call, in auditQuery) (client.List[client.AuditEntry], error) {
		return a.Recovery.Audit(ctx, c.Who, in.AuditFilter, in.Page)
	})
}
