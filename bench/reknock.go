package main

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/reknock/reknock/client"
)

const (
	queueName = "bench"
	token     = "a-token-for-the-benchmark"
	// A Go worker has one poll out at a time, and each of its slots is taken until the ack is committed. One alone leaves the server idle.
	goWorkers, goHandlers = 2, 2000
)

// node is a Reknock server, with its default durability and logging, and a client of it.
type node struct {
	*process
	*client.Client
	program, db string
	tenants     int // that events name in turn, or 0
	events      atomic.Int64
}

func (b *bench) newNode(c *cleanup) (*node, error) {
	p, err := newProcess(c)
	if err != nil {
		return nil, err
	}
	return &node{process: p, Client: client.New(p.address(), token), program: b.program, db: p.file("reknock.db")}, nil
}

func (n *node) serve(flags ...string) error {
	if n.program == "" {
		return errors.New("REKNOCK_BIN must be the whole path of the server; make sets it")
	}
	command := []string{"env", "REKNOCK_TOKEN=" + token, n.program, "serve", "--listen", n.address(), "--db", n.db, "--allow-target", "127.0.0.1"}
	return n.start("Reknock", append(command, flags...), "TERM", client.New(n.address(), token, client.WithRetries(0)).Ready)
}

// open starts the server, and gives it the queue that the work goes through.
func (n *node) open(ctx context.Context, flags ...string) error {
	if err := n.serve(flags...); err != nil {
		return err
	}
	return n.set(ctx, "queue", client.QueueSettings{Name: queueName})
}

// set gives a queue or a provider its settings. It goes around the SDK, whose calls an earlier build would refuse.
func (n *node) set(ctx context.Context, what string, settings any) error {
	body, err := json.Marshal(settings)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+n.address()+"/v1/"+what+"/set", bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if answer, err := io.ReadAll(response.Body); err != nil || response.StatusCode != http.StatusOK {
		return cmp.Or(err, fmt.Errorf("%s/set: %s", what, answer))
	}
	return nil
}

// startReknock starts one on SQLite, with a copy of a stocked store.
func (b *bench) startReknock(ctx context.Context, c *cleanup, s stock) (*node, error) {
	n, err := b.stockedNode(ctx, c, s)
	if err != nil {
		return nil, err
	}
	if err := n.open(ctx); err != nil {
		return nil, err
	}
	q, err := n.Queue(ctx, queueName)
	if err == nil && (q.Counts.Delivered < s.finished || q.Counts.Pending != s.due+s.delayed) {
		err = fmt.Errorf("the store has %+v, and should have %+v", q.Counts, s)
	}
	return n, err
}

func (b *bench) openReknock(s stock) opener {
	return func(ctx context.Context, c *cleanup) (queue, error) { return b.startReknock(ctx, c, s) }
}

func (b *bench) openReknockOnPostgres(ctx context.Context, c *cleanup) (queue, error) {
	url, err := b.startPostgres(ctx, c)
	if err != nil {
		return nil, err
	}
	n, err := b.newNode(c)
	if err != nil {
		return nil, err
	}
	n.db = url
	return n, n.open(ctx)
}

// event has a random id, as most that clients choose are. That is the worst case for an index.
func (n *node) event(payload []byte) client.Event {
	e := client.Event{ID: rand.Text(), Queues: []string{queueName}, Payload: payload}
	if n.tenants > 0 {
		e.Tenant = "tenant-" + strconv.FormatInt(n.events.Add(1)%int64(n.tenants), 10)
	}
	return e
}

// amongTenants has the events of a Reknock name so many.
func amongTenants(tenants int, open opener) opener {
	return func(ctx context.Context, c *cleanup) (queue, error) {
		q, err := open(ctx, c)
		if err == nil {
			q.(*node).tenants = tenants
		}
		return q, err
	}
}

func (n *node) publish(ctx context.Context, _ int, payloads [][]byte) error {
	if len(payloads) == 1 {
		_, err := n.Publish(ctx, n.event(payloads[0]))
		return err
	}
	return n.publishAll(ctx, payloads, 0)
}

func (n *node) publishAll(ctx context.Context, payloads [][]byte, delay client.Duration) error {
	events := make([]client.Event, len(payloads))
	for i, payload := range payloads {
		events[i] = n.event(payload)
		events[i].Delay = delay
	}
	results, err := n.PublishBatch(ctx, events)
	for _, result := range results {
		if result.Error != nil {
			return cmp.Or[error](err, result.Error)
		}
	}
	return err
}

func (n *node) work(ctx context.Context, handle func([]byte)) error {
	handler := client.Handler(func(_ context.Context, w *client.Work) error { handle(w.Payload); return nil })
	workers, ctx := errgroup.WithContext(ctx)
	for range goWorkers {
		workers.Go(func() error { return n.Work(ctx, queueName, handler, client.WorkOptions{Concurrency: goHandlers}) })
	}
	return workers.Wait()
}

func (n *node) completed(ctx context.Context) (int, error) {
	q, err := n.Queue(ctx, queueName)
	return q.Counts.Delivered, err
}
