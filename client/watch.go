package client

import (
	"context"
	"errors"
	"log/slog"
	"time"
)

const (
	// unwatched is the longest that an attempt goes without its watch.
	unwatched = 10 * time.Millisecond
	// timeoutMargin is for the nack that names a timeout to arrive before the lease ends.
	timeoutMargin = 500 * time.Millisecond
	// A handler whose context has ended is waited for this long, or briefly in a shutdown.
	// After that its slot goes to other work, or one that hangs could stall the worker for good.
	abandonAfter      = 30 * time.Second
	abandonInShutdown = time.Second
)

// watch keeps the lease of an attempt, and ends its handler's context. Its contexts and timers cost more than all else about
// a quick attempt. So one gets its watch when the handler first looks at its context, or has run for a moment.
type watch struct {
	ctx       context.Context
	cancel    context.CancelFunc
	heartbeat *heartbeat      // nil if the handler had returned by then
	unwatch   func() bool     // reports false once the attempt is being awaited
	late      chan Settlement // and then takes the outcome
}

// handlerContext stands for that of the watch.
type handlerContext struct{ work *Work }

func (c handlerContext) Deadline() (time.Time, bool) { return c.work.watched().ctx.Deadline() }
func (c handlerContext) Done() <-chan struct{}       { return c.work.watched().ctx.Done() }
func (c handlerContext) Err() error                  { return c.work.watched().ctx.Err() }
func (c handlerContext) Value(key any) any           { return c.work.watched().ctx.Value(key) }

func (w *Work) watched() *watch {
	w.watching.Do(func() { w.watch = w.startWatch() })
	return w.watch
}

func (w *Work) startWatch() *watch {
	leased, abort := context.WithCancelCause(w.worker.handlers)
	bounded, cancel := context.WithDeadlineCause(leased, w.began.Add(w.limits.handler), w.limits.cause)
	// A cancel only asks. A handler that goes on keeps its lease and its slot, and its ack counts.
	wanted, unwant := context.WithCancelCause(bounded)
	watch := &watch{
		ctx: wanted, cancel: func() { cancel(); abort(nil) },
		heartbeat: startHeartbeat(w, abort, unwant), late: make(chan Settlement, 1),
	}
	// Only a handler that outlasts its context needs a second goroutine.
	watch.unwatch = context.AfterFunc(bounded, func() { w.await(bounded, watch) })
	return watch
}

// limits are the times of a lease, counted from its grant. So the machines' clocks need not agree, and a handler cannot change them.
type limits struct {
	lease, handler time.Duration
	cause          error // of the handler's
}

func limitsOf(l *Lease, granted Time) limits {
	until := func(t Time) time.Duration { return t.Std().Sub(granted.Std()) }
	timeout := until(l.TimeoutAt)
	timeout -= min(timeoutMargin, timeout/10)
	if !l.Deadline.IsZero() && until(l.Deadline) < timeout {
		return limits{until(l.LeaseUntil), until(l.Deadline), ErrDeadline}
	}
	return limits{until(l.LeaseUntil), timeout, ErrTimeout}
}

// end takes the outcome of a handler that has returned.
func (w *Work) end(outcome Settlement) {
	w.watching.Do(func() { w.watch = &w.worker.over })
	if watch := w.watch; watch.heartbeat != nil {
		defer watch.cancel()
		if !watch.unwatch() {
			watch.late <- outcome
			return
		}
		watch.heartbeat.stop()
	}
	w.worker.finish(w, outcome)
}

// await settles an attempt whose context has ended. If it gives up on the handler, a later success is still reported.
// The server would refuse that after a nack, so the lease is left to run out. Only a shutdown hands the work back.
func (w *Work) await(ctx context.Context, watch *watch) {
	outcome := w.worker.bearWith(watch.late)
	watch.heartbeat.stop()
	if outcome != nil {
		w.worker.finish(w, outcome)
		return
	}
	w.log(slog.LevelError, "a handler goes on although its context has ended; its slot is given to other work", "cause", context.Cause(ctx))
	if errors.Is(context.Cause(ctx), ErrShutdown) {
		w.settle(Release{Receipt: w.Receipt, MaybeSent: true}, w.worker.free)
		return
	}
	w.worker.free()
	if ack, succeeded := (<-watch.late).(Ack); succeeded {
		w.settle(ack, func() {})
	}
}

// bearWith returns nil if the handler takes too long.
func (w *worker) bearWith(late <-chan Settlement) Settlement {
	shutdown, over := w.handlers.Done(), time.After(abandonAfter)
	for {
		select {
		case outcome := <-late:
			return outcome
		case <-shutdown:
			shutdown, over = nil, time.After(abandonInShutdown)
		case <-over:
			return nil
		}
	}
}
