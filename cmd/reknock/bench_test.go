package main

import (
	"context"
	"crypto/rand"
	"strings"
	"time"

	"github.com/reknock/reknock/client"
)

const batchSize = 100

var payload = []byte(`"` + strings.Repeat("x", 254) + `"`)

// publishBatch gives its events random ids, as clients do. They cost more than the server's own.
func publishBatch(ctx context.Context, c *client.Client) error {
	events := make([]client.Event, batchSize)
	for i := range events {
		events[i] = client.Event{ID: rand.Text(), Queues: []string{"q"}, Payload: payload}
	}
	results, err := c.PublishBatch(ctx, events)
	for _, result := range results {
		if result.Error != nil {
			return result.Error
		}
	}
	return err
}

func ackBatch(ctx context.Context, c *client.Client) (int64, error) {
	leases, err := c.Consume(ctx, client.ConsumeRequest{Queue: "q", Max: batchSize, Wait: client.Duration(time.Minute)})
	if err != nil {
		return 0, err
	}
	acks := make([]client.Settlement, len(leases))
	for i, lease := range leases {
		acks[i] = client.Ack{Receipt: lease.Receipt}
	}
	results, err := c.SettleBatch(ctx, acks)
	for _, result := range results {
		if result.Error != nil {
			return 0, result.Error
		}
	}
	return int64(len(results)), err
}
