package console

import (
	"context"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/auth"
)

func (c *console) catalogActions() []action {
	queue, provider, schedule := under("/queues"), under("/providers"), under("/schedules")
	return []action{
		plain(action{route: "queue/pause", label: "Pause", home: queue}, c.Catalog.Pause, "The queue is paused."),
		plain(action{route: "queue/resume", label: "Resume", primary: true, home: queue}, c.Catalog.Resume, "The queue is resumed."),
		plain(action{route: "provider/probe", label: "Probe now", primary: true, home: provider, unlimited: true}, c.Catalog.Probe,
			"The provider is tried with the first delivery that is due."),
		plain(action{route: "provider/reset", label: "Reset", home: provider, unlimited: true}, c.Catalog.Reset, "What was learned is forgotten."),
		plain(action{route: "schedule/pause", label: "Pause", home: schedule}, c.Scheduler.Pause, "The schedule is paused."),
		plain(action{route: "schedule/resume", label: "Resume", primary: true, home: schedule}, c.Scheduler.Resume, "The schedule is resumed."),
		{route: "schedule/run", label: "Run now", home: schedule, run: taking(c.runSchedule)},
	}
}

// plain completes an action that takes only a reason, and then goes home with a notice.
func plain[Out any](a action, call func(ctx context.Context, who auth.Caller, name, reason string) (Out, error), notice string) action {
	a.run = taking(func(v *visit, in client.Action) (page, error) {
		_, err := call(v.ctx, v.who, v.name, in.Reason)
		return redirect(a.home(v.name), notice), err
	})
	return a
}

func (c *console) runSchedule(v *visit, in client.Action) (page, error) {
	published, err := c.Scheduler.RunNow(v.ctx, v.who, v.name, in.Reason)
	return redirect(eventLink(published.ID), "The event is published."), err
}
