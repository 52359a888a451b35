package client

import (
	"context"
	"iter"
	"net/url"
)

// ProviderSettings are the limits of the outside dependency behind one or more queues. They hold
// for all of those queues together, on all nodes, and for pushes and workers alike.
type ProviderSettings struct {
	Name        string        `json:"name" doc:"Letters, digits, '.', '_' and '-', up to 128."`
	Rate        Rate          `json:"rate,omitzero" doc:"The most attempts to start, such as 100/s or 600/m. Default: as many as it accepts."`
	Burst       int           `json:"burst,omitzero" minimum:"1" doc:"With rate: how many may start at once after a lull. Without it they are spaced evenly."`
	MaxInFlight int           `json:"max_in_flight,omitzero" minimum:"1" doc:"The most attempts at once. Default: 64 for pushes, and any number for workers."`
	Adaptive    *bool         `json:"adaptive,omitzero" doc:"Learn a rate from throttles, and hold work back during an outage. Default: true."`
	PerTenant   *TenantLimits `json:"per_tenant,omitzero" doc:"Limits that hold for each tenant by itself, unless tenant/set gives it others."`
}

// The states of a provider.
const (
	ProviderHealthy   = "healthy"
	ProviderThrottled = "throttled"
	ProviderDown      = "down"
)

// Pace is what has been learned of a provider, or of one of its queues or tenants.
type Pace struct {
	State           string `json:"state" doc:"healthy, throttled or down."`
	Since           Time   `json:"since,omitzero" format:"date-time" doc:"Unless it is healthy."`
	Recovering      bool   `json:"recovering,omitzero" doc:"It is healthy after an outage, and waiting work is being let back in."`
	LearnedRate     Rate   `json:"learned_rate,omitzero"`
	LearnedInFlight int    `json:"learned_in_flight,omitzero"`
	PausedUntil     Time   `json:"paused_until,omitzero" format:"date-time" doc:"After a throttle."`
	NextProbeAt     Time   `json:"next_probe_at,omitzero" format:"date-time" doc:"While it is down, unless a probe is running."`
	Class           string `json:"class,omitzero" doc:"While it is down: of the last failure."`
}

// Provider is a provider as it stands.
type Provider struct {
	ProviderSettings
	Pace
	ManagedByConfig bool           `json:"managed_by_config,omitzero" doc:"The server's config file declares it, so the API cannot set it."`
	InFlight        int            `json:"in_flight"`
	Held            int            `json:"held" doc:"The waiting deliveries of its queues, due or not, while it is throttled, down or recovering."`
	Queues          []QueuePace    `json:"queues,omitzero" doc:"Up to 100 of its queues that are in trouble of their own."`
	Tenants         *TenantTrouble `json:"tenants,omitzero" doc:"If any of its tenants are in trouble of their own."`
	Effect          string         `json:"effect,omitzero" doc:"In the answer to a probe or a reset: what that has done, for a person."`
}

// QueuePace is a queue that is throttled or down, while others of its provider are not.
type QueuePace struct {
	Queue string `json:"queue"`
	Pace
}

// TenantTrouble counts the tenants of a provider.
type TenantTrouble struct {
	Paused    int `json:"paused"`
	Throttled int `json:"throttled"`
	Down      int `json:"down"`
}

// SetProvider changes those of a provider's settings that are given and not zero. What has been learned stays.
func (c *Client) SetProvider(ctx context.Context, settings ProviderSettings, options ...SetOption) (Provider, error) {
	return repost[Provider](ctx, c, "provider/set", newSetRequest(settings, options))
}

// Provider returns one provider.
func (c *Client) Provider(ctx context.Context, name string) (Provider, error) {
	return get[Provider](ctx, c, "provider/get/"+url.PathEscape(name))
}

// Providers walks all providers, by name.
func (c *Client) Providers(ctx context.Context) iter.Seq2[Provider, error] {
	return all(func(page Page) (List[Provider], error) { return get[List[Provider]](ctx, c, "provider/list", page) })
}

// ProbeProvider has a provider that is down or paused tried now.
func (c *Client) ProbeProvider(ctx context.Context, name, reason string) (Provider, error) {
	return post[Provider](ctx, c, "provider/probe/"+url.PathEscape(name), Action{reason})
}

// ResetProvider forgets all that was learned of a provider, and of its queues and tenants.
func (c *Client) ResetProvider(ctx context.Context, name, reason string) (Provider, error) {
	return post[Provider](ctx, c, "provider/reset/"+url.PathEscape(name), Action{reason})
}
