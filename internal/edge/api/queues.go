package api

import (
	"context"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/catalog"
)

func (a *api) queueRoutes() {
	post(a, route{
		path:    "queue/set",
		scope:   client.ScopeAdmin,
		summary: "Create a queue, or change its settings",
		detail: keepsTheRest + " A webhook takes the place of a connector, and the other way round. Even with replace the queue keeps " +
			"its deliveries, whether it is paused, and its webhook's secrets. If a secret had to be made, this answer is the only one that shows it.",
		example: `{"name":"sms","topics":["shipment.*"],"retry":{"max_attempts":5}}`,
	}, func(ctx context.Context, c call, in queueSettings) (client.Queue, error) {
		return a.Catalog.Set(ctx, c.Who, in.QueueSettings, in.Change)
	})

	get(a, route{
		path:    "queue/list",
		scope:   client.ScopeRead,
		summary: "List queues",
		detail:  "By name, each with its settings and exact counts.",
		example: "limit=20",
	}, func(ctx context.Context, c call, in client.Page) (client.List[client.Queue], error) {
		return a.Catalog.List(ctx, c.Who, catalog.Filter{}, in)
	})

	get(a, route{
		path:    "queue/get/{queue}",
		scope:   client.ScopeRead,
		summary: "Get a queue",
		detail:  "Its settings, with the defaults filled in and no secrets, and exact counts.",
		name:    "sms",
	}, func(ctx context.Context, c call, _ none) (client.Queue, error) {
		return a.Catalog.Get(ctx, c.Who, c.name)
	})
}

func (a *api) queueActionRoutes() {
	post(a, route{
		path:    "queue/pause/{queue}",
		scope:   client.ScopeOperate,
		summary: "Pause a queue",
		detail:  "No new attempt starts. Running attempts finish, and events are still accepted.",
		name:    "sms",
		example: `{"reason":"the provider is moving our account"}`,
	}, func(ctx context.Context, c call, in client.Action) (client.Queue, error) {
		return a.Catalog.Pause(ctx, c.Who, c.name, in.Reason)
	})

	post(a, route{
		path:    "queue/resume/{queue}",
		scope:   client.ScopeOperate,
		summary: "Resume a queue",
		detail:  "Work that is due starts at once.",
		name:    "sms",
		example: `{"reason":"the move is over"}`,
	}, func(ctx context.Context, c call, in client.Action) (client.Queue, error) {
		return a.Catalog.Resume(ctx, c.Who, c.name, in.Reason)
	})

	post(a, route{
		path:    "queue/delete/{queue}",
		scope:   client.ScopeAdmin,
		summary: "Delete a queue",
		detail: "A queue with live or dead deliveries needs force, which cancels them; a running attempt may still " +
			"be acked. The records of its deliveries stay, and a new queue of the same name counts them as its own.",
		name:    "sms",
		example: `{"reason":"we no longer send SMS","force":true}`,
	}, func(ctx context.Context, c call, in client.DeleteQueueRequest) (client.DeletedQueue, error) {
		return a.Catalog.Delete(ctx, c.Who, c.name, in)
	})
}
