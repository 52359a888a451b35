package client

import (
	"context"
	"encoding/json"
)

// BeginRequest asks to begin an effect.
type BeginRequest struct {
	Key     string `json:"key" minLength:"1" doc:"Names the effect within its queue. Up to 255 bytes of printable UTF-8."`
	Receipt string `json:"receipt"`
}

// The states of an Effect.
const (
	EffectFresh   = "fresh"   // go ahead
	EffectUnknown = "unknown" // go ahead, but an earlier holder vanished, and it may have happened
	EffectBusy    = "busy"    // another lease has it
	EffectApplied = "applied"
)

// Effect answers a BeginRequest.
type Effect struct {
	State  string          `json:"state" doc:"fresh: go ahead. unknown: it is yours, but an earlier holder vanished, and it may have happened. busy: another lease has it; release, and come back. applied: it has happened."`
	Result json.RawMessage `json:"result,omitzero" doc:"If it was applied with one."`
}

// FinishRequest reports on an effect that was begun.
type FinishRequest struct {
	BeginRequest
	Applied bool            `json:"applied" doc:"false says that it has not happened. If that is in doubt, do not finish."`
	Result  json.RawMessage `json:"result,omitzero" doc:"With applied: any JSON value, up to 1 MiB, for those who begin it later."`
}

// Finished answers a FinishRequest.
type Finished struct {
	Applied bool `json:"applied" doc:"Whether the effect now stands as applied, by this report or another."`
}

// BeginEffect is the first half of [Once], which most callers want.
func (c *Client) BeginEffect(ctx context.Context, request BeginRequest) (Effect, error) {
	return repost[Effect](ctx, c, "once/begin", request)
}

// FinishEffect is its second half.
func (c *Client) FinishEffect(ctx context.Context, request FinishRequest) (Finished, error) {
	return repost[Finished](ctx, c, "once/finish", request)
}
