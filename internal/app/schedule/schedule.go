// Package schedule is the use case of work that recurs. A schedule only publishes events: workers do the work.
package schedule

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/app/publish"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/base/wake"
	"github.com/reknock/reknock/internal/rules/cron"
	"github.com/reknock/reknock/internal/store"
)

// Scheduler reads and changes schedules. They tick only while Run is running.
type Scheduler struct {
	store *store.Store
	log   *slog.Logger
	bell  wake.Bell
	alarm *wake.Alarm
}

// New returns the scheduler of s.
func New(s *store.Store, log *slog.Logger) *Scheduler {
	r := &Scheduler{store: s, log: log, bell: wake.NewBell()}
	r.alarm = wake.NewAlarm(r.bell.Ring)
	s.Watch(func(news store.News) { r.expect(news.Tick) })
	return r
}

// schedule is a row with its settings read.
type schedule struct {
	*store.Schedule
	settings client.ScheduleSettings
	rule     cron.Rule
	// broken is why there is no rule: this machine may lack a zone that another had, or an earlier
	// version may have taken a cron that this one refuses. It can still be set or deleted.
	broken error
	lines  []line
}

func decode(row *store.Schedule) (s *schedule, err error) {
	s = &schedule{Schedule: row}
	if err := json.Unmarshal([]byte(row.Settings), &s.settings); err != nil {
		return nil, fmt.Errorf("the stored schedule %s: %w", row.Name, err)
	}
	s.settings.Overlap = cmp.Or(s.settings.Overlap, client.OverlapAllow) // version 1 has none
	s.rule, s.broken = ruleOf(s.settings)
	return s, nil
}

func find(v *store.View, name string) (*schedule, error) {
	row, err := v.Schedule(name)
	if row == nil {
		return nil, err
	}
	return decode(row)
}

func load(v *store.View, name string) (*schedule, error) {
	s, err := find(v, name)
	if s == nil && err == nil {
		err = refuse.NotFound("schedule", name, "schedule/list shows those that there are")
	}
	return s, err
}

func ruleOf(s client.ScheduleSettings) (none cron.Rule, _ error) {
	switch timezone := cmp.Or(s.Timezone, "UTC"); {
	case s.Cron == "" && s.Every == 0:
		return none, refuse.Invalid("cron", "or every is required: say when to tick, as in '30 9 * * 1-5' or every 5m")
	case s.Every == 0:
		return cronRule(s.Cron, timezone)
	case s.Cron != "":
		return none, refuse.Invalid("every", "and cron cannot both be given")
	case timezone != "UTC":
		return none, refuse.Invalid("timezone", "means nothing to every, which keeps to real time; for a time of day, use cron")
	}
	rule, err := cron.Every(s.Every.Std())
	if err != nil {
		return none, refuse.Invalid("every", "%v", err)
	}
	return rule, nil
}

func cronRule(expression, timezone string) (cron.Rule, error) {
	zone, err := cron.Zone(timezone)
	if err != nil {
		return cron.Rule{}, refuse.Invalid("timezone", "%v", err)
	}
	rule, err := cron.Parse(expression, zone)
	if err != nil {
		return rule, refuse.Invalid("cron", "%v", err)
	}
	return rule, nil
}

// Resolve fills in the defaults of r, and refuses settings that cannot work.
func Resolve(r client.SetScheduleRequest) (client.SetScheduleRequest, error) {
	r.Timezone, r.Missed = cmp.Or(r.Timezone, "UTC"), cmp.Or(r.Missed, client.MissedLatest)
	r.Overlap = cmp.Or(r.Overlap, client.OverlapAllow)
	r.Queues = slices.Compact(slices.Sorted(slices.Values(r.Queues)))
	if r.Payload == nil {
		r.Payload = []byte("null")
	}
	_, err := ruleOf(r.ScheduleSettings)
	return r, cmp.Or(
		refuse.UnlessName("name", r.Name),
		err,
		publish.CheckRoute(client.Event{Topic: r.Topic, Queues: r.Queues}),
		refuse.UnlessID("tenant", r.Tenant),
		refuse.UnlessPayload(r.Payload),
	)
}

func (s *schedule) show() client.Schedule {
	shown := client.Schedule{
		ScheduleSettings: s.settings, Paused: s.Paused, ManagedByConfig: s.Managed,
		LastTickAt: client.Time(s.LastAt), Skipped: s.Skipped, LastSkippedAt: client.Time(s.LastSkippedAt), Problem: s.Problem,
	}
	if s.broken != nil {
		shown.Problem = s.flaw()
	} else if !s.Paused {
		shown.NextTickAt = client.Time(s.NextAt)
	}
	return shown
}

// unreadable begins the problem of a schedule that is broken.
const unreadable = "a node cannot read it: "

func (s *schedule) flaw() string { return unreadable + refuse.As(s.broken).Detail }

// Get returns one schedule. A schedule may publish to any queue, so all calls about them need a caller without limits.
func (r *Scheduler) Get(ctx context.Context, who auth.Caller, name string) (client.Schedule, error) {
	if err := who.NeedsEverything(); err != nil {
		return client.Schedule{}, err
	}
	return store.Read(ctx, r.store, func(v *store.View) (client.Schedule, error) {
		s, err := load(v, name)
		if err != nil {
			return client.Schedule{}, err
		}
		shown := s.show()
		if s.Paused {
			shown.CatchUp, err = s.catchUp(v)
		}
		return shown, err
	})
}

// List returns a page of the schedules whose names have a text, by name.
func (r *Scheduler) List(ctx context.Context, who auth.Caller, nameHas string, page client.Page) (list client.List[client.Schedule], err error) {
	if err := who.NeedsEverything(); err != nil {
		return list, err
	}
	found, err := store.Read(ctx, r.store, func(v *store.View) (store.Listing[store.Schedule], error) {
		return v.Schedules(nameHas, store.Page(page))
	})
	for i := range found.Rows {
		s, err := decode(&found.Rows[i])
		if err != nil {
			return list, err
		}
		list.Items = append(list.Items, s.show())
	}
	list.NextCursor = found.Next
	return list, err
}

const (
	defaultPreview = 10
	lastYear       = 9999 // that RFC 3339 can write
)

// Preview returns the next ticks of an expression.
func Preview(q client.PreviewQuery) (ticks client.Ticks, err error) {
	rule, err := ruleOf(client.ScheduleSettings{Cron: q.Cron, Every: q.Every, Timezone: q.Timezone})
	if err != nil {
		return ticks, err
	}
	tick := rule.Next(cmp.Or(q.After.Std(), time.Now()))
	for ; !tick.IsZero() && tick.Year() <= lastYear && len(ticks.Items) < cmp.Or(q.Count, defaultPreview); tick = rule.Next(tick) {
		ticks.Items = append(ticks.Items, client.Time(tick))
	}
	return ticks, nil
}
