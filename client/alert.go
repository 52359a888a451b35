package client

import (
	"context"
	"iter"
)

// The rules of alerts.
const (
	RuleDeadlineNear      = "deadline_near"
	RuleOldestDue         = "oldest_due"
	RuleDLQDepth          = "dlq_depth"
	RuleDLQAge            = "dlq_age"
	RuleProviderDown      = "provider_down"
	RuleTenantsDown       = "tenants_down"
	RuleNoWorker          = "no_worker"
	RuleAutoRedrivesSpent = "auto_redrives_spent"
	RuleEndpointGone      = "endpoint_gone"
	RuleOrderHeld         = "order_held"

	// These are about a schedule or a source, and not about a queue.
	RuleScheduleFailing = "schedule_failing"
	RuleSourceDown      = "source_down"
	RuleSourceStuck     = "source_stuck"
)

// AlertTopics and a rule make the topic of its events, whose payload is an AlertEvent.
const AlertTopics = "reknock.alert."

// AlertSettings are a queue's thresholds.
type AlertSettings struct {
	DeadlineWithin Duration `json:"deadline_within,omitzero" pattern:"[1-9]" doc:"For deadline_near: how near. Default: 2m."`
	OldestDue      Duration `json:"oldest_due,omitzero" pattern:"[1-9]" doc:"How long a delivery may be due without an attempt, and for order_held behind a paused or dead one. Default: 15m."`
	DLQDepth       int      `json:"dlq_depth,omitzero" minimum:"1" doc:"The number of dead deliveries at which it fires. Default: 100."`
	DLQAge         Duration `json:"dlq_age,omitzero" pattern:"[1-9]" doc:"How long a delivery may be dead. Default: 1h."`
	ProviderDown   Duration `json:"provider_down,omitzero" pattern:"[1-9]" doc:"How long the provider, or for tenants_down a tenant, may be down while it holds work. Default: 1m."`
	NoWorker       Duration `json:"no_worker,omitzero" pattern:"[1-9]" doc:"How long work may be due while no attempt runs: 10s or more. Default: 2m."`
	ResolveAfter   Duration `json:"resolve_after,omitzero" pattern:"[1-9]" doc:"How long a rule must not hold before the event that says so. Default: 5m."`
	Off            []string `json:"off,omitzero" enum:"deadline_near,oldest_due,dlq_depth,dlq_age,provider_down,tenants_down,no_worker,auto_redrives_spent,endpoint_gone,order_held" doc:"Rules that never fire for this queue."`
}

// Alert is a rule that holds for a queue, a schedule or a source.
type Alert struct {
	Text     string `json:"text" doc:"For a person."`
	Rule     string `json:"rule"`
	Queue    string `json:"queue" doc:"Empty if it is about a schedule or a source."`
	Schedule string `json:"schedule,omitzero"`
	Source   string `json:"source,omitzero"`
	Since    Time   `json:"since" format:"date-time"`
	Count    int    `json:"count" doc:"The deliveries that it is about, for tenants_down the tenants, and for a schedule or a source 1. Counting may stop at 10000, and for auto_redrives_spent at 1000."`
}

// Subject returns what the alert is about, as a noun and a name.
func (a Alert) Subject() (noun, name string) {
	switch {
	case a.Schedule != "":
		return "schedule", a.Schedule
	case a.Source != "":
		return "source", a.Source
	}
	return "queue", a.Queue
}

// The states in an AlertEvent.
const (
	AlertFiring   = "firing"
	AlertResolved = "resolved"
)

// AlertEvent says that an alert has fired or resolved.
type AlertEvent struct {
	Alert
	State string `json:"state"`
}

// Alerts walks those that are firing, by queue and rule.
func (c *Client) Alerts(ctx context.Context) iter.Seq2[Alert, error] {
	return all(func(page Page) (List[Alert], error) { return get[List[Alert]](ctx, c, "alert/list", page) })
}
