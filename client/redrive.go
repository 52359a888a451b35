package client

import (
	"context"
	"iter"
	"net/url"
)

// RedriveRequest asks to release dead deliveries, longest dead first.
type RedriveRequest struct {
	Selector
	Action
	Controls
	Limit  int    `json:"limit,omitzero" minimum:"1" doc:"The most to select, up to 100000. Required unless delivery_ids or event_id is given."`
	ID     string `json:"id,omitzero" minLength:"1" doc:"Sending it again returns the same redrive."`
	DryRun bool   `json:"dry_run,omitzero" doc:"Only select. The plan can be applied within 24h."`
}

// Controls keep a redrive from doing harm. For the last two, a delivery has failed as soon
// as it spends an attempt.
type Controls struct {
	Rate          Rate     `json:"rate,omitzero" doc:"Release no faster than this, such as 100/s, 600/m or 1000/h."`
	Canary        int      `json:"canary,omitzero" minimum:"1" doc:"Release this many, and at least one of each queue, and the rest once they are delivered. Stop if one spends an attempt."`
	StopIfFailing *float64 `json:"stop_if_failing,omitzero" minimum:"0" maximum:"1" doc:"Stop once more than this share have spent an attempt, of at least ten that have had one. It starts with ten, and widens as they succeed."`
}

// The states of a redrive.
const (
	RedrivePlanned = "planned"
	RedriveRunning = "running"
	RedriveDone    = "done"
	RedriveStopped = "stopped"
)

// What stopped a redrive.
const (
	StoppedByOperator = "operator"
	StoppedByCanary   = "canary_failed"
	StoppedByFailures = "too_many_failed"
	StoppedByAge      = "plan_expired"
	StoppedByRestore  = "restored"
)

// Redrive is a recorded release of dead deliveries, and how far it has come.
type Redrive struct {
	ID            string          `json:"id"`
	Queue         string          `json:"queue" doc:"Empty if it is of several."`
	State         string          `json:"state" doc:"planned, running, done (all that it released have finished) or stopped."`
	StopCause     string          `json:"stop_cause,omitzero" doc:"operator, canary_failed, too_many_failed, plan_expired or restored."`
	Automatic     bool            `json:"automatic,omitzero" doc:"The queue's auto_redrive started it."`
	Actor         string          `json:"actor" doc:"Who applied it, or else who planned it."`
	Reason        string          `json:"reason" doc:"That of its actor."`
	StartedAt     Time            `json:"started_at" format:"date-time" doc:"When it was applied, or else planned."`
	Selected      int             `json:"selected"`
	Released      int             `json:"released"`
	Skipped       int             `json:"skipped" doc:"Selected, and no longer fit to be released when their turn came."`
	Late          int             `json:"late" doc:"Among the skipped: those whose deadline had passed."`
	Delivered     int             `json:"delivered"`
	Duplicate     int             `json:"duplicate" doc:"Of the delivered, those that an earlier attempt had done."`
	Obsolete      int             `json:"obsolete"`
	Cancelled     int             `json:"cancelled"`
	Failed        int             `json:"failed" doc:"Ended in any other way, or have spent an attempt and are being retried."`
	Expired       int             `json:"expired" doc:"Among the failed: those whose deadline came first."`
	Retrying      int             `json:"retrying" doc:"Among the failed: those that are being retried."`
	Unfinished    int             `json:"unfinished" doc:"Released, and still live."`
	InCanary      bool            `json:"in_canary,omitzero" doc:"It is running, and the rest wait for its canary."`
	CanaryWaitsIn []string        `json:"canary_waits_in,omitzero" doc:"The queues in which a canary is still out. Not in a list."`
	PausedQueues  []string        `json:"paused_queues,omitzero" doc:"Those of its queues that are paused, while it has work for them. Not in a list."`
	Failure       *RedriveFailure `json:"failure,omitzero" doc:"If it has stopped by itself: one of the failures that stopped it. Not in a list."`
	Plan
}

// RedriveFailure is a delivery that has failed since its release.
type RedriveFailure struct {
	DeliveryID string `json:"delivery_id"`
	Queue      string `json:"queue"`
	Class      string `json:"class"`
	Error      string `json:"error"`
}

// Plan is what a redrive was asked for, and what it found.
type Plan struct {
	Controls
	Selector   Selector       `json:"selector" doc:"As it was given, with the first 20 of its delivery_ids."`
	Limit      int            `json:"limit,omitzero"`
	More       bool           `json:"more,omitzero" doc:"More match than the limit allowed."`
	PlannedBy  string         `json:"planned_by"`
	PlannedFor string         `json:"planned_for" doc:"The reason of who planned it."`
	Queues     map[string]int `json:"queues,omitzero" doc:"How many of each queue it selected."`
	Classes    map[string]int `json:"classes,omitzero" doc:"How many of each class it selected, for the 20 commonest."`
	MaybeSent  int            `json:"maybe_sent" doc:"How many of the selected may have had their effect."`
	Refused    Refused        `json:"refused"`
}

// Plan returns what the plan of a redrive records of its request.
func (r RedriveRequest) Plan() Plan {
	const idsKept = 20
	r.DeliveryIDs = r.DeliveryIDs[:min(len(r.DeliveryIDs), idsKept)]
	return Plan{Controls: r.Controls, Selector: r.Selector, Limit: r.Limit}
}

// Refused counts the deliveries that matched but could not be selected. They stay dead.
type Refused struct {
	RedriveLimit int `json:"redrive_limit" doc:"They have been redriven max_redrives times."`
	PastDeadline int `json:"past_deadline"`
}

// StartRedrive releases dead deliveries of a queue, or plans to. With an ID it is safe to repeat.
func (c *Client) StartRedrive(ctx context.Context, queue string, request RedriveRequest) (Redrive, error) {
	return postOn[Redrive](ctx, c, terms{repeatable: request.ID != ""}, "queue/dlq/redrive/"+url.PathEscape(queue), request)
}

// StartRedriveAcross is [Client.StartRedrive] for the selector's Queues, or else for all that the token reaches.
func (c *Client) StartRedriveAcross(ctx context.Context, request RedriveRequest) (Redrive, error) {
	return postOn[Redrive](ctx, c, terms{repeatable: request.ID != ""}, "dlq/redrive", request)
}

// ApplyRedrive starts the plan of a dry run. It is safe to repeat.
func (c *Client) ApplyRedrive(ctx context.Context, id, reason string) (Redrive, error) {
	return repost[Redrive](ctx, c, "redrive/apply/"+url.PathEscape(id), Action{reason})
}

// StopRedrive leaves dead what a redrive has yet to release.
func (c *Client) StopRedrive(ctx context.Context, id, reason string) (Redrive, error) {
	return repost[Redrive](ctx, c, "redrive/stop/"+url.PathEscape(id), Action{reason})
}

// Redrive returns a redrive's progress.
func (c *Client) Redrive(ctx context.Context, id string) (Redrive, error) {
	return get[Redrive](ctx, c, "redrive/get/"+url.PathEscape(id))
}

// Redrives walks all redrives, newest first.
func (c *Client) Redrives(ctx context.Context) iter.Seq2[Redrive, error] {
	return all(func(page Page) (List[Redrive], error) { return get[List[Redrive]](ctx, c, "redrive/list", page) })
}

// Left is how many of the selected deliveries have been neither released nor skipped.
func (r Redrive) Left() int { return r.Selected - r.Released - r.Skipped }
