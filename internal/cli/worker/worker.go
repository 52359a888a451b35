// Package worker runs a command for each delivery of a queue.
package worker

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/reknock/reknock/client"
)

const (
	pollTime      = 30 * time.Second
	retryInterval = time.Second
	// settleTime is how long an outcome is offered to a server that is away. Even
	// a late ack is accepted, and spares the provider a repeat.
	settleTime = 2 * time.Minute
	// minBeat bounds the heartbeats of a worker whose clock is ahead of the server's.
	minBeat = 100 * time.Millisecond
)

// Worker is the settings of a run.
type Worker struct {
	Client         *client.Client
	Queue          string
	Command        []string
	Concurrency    int
	Lease          client.Duration
	Count          int // stop after this many attempts, unless it is 0
	UntilIdle      bool
	Stdout, Stderr io.Writer
	Log            *slog.Logger

	begun   atomic.Int64
	reached atomic.Bool
}

// Run works until ctx ends, and then lets the running commands finish, or kills them when
// hard ends. It outlasts a restart of the server, and stops on what waiting cannot mend,
// such as a wrong token or a command that does not start.
func (w *Worker) Run(ctx, hard context.Context) error {
	defer context.AfterFunc(ctx, func() { w.Log.Info("stopping once the running commands finish; a second signal kills them") })()
	group, ctx := errgroup.WithContext(ctx)
	for range w.Concurrency {
		group.Go(func() error {
			for ctx.Err() == nil && (w.Count == 0 || w.begun.Add(1) <= int64(w.Count)) {
				lease, err := w.take(ctx)
				if lease == nil {
					return err
				}
				if err := w.attempt(hard, *lease); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

// take waits for a lease. It returns none if the run is over.
func (w *Worker) take(ctx context.Context) (*client.Lease, error) {
	// The same id throughout, so that a lease whose answer was lost is found again.
	request := client.ConsumeRequest{Queue: w.Queue, Lease: w.Lease, RequestID: uuid.NewString()}
	for ctx.Err() == nil {
		// The first call returns at once: a server that was never there is a mistake, and no outage.
		if request.Wait = 0; w.reached.Load() && !w.UntilIdle {
			request.Wait = client.Duration(pollTime)
		}
		leases, err := w.Client.Consume(ctx, request)
		switch {
		case len(leases) > 0:
			w.reached.Store(true)
			return &leases[0], nil
		case err == nil && w.UntilIdle:
			return nil, nil
		case err == nil:
			w.reached.Store(true)
		case ctx.Err() != nil:
			w.handBack(context.WithoutCancel(ctx), request)
		case !w.reached.Load() || !passing(err):
			return nil, err
		default:
			w.rest(ctx, err)
		}
	}
	return nil, nil
}

// handBack releases what a poll may have been granted just as it was called off.
func (w *Worker) handBack(ctx context.Context, request client.ConsumeRequest) {
	ctx, cancel := context.WithTimeout(ctx, retryInterval)
	defer cancel()
	request.Wait = 0
	leases, _ := w.Client.Consume(ctx, request) // failing this, the lease runs out
	for _, lease := range leases {
		_, _ = w.Client.Settle(ctx, client.Release{Receipt: lease.Receipt})
	}
}

// attempt fails only if the command cannot be started.
func (w *Worker) attempt(ctx context.Context, lease client.Lease) error {
	log := w.Log.With("event_id", lease.EventID, "delivery_id", lease.DeliveryID, "attempt", lease.Attempt)
	running, stop := context.WithCancel(ctx)
	go func() {
		defer stop()
		if err := w.heartbeat(running, lease); err != nil {
			log.Warn("killing the command: its lease is lost, or it has reached the queue's timeout", "error", err)
		}
	}()
	outcome, startErr := w.execute(running, lease)
	stop()

	settled, err := w.settle(ctx, outcome)
	if nack, failed := outcome.(client.Nack); err != nil {
		log.Error("the outcome was not recorded", "error", err)
	} else if failed {
		log.Warn("attempt failed", "class", nack.Class, "state", settled.State)
	} else if startErr == nil {
		log.Info("attempt succeeded", "state", settled.State)
	}
	return startErr
}

// heartbeat keeps the lease until ctx ends. It returns early only if the lease is lost.
func (w *Worker) heartbeat(ctx context.Context, lease client.Lease) error {
	for until := lease.LeaseUntil; ; {
		select {
		case <-time.After(max(min(time.Until(until.Std()), w.Lease.Std())/3, minBeat)):
		case <-ctx.Done():
			return nil
		}
		beat, cancel := context.WithTimeout(ctx, w.Lease.Std()/3)
		extended, err := w.Client.Settle(beat, client.Extend{Receipt: lease.Receipt, Lease: w.Lease})
		if cancel(); err == nil {
			until = extended.LeaseUntil
		} else if client.CodeOf(err) == client.CodeStaleReceipt {
			return err
		}
	}
}

// settle makes one try even if ctx has ended.
func (w *Worker) settle(ctx context.Context, outcome client.Settlement) (client.Settled, error) {
	ctx, cancel := context.WithTimeout(ctx, settleTime)
	defer cancel()
	for {
		try, cancel := context.WithTimeout(context.WithoutCancel(ctx), pollTime)
		settled, err := w.Client.Settle(try, outcome)
		cancel()
		if err == nil || !passing(err) || ctx.Err() != nil {
			return settled, err
		}
		w.rest(ctx, err)
	}
}

func (w *Worker) rest(ctx context.Context, cause error) {
	w.Log.Warn("the server is away; trying again", "error", cause)
	select {
	case <-time.After(retryInterval):
	case <-ctx.Done():
	}
}

// passing reports whether the same call may work later.
func passing(err error) bool {
	refusal, answered := errors.AsType[*client.Error](err)
	return !answered || refusal.Status >= http.StatusInternalServerError || refusal.Status == http.StatusTooManyRequests
}
