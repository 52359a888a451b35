package client

import (
	"context"
	"encoding/json"
	"iter"
	"net/url"
)

// What a schedule does about the ticks that it has missed.
const (
	MissedLatest = "latest"
	MissedAll    = "all"
	MissedSkip   = "skip"
)

// What a schedule does about a tick that comes while the work of an earlier one is live.
const (
	OverlapAllow = "allow"
	OverlapSkip  = "skip"
)

// ScheduleSettings say when a schedule publishes, and to whom.
type ScheduleSettings struct {
	Name     string   `json:"name" doc:"Letters, digits, '.', '_' and '-', up to 128. A tick's event has the id NAME@TIME."`
	Cron     string   `json:"cron,omitzero" doc:"Five fields, six with seconds first, or a word such as @hourly. An answer has it empty if there is every."`
	Every    Duration `json:"every,omitzero" pattern:"[1-9]" doc:"In the place of cron: the time between ticks, in whole seconds up to 366d. They fall on its multiples, counted from 1970 in UTC."`
	Timezone string   `json:"timezone,omitzero" doc:"An IANA name, such as America/New_York, for cron. Default: UTC."`
	Topic    string   `json:"topic,omitzero" doc:"A dotted name that finds the subscribers at each tick."`
	Queues   []string `json:"queues,omitzero" minItems:"1" doc:"Names the subscribers outright, whatever the topic."`
	Tenant   string   `json:"tenant,omitzero" doc:"That of each tick's event."`
	Priority int      `json:"priority,omitzero" minimum:"1" maximum:"5" doc:"That of each tick's event. Default: 3."`
	Missed   string   `json:"missed,omitzero" enum:"latest,all,skip" doc:"Which of the ticks to publish that are 5s late, after downtime or a pause. 'all' is the newest 1000. Default: latest."`
	Overlap  string   `json:"overlap,omitzero" enum:"allow,skip" doc:"With skip, a tick is skipped while a delivery of an earlier one is live. Default: allow."`
}

// SetScheduleRequest is a schedule's settings with its payload, which no answer shows.
type SetScheduleRequest struct {
	ScheduleSettings
	Payload json.RawMessage `json:"payload,omitzero" doc:"Any JSON value, up to 1 MiB. Default: null."`
}

// MarshalJSON writes the request with its payload's bytes unchanged.
func (r SetScheduleRequest) MarshalJSON() ([]byte, error) {
	return marshalWithOptional(r.ScheduleSettings, "payload", r.Payload)
}

// Schedule is a schedule as it stands.
type Schedule struct {
	ScheduleSettings
	Paused          bool   `json:"paused"`
	ManagedByConfig bool   `json:"managed_by_config,omitzero" doc:"The server's config file declares it, so the API cannot set or delete it."`
	NextTickAt      Time   `json:"next_tick_at,omitzero" format:"date-time" doc:"Unless it is paused."`
	LastTickAt      Time   `json:"last_tick_at,omitzero" format:"date-time" doc:"Of the last that was published."`
	Skipped         int    `json:"skipped" doc:"Ticks that were not published. One gap adds 10000 at most. The audit trail says when and why."`
	LastSkippedAt   Time   `json:"last_skipped_at,omitzero" format:"date-time"`
	Problem         string `json:"problem,omitzero" doc:"Why the last tick did not reach all whom it was meant for."`
	CatchUp         []Time `json:"catch_up,omitzero" doc:"The ticks that a resume sends at once. It is there while it is paused, and in the answer to that resume, but not in a list."`
}

// MarshalJSON always writes cron, which readers of an answer may count on. With every it is empty.
func (s Schedule) MarshalJSON() ([]byte, error) {
	type fields Schedule
	return json.Marshal(struct {
		fields
		Cron string `json:"cron"`
	}{fields(s), s.Cron})
}

// PreviewQuery asks when a schedule would tick.
type PreviewQuery struct {
	Cron     string   `json:"cron,omitzero" doc:"As in schedule/set."`
	Every    Duration `json:"every,omitzero" pattern:"[1-9]" doc:"In the place of cron."`
	Timezone string   `json:"timezone,omitzero" default:"UTC"`
	After    Time     `json:"after,omitzero" format:"date-time" doc:"Default: now."`
	Count    int      `json:"count,omitzero" minimum:"1" maximum:"1000" default:"10"`
}

// Ticks answers a PreviewQuery.
type Ticks struct {
	Items []Time `json:"items"`
}

// SetSchedule creates a schedule, or changes those of its settings that are given and not zero. The payload is one of them.
func (c *Client) SetSchedule(ctx context.Context, request SetScheduleRequest, options ...SetOption) (Schedule, error) {
	return repost[Schedule](ctx, c, "schedule/set", newSetRequest(request, options))
}

// Schedule returns one schedule.
func (c *Client) Schedule(ctx context.Context, name string) (Schedule, error) {
	return get[Schedule](ctx, c, "schedule/get/"+url.PathEscape(name))
}

// Schedules walks all schedules, by name.
func (c *Client) Schedules(ctx context.Context) iter.Seq2[Schedule, error] {
	return all(func(page Page) (List[Schedule], error) { return get[List[Schedule]](ctx, c, "schedule/list", page) })
}

// PreviewSchedule returns the next ticks of a cron expression or an interval.
func (c *Client) PreviewSchedule(ctx context.Context, query PreviewQuery) (Ticks, error) {
	return get[Ticks](ctx, c, "schedule/preview", query)
}

// PauseSchedule stops a schedule's ticks. They count as missed.
func (c *Client) PauseSchedule(ctx context.Context, name, reason string) (Schedule, error) {
	return post[Schedule](ctx, c, "schedule/pause/"+url.PathEscape(name), Action{reason})
}

// ResumeSchedule undoes PauseSchedule.
func (c *Client) ResumeSchedule(ctx context.Context, name, reason string) (Schedule, error) {
	return post[Schedule](ctx, c, "schedule/resume/"+url.PathEscape(name), Action{reason})
}

// RunSchedule publishes a schedule's event now, besides its ticks.
func (c *Client) RunSchedule(ctx context.Context, name, reason string) (Published, error) {
	return post[Published](ctx, c, "schedule/run/"+url.PathEscape(name), Action{reason})
}

// DeleteSchedule deletes a schedule, and returns it as it was. Its events stay.
func (c *Client) DeleteSchedule(ctx context.Context, name, reason string) (Schedule, error) {
	return post[Schedule](ctx, c, "schedule/delete/"+url.PathEscape(name), Action{reason})
}
