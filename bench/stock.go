package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/reknock/reknock/client"
)

// stock is what a store holds before a trial begins.
type stock struct {
	finished, due, delayed int // deliveries of the queue that the work goes through
	queues                 int // others, which stay idle
	tenants                int // that the deliveries are divided among
}

const farOff = client.Duration(30 * 24 * time.Hour)

// stocked is a store that was filled once, through the API. Trials get copies, since they would add to it.
type stocked struct {
	db  string
	err error
	cleanup
}

func (b *bench) close() {
	for _, s := range b.stores {
		s.run()
	}
	if b.other != nil {
		b.other.close()
	}
}

// stockedNode returns one that is yet to be started.
func (b *bench) stockedNode(ctx context.Context, c *cleanup, s stock) (*node, error) {
	n, err := b.newNode(c)
	if err != nil || s == (stock{}) {
		return n, err
	}
	if b.stores[s] == nil {
		log.Printf("filling a store with %+v", s)
		b.stores[s] = &stocked{}
		b.stores[s].err = b.fill(ctx, b.stores[s], s)
	}
	if err := b.stores[s].err; err != nil {
		return nil, err
	}
	return n, copyFile(b.stores[s].db, n.db)
}

func (b *bench) fill(ctx context.Context, store *stocked, s stock) error {
	n, err := b.newNode(&store.cleanup)
	if err != nil {
		return err
	}
	store.db = n.db
	if err := n.open(ctx, "--log-level", "warn"); err != nil {
		return err
	}
	defer n.stop() // that leaves all of it in the one file
	return n.stock(ctx, s)
}

func (n *node) stock(ctx context.Context, s stock) error {
	n.tenants = s.tenants
	err := inParts(ctx, s.queues, 1, func(ctx context.Context, i, _ int) error {
		name := fmt.Sprint("idle-", i)
		return n.set(ctx, "queue", client.QueueSettings{Name: name, Topics: []string{name + ".>"}})
	})
	if err == nil && s.finished > 0 {
		_, err = workload{Producers: 8, PerCall: 500}.flood(ctx, n, func(ctx context.Context) (float64, error) {
			return 0, awaitCompleted(ctx, n, s.finished)
		})
	}
	if err == nil { // what the flood has left
		err = n.Work(ctx, queueName, func(context.Context, *client.Work) error { return nil }, client.WorkOptions{Concurrency: goHandlers, UntilIdle: true})
	}
	if err != nil {
		return err
	}
	return cmp.Or(n.publishMany(ctx, s.due, 0), n.publishMany(ctx, s.delayed, farOff))
}

func awaitCompleted(ctx context.Context, q queue, want int) error {
	for {
		if done, err := q.completed(ctx); err != nil || done >= want {
			return err
		} else if err := sleep(ctx, 100*time.Millisecond); err != nil {
			return err
		}
	}
}

func (n *node) publishMany(ctx context.Context, count int, delay client.Duration) error {
	return inParts(ctx, count, 1000, func(ctx context.Context, _, size int) error { return n.publishAll(ctx, payloads(size), delay) })
}

// inParts does so many of something, a few parts at a time.
func inParts(ctx context.Context, total, partSize int, do func(ctx context.Context, first, size int) error) error {
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(4)
	for first := 0; first < total && running.Err() == nil; first += partSize {
		group.Go(func() error { return do(running, first, min(partSize, total-first)) })
	}
	return cmp.Or(group.Wait(), ctx.Err())
}

func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return cmp.Or(err, target.Sync(), target.Close())
}
