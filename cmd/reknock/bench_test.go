package main

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/store/storetest"
)

const (
	batchSize  = 100
	publishers = 8
	workers    = 8
)

// BenchmarkPublishConsumeAck drives a server process, with its default durability
// and logging, over loopback. An op is one delivery, from publish to accepted ack.
func BenchmarkPublishConsumeAck(b *testing.B) {
	b.Run("sqlite", func(b *testing.B) { publishConsumeAck(b, newNode(b, storetest.SQLite.New(b))) })
	// A server of its own for each run, so that none pays for the vacuum of the one before.
	b.Run("postgres", func(b *testing.B) { publishConsumeAck(b, newNode(b, storetest.StartPostgres(b).Location())) })
}

func publishConsumeAck(b *testing.B, n *node) {
	_, err := n.SetQueue(b.Context(), client.QueueSettings{Name: "q"})
	n.check(err)
	batches := int64(b.N+batchSize-1) / batchSize
	var begun, acked atomic.Int64
	errDone := errors.New("all are acked")

	b.ResetTimer()
	clients, ctx := errgroup.WithContext(b.Context())
	for range publishers {
		clients.Go(func() (err error) {
			for err == nil && begun.Add(1) <= batches {
				err = publishBatch(ctx, n.Client)
			}
			return err
		})
	}
	for range workers {
		clients.Go(func() error {
			for {
				done, err := ackBatch(ctx, n.Client)
				if err != nil {
					return err
				} else if acked.Add(done) == batches*batchSize {
					return errDone
				}
			}
		})
	}
	if err := clients.Wait(); !errors.Is(err, errDone) {
		b.Fatal(err)
	}
	b.ReportMetric(float64(acked.Load())/b.Elapsed().Seconds(), "deliveries/s")
}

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
