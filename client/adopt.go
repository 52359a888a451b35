package client

import (
	"context"
	"encoding/json"
	"net/url"
)

// AdoptRequest asks the server to take a broker's dead letters in.
type AdoptRequest struct {
	Action
	From  string `json:"from" minLength:"1" doc:"The broker's dead-letter queue. It is reached through the connector that the queue pushes to."`
	Limit int    `json:"limit" minimum:"1" doc:"The most messages to take, up to 1000."`
}

// Adopted counts what became of the messages that were taken.
type Adopted struct {
	New        int    `json:"new" doc:"Each is a new dead delivery."`
	Again      int    `json:"again" doc:"Reknock had sent them, and their deliveries are dead again."`
	Known      int    `json:"known" doc:"Copies of what it had already."`
	Live       int    `json:"live" doc:"Their deliveries have yet to end. The server holds them, and adopts them then."`
	SetAside   int    `json:"set_aside" doc:"Could not be taken in, and were moved to set_aside_in."`
	SetAsideIn string `json:"set_aside_in,omitzero"`
	Problem    string `json:"problem,omitzero" doc:"Why the last of those was set aside."`
	More       bool   `json:"more" doc:"It stopped at the limit, or after some seconds, and not for want of messages."`
}

// ImportRequest hands over work that has died somewhere else.
type ImportRequest struct {
	Action
	Items []DeadLetter `json:"items" maxItems:"1000"`
}

// DeadLetter is a piece of work that has died outside Reknock.
type DeadLetter struct {
	ID            string            `json:"id" minLength:"1" doc:"For its event. The same id again is the same delivery."`
	Key           string            `json:"key,omitzero" doc:"Of the delivery that it came from, if Reknock sent it. That goes before the id."`
	Payload       json.RawMessage   `json:"payload,omitzero" required:"true"`
	Headers       map[string]string `json:"headers,omitzero"`
	Entity        string            `json:"entity,omitzero"`
	Tenant        string            `json:"tenant,omitzero"`
	Class         string            `json:"class,omitzero" default:"imported"`
	Error         string            `json:"error,omitzero"`
	Attempts      int               `json:"attempts,omitzero" minimum:"1" default:"1" doc:"How often it was tried."`
	FirstFailedAt Time              `json:"first_failed_at,omitzero" format:"date-time"`
	DiedAt        Time              `json:"died_at,omitzero" format:"date-time" doc:"One that was redriven has died again if this is later than it was before."`
}

// The results of importing a dead letter.
const (
	ImportedNew   = "new"
	ImportedAgain = "again"
	ImportedKnown = "known"
	ImportedLive  = "live"
)

// Imported is the fate of one dead letter.
type Imported struct {
	DeliveryID string `json:"delivery_id,omitzero"`
	Result     string `json:"result,omitzero" doc:"new; again, if its delivery is dead again; known; or live, if its delivery has yet to end, so that it must be offered again."`
	Error      *Error `json:"error,omitzero" doc:"In place of the rest."`
}

// Adopt moves messages from a broker's dead-letter queue into the DLQ of a queue that pushes to that broker.
func (c *Client) Adopt(ctx context.Context, queue string, request AdoptRequest) (Adopted, error) {
	return post[Adopted](ctx, c, "queue/dlq/adopt/"+url.PathEscape(queue), request)
}

// Import makes dead deliveries of up to 1,000 dead letters, and returns their results in order. It is safe to repeat.
func (c *Client) Import(ctx context.Context, queue string, request ImportRequest) ([]Imported, error) {
	results, err := repost[Results[Imported]](ctx, c, "queue/dlq/import/"+url.PathEscape(queue), request)
	return results.Items, err
}
