package main

import (
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/testkit/storetest"
)

// BenchmarkRetention runs a full load for four minutes against a retention of 1 s, and logs what each minute left.
func BenchmarkRetention(b *testing.B) {
	patience = time.Hour
	b.Run("sqlite", func(b *testing.B) { loadWithRetention(b, newNode(b, storetest.SQLite.New(b))) })
	b.Run("postgres", func(b *testing.B) { loadWithRetention(b, newNode(b, storetest.StartPostgres(b).Location())) })
}

func loadWithRetention(b *testing.B, n *node) {
	_, err := n.SetQueue(b.Context(), client.QueueSettings{Name: "q", Retention: client.Duration(time.Second)})
	n.check(err)
	var acked atomic.Int64
	var stop atomic.Bool
	var clients errgroup.Group
	for range 16 { // each acks what it publishes, so that no backlog takes up room
		clients.Go(func() (err error) {
			for done := int64(0); err == nil && !stop.Load(); acked.Add(done) {
				if err = publishBatch(b.Context(), n.Client); err == nil {
					done, err = ackBatch(b.Context(), n.Client)
				}
			}
			return err
		})
	}
	for minute := range 4 {
		most := 0
		for range 60 {
			time.Sleep(time.Second)
			q, err := n.Queue(b.Context(), "q")
			n.check(err)
			most = max(most, q.Counts.Delivered)
		}
		b.Logf("minute %d: %d deliveries/s, at most %d kept, %.0f MB", minute+1, acked.Swap(0)/60, most, n.metric("reknock_store_bytes")/1e6)
	}
	stop.Store(true)
	n.check(clients.Wait())
}
