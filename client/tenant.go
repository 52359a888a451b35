package client

import (
	"context"
	"iter"
)

// TenantLimits hold for one tenant at a provider: over all of its queues, and on all nodes.
type TenantLimits struct {
	Rate        Rate `json:"rate,omitzero" doc:"The most attempts to start, such as 20/s."`
	Burst       int  `json:"burst,omitzero" minimum:"1" doc:"With rate: how many may start at once after a lull."`
	MaxInFlight int  `json:"max_in_flight,omitzero" minimum:"1" doc:"The most attempts at once."`
}

// TenantRef names a tenant at a provider. A tenant's name may hold any character, so it is no part of a path.
type TenantRef struct {
	Provider string `json:"provider" doc:"By default each queue is its own."`
	Tenant   string `json:"tenant" minLength:"1"`
}

// TenantSettings are one tenant's exceptions to its provider's per_tenant.
type TenantSettings struct {
	TenantRef
	TenantLimits
	Weight int `json:"weight,omitzero" minimum:"1" maximum:"1000" default:"1" doc:"How many leases it has in a turn."`
}

// Tenant is a tenant as it stands at a provider.
type Tenant struct {
	TenantSettings
	Pace
	Limits   TenantLimits `json:"limits" doc:"Those that hold: its own, and otherwise the provider's per_tenant."`
	Paused   bool         `json:"paused"`
	Waiting  int          `json:"waiting" doc:"Its pending and retrying deliveries, due or not."`
	InFlight int          `json:"in_flight"`
	Dead     int          `json:"dead"`
	Held     int          `json:"held" doc:"The same as waiting, while it is paused, throttled, down or recovering."`
	Effect   string       `json:"effect,omitzero" doc:"In the answer to an action: what that has done, for a person."`
}

// TenantFilter narrows a list of tenants. Its fields are joined by AND.
type TenantFilter struct {
	Provider  string `json:"provider,omitzero" minLength:"1"`
	Tenant    string `json:"tenant,omitzero" minLength:"1"`
	InTrouble bool   `json:"in_trouble,omitzero" doc:"Only those that are paused, throttled or down."`
}

// TenantAction is an operator's action on a tenant.
type TenantAction struct {
	TenantRef
	Action
}

// SetTenant changes those of a tenant's settings that are given and not zero.
func (c *Client) SetTenant(ctx context.Context, settings TenantSettings, options ...SetOption) (Tenant, error) {
	return repost[Tenant](ctx, c, "tenant/set", newSetRequest(settings, options))
}

// Tenant returns one tenant. Any name may be asked for.
func (c *Client) Tenant(ctx context.Context, ref TenantRef) (Tenant, error) {
	return get[Tenant](ctx, c, "tenant/get", ref)
}

// Tenants walks those that have settings, trouble or waiting work, by name.
func (c *Client) Tenants(ctx context.Context, filter TenantFilter) iter.Seq2[Tenant, error] {
	return all(func(page Page) (List[Tenant], error) { return get[List[Tenant]](ctx, c, "tenant/list", filter, page) })
}

// PauseTenant starts no more of a tenant's work. Attempts that are running go on, and new work is accepted.
func (c *Client) PauseTenant(ctx context.Context, ref TenantRef, reason string) (Tenant, error) {
	return repost[Tenant](ctx, c, "tenant/pause", TenantAction{ref, Action{reason}})
}

// ResumeTenant ends a pause.
func (c *Client) ResumeTenant(ctx context.Context, ref TenantRef, reason string) (Tenant, error) {
	return repost[Tenant](ctx, c, "tenant/resume", TenantAction{ref, Action{reason}})
}

// ProbeTenant has a tenant that is down or throttled tried now.
func (c *Client) ProbeTenant(ctx context.Context, ref TenantRef, reason string) (Tenant, error) {
	return post[Tenant](ctx, c, "tenant/probe", TenantAction{ref, Action{reason}})
}

// ResetTenant forgets all that was learned of a tenant.
func (c *Client) ResetTenant(ctx context.Context, ref TenantRef, reason string) (Tenant, error) {
	return post[Tenant](ctx, c, "tenant/reset", TenantAction{ref, Action{reason}})
}
