package console

import (
	"context"
	"slices"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/auth"
)

func (c *console) catalogActions() []*action {
	return slices.Concat(
		on("/queues", c.Catalog.Get,
			plain(action{route: "queue/pause", label: "Pause"}, c.Catalog.Pause, "The queue is paused."),
			plain(action{route: "queue/resume", label: "Resume", primary: true}, c.Catalog.Resume, "The queue is resumed.")),
		on("/providers", c.Catalog.Provider,
			plain(action{route: "provider/probe", label: "Probe now", primary: true, unlimited: true}, c.Catalog.Probe,
				"The provider is tried with the first delivery that is due."),
			plain(action{route: "provider/reset", label: "Reset", unlimited: true}, c.Catalog.Reset, "What was learned is forgotten.")),
		on("/schedules", c.Scheduler.Get,
			plain(action{route: "schedule/pause", label: "Pause"}, c.Scheduler.Pause, "The schedule is paused."),
			plain(action{route: "schedule/resume", label: "Resume", primary: true}, c.Scheduler.Resume, "The schedule is resumed."),
			&action{route: "schedule/run", label: "Run now", run: taking(c.runSchedule)}),
	)
}

// on completes the actions on one kind of thing. There is no form for one that get does not find.
func on[T any](section string, get func(context.Context, auth.Caller, string) (T, error), actions ...*action) []*action {
	for _, a := range actions {
		a.home = under(section)
		a.prepare = func(v *visit, _ *form) error {
			_, err := get(v.ctx, v.who, v.name)
			return err
		}
	}
	return actions
}

// plain completes an action that takes only a reason, and then goes home with a notice.
func plain[Out any](a action, call func(ctx context.Context, who auth.Caller, name, reason string) (Out, error), notice string) *action {
	a.run = taking(func(v *visit, in client.Action) (page, error) {
		_, err := call(v.ctx, v.who, v.name, in.Reason)
		return redirect(a.home(v.name), notice), err
	})
	return &a
}

func (c *console) runSchedule(v *visit, in client.Action) (page, error) {
	published, err := c.Scheduler.RunNow(v.ctx, v.who, v.name, in.Reason)
	return redirect(eventLink(published.ID), "The event is published."), err
}
