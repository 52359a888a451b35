package client

import (
	"context"
	"iter"
)

// Connector is a way to a broker or a mail server, as the node that answers last saw it.
type Connector struct {
	Name  string `json:"name"`
	Kind  string `json:"kind" doc:"rabbitmq, sqs, redis, kafka or smtp."`
	State string `json:"state" doc:"starting, healthy or down."`
	Since Time   `json:"since" format:"date-time"`
	Error string `json:"error,omitzero" doc:"While it is down."`
}

// Connectors walks the connectors that the server's config declares, by name.
func (c *Client) Connectors(ctx context.Context) iter.Seq2[Connector, error] {
	return all(func(page Page) (List[Connector], error) { return get[List[Connector]](ctx, c, "connector/list", page) })
}
