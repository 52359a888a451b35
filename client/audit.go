package client

import (
	"context"
	"iter"
)

// AuditEntry is one thing that an operator did, to one delivery, redrive, queue, provider, tenant, schedule or token.
type AuditEntry struct {
	At         Time     `json:"at" format:"date-time"`
	Actor      string   `json:"actor" doc:"The token's name; config for the config file, and reknock for the server itself."`
	Action     string   `json:"action" doc:"The route's verb, or skip for a schedule's ticks."`
	Reason     string   `json:"reason,omitzero"`
	Queue      string   `json:"queue,omitzero"`
	EventID    string   `json:"event_id,omitzero"`
	DeliveryID string   `json:"delivery_id,omitzero"`
	RedriveID  string   `json:"redrive_id,omitzero"`
	Provider   string   `json:"provider,omitzero"`
	Tenant     string   `json:"tenant,omitzero"`
	Schedule   string   `json:"schedule,omitzero"`
	Token      string   `json:"token,omitzero" doc:"The name of the token that was created or revoked."`
	Was        State    `json:"was,omitzero" doc:"The delivery's state before."`
	Attempts   *int     `json:"attempts,omitzero" doc:"The delivery's attempts before."`
	DeadFor    Duration `json:"dead_for,omitzero" doc:"How long the delivery had been dead."`
	Result     string   `json:"result" doc:"The state that it led to, or a word such as noted, corrected or created."`
	Detail     string   `json:"detail,omitzero" doc:"For a person: which settings changed, or that force was used."`
}

// AuditFilter narrows the audit trail. Its fields are joined by AND.
type AuditFilter struct {
	DeliveryID string `json:"delivery_id,omitzero" minLength:"1"`
	EventID    string `json:"event_id,omitzero" minLength:"1"`
	RedriveID  string `json:"redrive_id,omitzero" minLength:"1"`
	Schedule   string `json:"schedule,omitzero" minLength:"1"`
	Queue      string `json:"queue,omitzero" minLength:"1"`
	Tenant     string `json:"tenant,omitzero" minLength:"1"`
	Actor      string `json:"actor,omitzero" minLength:"1"`
	Action     string `json:"action,omitzero" minLength:"1"`
}

// Audit walks the audit entries that match, newest first.
func (c *Client) Audit(ctx context.Context, filter AuditFilter) iter.Seq2[AuditEntry, error] {
	return all(func(page Page) (List[AuditEntry], error) {
		return get[List[AuditEntry]](ctx, c, "audit/list", filter, page)
	})
}
