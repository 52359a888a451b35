package console

import (
	"context"
	"slices"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/base/phrase"
)

func (c *console) catalogActions() []*action {
	effect := func(_ *visit, p client.Provider) string { return p.Effect }
	queueIs := func(v *visit, q client.Queue) string { return pausedNotice(v, "queue", q.Paused) }
	scheduleIs := func(v *visit, s client.Schedule) string {
		if len(s.CatchUp) > 0 {
			return phrase.CatchUp(s)
		}
		return pausedNotice(v, "schedule", s.Paused)
	}
	return slices.Concat(
		on("/queues", c.prepareQueue,
			plain(action{route: "queue/pause", label: "Pause"}, c.Catalog.Pause, queueIs),
			plain(action{route: "queue/resume", label: "Resume", primary: true}, c.Catalog.Resume, queueIs)),
		on("/providers", c.prepareProvider,
			plain(action{route: "provider/probe", label: "Probe now", primary: true, unlimited: true}, c.Catalog.Probe, effect),
			plain(action{route: "provider/reset", label: "Reset", unlimited: true}, c.Catalog.Reset, effect)),
		on("/schedules", c.prepareSchedule,
			plain(action{route: "schedule/pause", label: "Pause"}, c.Scheduler.Pause, scheduleIs),
			plain(action{route: "schedule/resume", label: "Resume", primary: true}, c.Scheduler.Resume, scheduleIs),
			&action{route: "schedule/run", label: "Run now", run: taking(c.runSchedule)}),
	)
}

// on completes the actions on one kind of thing.
func on(section string, prepare func(*visit, *form) error, actions ...*action) []*action {
	for _, a := range actions {
		a.home, a.prepare = under(section), prepare
	}
	return actions
}

// plain completes an action that takes only a reason, and then goes home with a notice of what it has done.
func plain[Out any](a action, call func(ctx context.Context, who auth.Caller, name, reason string) (Out, error), notice func(*visit, Out) string) *action {
	a.run = taking(func(v *visit, in client.Action) (page, error) {
		out, err := call(v.ctx, v.who, v.name, in.Reason)
		return redirect(a.home(v.name), notice(v, out)), err
	})
	return &a
}

var pausedOrNot = map[bool]string{true: "paused", false: "not paused"}

func (f *form) showPaused(noun string, paused bool) {
	f.Shown = pausedOrNot[paused]
	f.now = "The " + noun + " is " + f.Shown + " now."
}

func pausedNotice(v *visit, noun string, paused bool) string {
	switch {
	case v.shown == pausedOrNot[paused]:
		return "Nothing has changed: the " + noun + " was " + v.shown + "."
	case paused:
		return "The " + noun + " was paused."
	}
	return "The " + noun + " was resumed."
}

func (c *console) prepareQueue(v *visit, f *form) error {
	q, err := c.Catalog.Get(v.ctx, v.who, v.name)
	f.showPaused("queue", q.Paused)
	return err
}

func (c *console) prepareProvider(v *visit, _ *form) error {
	_, err := c.Catalog.Provider(v.ctx, v.who, v.name)
	return err
}

func (c *console) prepareSchedule(v *visit, f *form) error {
	s, err := c.Scheduler.Get(v.ctx, v.who, v.name)
	f.showPaused("schedule", s.Paused)
	if f.Route == "schedule/resume" && len(s.CatchUp) > 0 {
		f.Warnings = append(f.Warnings, phrase.CatchUp(s)+" Any that come while this is open are missed too.")
	}
	return err
}

func (c *console) runSchedule(v *visit, in client.Action) (page, error) {
	published, err := c.Scheduler.RunNow(v.ctx, v.who, v.name, in.Reason)
	return redirect(eventLink(published.ID), "It was published to "+plural(len(published.Deliveries), "queue", "queues")+"."), err
}
