package api

import (
	"context"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/schedule"
)

func (a *api) scheduleRoutes() {
	post(a, route{
		path:    "schedule/set",
		scope:   client.ScopeAdmin,
		summary: "Create a schedule, or change it",
		detail: "Each tick publishes one event. A new schedule needs cron or every, and topic or queues. " + keepsTheRest +
			" The schedule stays paused if it was, and keeps its place unless cron, every or timezone changes.",
		example: `{"name":"digest","cron":"30 9 * * 1-5","timezone":"America/New_York","queues":["sms"],"payload":{"kind":"daily"}}`,
	}, func(ctx context.Context, c call, in setScheduleRequest) (client.Schedule, error) {
		return a.Scheduler.Set(ctx, c.Who, client.SetScheduleRequest{ScheduleSettings: in.ScheduleSettings, Payload: in.Payload}, in.Change)
	})
	answer := a.doc.Components.Schemas.Map()["Schedule"]
	answer.Required = append(answer.Required, "cron") // its MarshalJSON sees to that

	get(a, route{
		path:    "schedule/list",
		scope:   client.ScopeRead,
		summary: "List schedules",
		detail:  "By name, and without their payloads.",
		example: "limit=20",
	}, func(ctx context.Context, c call, in client.Page) (client.List[client.Schedule], error) {
		return a.Scheduler.List(ctx, c.Who, "", in)
	})

	get(a, route{
		path:    "schedule/get/{schedule}",
		scope:   client.ScopeRead,
		summary: "Get a schedule",
		detail:  "Its settings without the payload, its next and last tick, and what it has skipped.",
		name:    "digest",
	}, func(ctx context.Context, c call, _ none) (client.Schedule, error) {
		return a.Scheduler.Get(ctx, c.Who, c.name)
	})

	get(a, route{
		path:    "schedule/preview",
		scope:   client.ScopeRead,
		summary: "See when a cron expression or an interval would tick",
		detail:  "The ticks are those that a schedule would have, across changes of the clock too.",
		example: "cron=30+9+*+*+1-5&timezone=America/New_York&count=3",
	}, func(_ context.Context, _ call, in client.PreviewQuery) (client.Ticks, error) {
		return schedule.Preview(in)
	})
}

func (a *api) scheduleActionRoutes() {
	post(a, route{
		path:    "schedule/pause/{schedule}",
		scope:   client.ScopeOperate,
		summary: "Pause a schedule",
		detail:  "Its ticks count as missed until it is resumed.",
		name:    "digest",
		example: `{"reason":"the numbers are wrong"}`,
	}, func(ctx context.Context, c call, in client.Action) (client.Schedule, error) {
		return a.Scheduler.Pause(ctx, c.Who, c.name, in.Reason)
	})

	post(a, route{
		path:    "schedule/resume/{schedule}",
		scope:   client.ScopeOperate,
		summary: "Resume a schedule",
		detail:  "Its missed setting says which ticks of the pause are published.",
		name:    "digest",
		example: `{"reason":"the numbers are mended"}`,
	}, func(ctx context.Context, c call, in client.Action) (client.Schedule, error) {
		return a.Scheduler.Resume(ctx, c.Who, c.name, in.Reason)
	})

	post(a, route{
		path:    "schedule/run/{schedule}",
		scope:   client.ScopeOperate,
		summary: "Publish a schedule's event now",
		detail:  "Besides its ticks, and even while it is paused. Each call publishes another event.",
		name:    "digest",
		example: `{"reason":"to send the mended digest"}`,
	}, func(ctx context.Context, c call, in client.Action) (client.Published, error) {
		return a.Scheduler.RunNow(ctx, c.Who, c.name, in.Reason)
	})

	post(a, route{
		path:    "schedule/delete/{schedule}",
		scope:   client.ScopeAdmin,
		summary: "Delete a schedule",
		detail:  "The events that it has published stay. The answer is the schedule as it was.",
		name:    "digest",
		example: `{"reason":"nobody reads it"}`,
	}, func(ctx context.Context, c call, in client.Action) (client.Schedule, error) {
		return a.Scheduler.Delete(ctx, c.Who, c.name, in.Reason)
	})
}
