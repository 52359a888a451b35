package client

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"
)

const (
	defaultLease = 10 * time.Second
	// defaultDrain and lastWord are within the 30 s after which Kubernetes kills a process.
	defaultDrain = 25 * time.Second
	// lastWord is how long a worker has to report on the handlers that it has cut off.
	lastWord = 3 * time.Second

	pollTime = 20 * time.Second
	// complaintGap is the least time between two log lines about one outage.
	complaintGap = 30 * time.Second
)

// Handler makes one attempt at a delivery. Nil means delivered. An error is retried, unless it is
// a [Failure], [Obsolete] or [Postpone] that says otherwise; those of the network, and those that
// carry an HTTP status, are classed as for a push.
//
// ctx ends when the delivery is cancelled, when the lease is lost, at the queue's timeout, at the deadline,
// and when a shutdown has waited long enough. [context.Cause] says which.
type Handler func(ctx context.Context, work *Work) error

// WorkOptions are a worker's settings. The zero value is fit for production.
type WorkOptions struct {
	// Concurrency is how many handlers run at once. The default is 1.
	Concurrency int
	// Lease is how soon the deliveries of a worker that was killed are given up on. The default is 10s.
	// It does not bound a handler, for which heartbeats keep the lease.
	Lease time.Duration
	// Drain is how long running handlers may go on once the worker stops. The default is 25s.
	Drain time.Duration
	// Cutoff ends the drain early, if it is closed.
	Cutoff <-chan struct{}
	// Limit, if set, stops the worker after so many attempts.
	Limit int
	// UntilIdle stops the worker once nothing is running and nothing can be had.
	UntilIdle bool
	// Log is told of trouble, and of each success at the debug level. The default is slog's.
	Log *slog.Logger
}

// worker is one call of Work or of Wake.
type worker struct {
	WorkOptions
	client  *Client
	queue   string
	handler Handler
	receipt string // of the one lease to take, for Wake
	begun   int

	handlers            context.Context // ends with the drain
	reporting           context.Context // ends a little after that
	over                watch           // of the attempts that have ended without one
	attempts            sync.WaitGroup
	running, held       atomic.Int64  // handlers, and leases whose outcome is not yet recorded
	freed               chan struct{} // tells that either has fallen
	outage, badProgress seldom
}

// Work runs handler on the deliveries of a queue until ctx ends. Then it lets the running handlers
// finish for a while, releases the work of those that do not, and returns nil.
//
// It outlasts an absence of the server. It returns an error for what waiting cannot mend,
// such as a wrong token or an unknown queue.
func (c *Client) Work(ctx context.Context, queue string, handler Handler, options WorkOptions) error {
	w, err := c.newWorker(queue, handler, options)
	if err != nil {
		return err
	}
	if err := w.run(ctx); err != nil {
		return fmt.Errorf("the worker of queue %s has stopped: %w", queue, err)
	}
	return nil
}

func (c *Client) newWorker(queue string, handler Handler, options WorkOptions) (*worker, error) {
	if options.Concurrency < 0 || options.Limit < 0 || options.Lease < 0 || options.Drain < 0 {
		return nil, invalid("options", "cannot be negative")
	}
	options.Concurrency, options.Lease = cmp.Or(options.Concurrency, 1), cmp.Or(options.Lease, defaultLease)
	options.Drain, options.Log = cmp.Or(options.Drain, defaultDrain), cmp.Or(options.Log, slog.Default()).With("queue", queue)
	return &worker{WorkOptions: options, client: c, queue: queue, handler: handler, freed: make(chan struct{}, 1)}, nil
}

func (w *worker) run(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	defer w.drainAfter(ctx)()
	err := w.fillSlots(ctx)
	if err != nil && w.receipt == "" {
		w.Log.Error("the worker is stopping", "error", err)
		stop()
	}
	w.attempts.Wait()
	return err
}

// drainAfter sets up the contexts that outlive ctx. end is for when all attempts are over.
func (w *worker) drainAfter(ctx context.Context) (end func()) {
	var cutOff context.CancelCauseFunc
	w.reporting, end = context.WithCancel(context.WithoutCancel(ctx))
	w.handlers, cutOff = context.WithCancelCause(w.reporting)
	w.over.ctx, w.over.cancel = context.WithCancel(w.reporting)
	w.over.cancel()
	context.AfterFunc(ctx, func() {
		select {
		case <-time.After(w.Drain):
		case <-w.Cutoff:
		case <-w.reporting.Done():
		}
		cutOff(ErrShutdown)
		sleep(w.reporting, lastWord)
		end()
	})
	return end
}

// fillSlots takes as many leases as there is room for.
func (w *worker) fillSlots(ctx context.Context) error {
	for ctx.Err() == nil && (w.Limit == 0 || w.begun < w.Limit) {
		if room, wasBusy := w.room(), w.held.Load() > 0; room > 0 {
			leases, err := w.take(ctx, room)
			w.start(leases)
			idle := w.UntilIdle && len(leases.Items) == 0
			if err != nil || idle && !wasBusy {
				return err
			} else if !idle {
				continue
			}
		}
		select {
		case <-w.freed:
		case <-ctx.Done():
		}
	}
	return nil
}

// room allows twice as many leases as slots, since a slot goes to the next handler while its ack is on its way.
func (w *worker) room() int {
	room := min(w.Concurrency-max(int(w.running.Load()), int(w.held.Load())-w.Concurrency), mostItems)
	if w.Limit > 0 {
		return min(room, w.Limit-w.begun)
	}
	return room
}

// take makes one poll. Its id stays the same through an outage, so that leases whose answer was lost are found again.
func (w *worker) take(ctx context.Context, most int) (leases Leases, err error) {
	request := ConsumeRequest{Queue: w.queue, Max: most, Lease: Duration(w.Lease), RequestID: NewID(), Receipt: w.receipt}
	if !w.UntilIdle {
		request.Wait = Duration(pollTime)
	}
	err = w.persist(ctx, func() (err error) {
		leases, err = w.client.consume(ctx, request)
		return err
	})
	if ctx.Err() == nil {
		return leases, err
	}
	w.handBack(request)
	return Leases{}, nil
}

// handBack releases what a poll may have been granted just as it was called off. Failing that, the leases run out.
func (w *worker) handBack(request ConsumeRequest) {
	ctx, cancel := context.WithTimeout(w.reporting, longestPause)
	defer cancel()
	request.HeldOnly = true
	leases, _ := w.client.Consume(ctx, request)
	var releases []Settlement
	for _, lease := range leases {
		releases = append(releases, Release{Receipt: lease.Receipt})
	}
	if len(releases) > 0 {
		_, _ = w.client.SettleBatch(ctx, releases)
	}
}

func (w *worker) start(leases Leases) {
	n, received := len(leases.Items), time.Now()
	if n == 0 {
		return
	}
	w.attempts.Add(n)
	w.running.Add(int64(n))
	w.held.Add(int64(n))
	w.begun += n
	all := make([]*Work, n)
	for i := range all {
		all[i] = &Work{Lease: leases.Items[i], worker: w, began: received, limits: limitsOf(&leases.Items[i], leases.Now)}
		go all[i].attempt()
	}
	time.AfterFunc(unwatched, func() {
		for _, work := range all {
			work.watched()
		}
	})
}

// finish settles an attempt whose handler has returned. Only a quick success hands its slot on at once.
// A failure keeps it until it is recorded: the server must hear of a 429 before it hands out more.
func (w *worker) finish(work *Work, outcome Settlement) {
	if _, succeeded := outcome.(Ack); !succeeded || time.Since(work.began) >= quickHandler {
		work.settle(outcome, w.free)
		return
	}
	work.settle(outcome, w.letGo)
	w.vacate()
}

// free gives up an attempt's slot and its lease. Like vacate and letGo, it never blocks.
func (w *worker) free() {
	w.running.Add(-1)
	w.letGo()
}

func (w *worker) vacate() {
	w.running.Add(-1)
	w.noteFreed()
}

func (w *worker) letGo() {
	w.held.Add(-1)
	w.noteFreed()
	w.attempts.Done()
}

func (w *worker) noteFreed() {
	select {
	case w.freed <- struct{}{}:
	default:
	}
}

// persist repeats a call for as long as the server is away and ctx lasts, and says so.
func (w *worker) persist(ctx context.Context, call func() error) error {
	return w.persistAfter(ctx, call(), time.Time{}, call)
}

// persistAfter goes on from a first try that ended with err. It begins no call after end, if there is one.
func (w *worker) persistAfter(ctx context.Context, err error, end time.Time, call func() error) error {
	for n := 0; passing(err) && ctx.Err() == nil; n++ {
		w.outage.Do(func() { w.Log.Warn("the server is away; trying again", "error", err) })
		if pause := pauseAfter(n, err); !end.IsZero() && time.Until(end) < pause || !sleep(ctx, pause) {
			break
		}
		err = call()
	}
	return err
}

// seldom does something unless it has done so within the complaintGap.
type seldom struct {
	mu   sync.Mutex
	last time.Time
}

func (s *seldom) Do(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Since(s.last) >= complaintGap {
		s.last = time.Now()
		f()
	}
}
