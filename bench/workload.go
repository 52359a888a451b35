package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"
)

// queue is a running system, as its own client library shows it.
type queue interface {
	// publish returns once all of the jobs are on disk. Each producer has a number.
	publish(ctx context.Context, producer int, payloads [][]byte) error
	// work calls handle for each job, and then completes it, until ctx ends.
	work(ctx context.Context, handle func(payload []byte)) error
	// completed asks how many completions are committed.
	completed(ctx context.Context) (int, error)
}

// opener starts a system. It leaves the stopping to the cleanup, even if it fails.
type opener func(context.Context, *cleanup) (queue, error)

// workload has producers that publish as fast as they are answered, and yields completions a second. With a
// Rate it has that many jobs a second instead, and yields the median milliseconds from publish to handler.
// node/workload.ts does the same for the clients in Node.js.
type workload struct {
	Producers, PerCall int
	Rate               int
	Window             time.Duration

	// Crowd and Revoked are for node/tenants.ts, which runs in place of all that.
	Crowd   int
	Revoked bool
}

// backlog is how far producers may be ahead of the handlers. Without a bound
// they take the cores from them, and the figure says little about what a system can sustain.
const backlog = 10_000

// warmUp precedes the window, for compilers, caches and the backlog.
func warmUp(window time.Duration) time.Duration { return min(window/4, 3*time.Second) }

func (w workload) on(open opener) trial {
	return cleanly(func(ctx context.Context, c *cleanup) (float64, error) {
		q, err := open(ctx, c)
		if err != nil {
			return 0, err
		} else if w.Rate > 0 {
			return w.latency(ctx, q)
		}
		return w.flood(ctx, q, func(ctx context.Context) (float64, error) { return rateOf(ctx, w.Window, q.completed) })
	})
}

// flood keeps a queue as busy as it can be while measure runs.
func (w workload) flood(ctx context.Context, q queue, measure trial) (float64, error) {
	room := semaphore.NewWeighted(backlog)
	load := []task{func(ctx context.Context) error { return q.work(ctx, func([]byte) { room.Release(1) }) }}
	for producer := range w.Producers {
		load = append(load, repeatedly(func(ctx context.Context) error {
			if err := room.Acquire(ctx, int64(w.PerCall)); err != nil {
				return err
			}
			return q.publish(ctx, producer, payloads(w.PerCall))
		}))
	}
	return under(ctx, load, measure)
}

func (w workload) latency(ctx context.Context, q queue) (float64, error) {
	var waits waits
	from, tick := time.Now().Add(warmUp(w.Window)), time.Tick(time.Second/time.Duration(w.Rate))
	produce := repeatedly(func(ctx context.Context) error { <-tick; return q.publish(ctx, 0, payloads(1)) })
	work := func(ctx context.Context) error { return q.work(ctx, func(payload []byte) { waits.add(payload, from) }) }
	// With a few producers, one slow publish does not put off the next.
	return under(ctx, []task{work, produce, produce, produce, produce}, func(ctx context.Context) (float64, error) {
		if err := sleep(ctx, time.Until(from)+w.Window); err != nil {
			return 0, err
		}
		return waits.median()
	})
}

// waits are milliseconds from publish to handler.
type waits struct {
	sync.Mutex
	all []float64
}

func (w *waits) add(payload []byte, from time.Time) {
	now := time.Now()
	var job struct{ At int64 }
	if json.Unmarshal(payload, &job) == nil && job.At >= from.UnixMicro() {
		w.Lock()
		defer w.Unlock()
		w.all = append(w.all, now.Sub(time.UnixMicro(job.At)).Seconds()*1000)
	}
}

func (w *waits) median() (float64, error) {
	w.Lock()
	defer w.Unlock()
	if len(w.all) == 0 {
		return 0, errors.New("no job reached a handler")
	}
	return median(w.all), nil
}

var padding = strings.Repeat("x", 224)

// payloads have 256 bytes each.
func payloads(n int) [][]byte {
	all, payload := make([][]byte, n), fmt.Appendf(nil, `{"at":%d,"pad":"%s"}`, time.Now().UnixMicro(), padding)
	for i := range all {
		all[i] = payload
	}
	return all
}

// rateOf returns how fast a count rises over a window.
func rateOf(ctx context.Context, window time.Duration, count func(context.Context) (int, error)) (_ float64, err error) {
	var counts [2]int
	var at [2]time.Time
	for i, wait := range []time.Duration{warmUp(window), window} {
		if err := sleep(ctx, wait); err != nil {
			return 0, err
		}
		at[i] = time.Now() // a count is of when it was asked for, however long it takes
		if counts[i], err = count(ctx); err != nil {
			return 0, err
		}
	}
	return float64(counts[1]-counts[0]) / at[1].Sub(at[0]).Seconds(), nil
}

type task func(context.Context) error

func repeatedly(step task) task {
	return func(ctx context.Context) (err error) {
		for err == nil && ctx.Err() == nil {
			err = step(ctx)
		}
		return err
	}
}

// under runs measure beside a load, and fails if any of that ends before it.
func under(ctx context.Context, load []task, measure trial) (figure float64, _ error) {
	measured := errors.New("measured")
	group, ctx := errgroup.WithContext(ctx)
	for _, t := range load {
		group.Go(func() error { return cmp.Or(t(ctx), errors.New("a client has stopped")) })
	}
	group.Go(func() (err error) {
		figure, err = measure(ctx)
		return cmp.Or(err, measured)
	})
	if err := group.Wait(); !errors.Is(err, measured) {
		return 0, err
	}
	return figure, nil
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
