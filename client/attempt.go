package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync/atomic"
	"time"
	"unicode/utf8"
)

const (
	// A handler whose context has ended is waited for this long, or briefly in a shutdown.
	// After that its slot goes to other work, or one that hangs could stall the worker for good.
	abandonAfter      = 30 * time.Second
	abandonInShutdown = time.Second
	// settleTime is how long an outcome is offered to a server that is away. Even
	// a late ack is accepted, and spares the provider a repeat.
	settleTime = 2 * time.Minute
	// timeoutMargin is for the nack that names a timeout to arrive before the lease ends.
	timeoutMargin = 500 * time.Millisecond
	// quickHandler is the longest after which it is worth handing a slot on before the ack is recorded.
	quickHandler = time.Second

	largestProgress = 1 << 10
)

// Work is what a [Handler] is given.
type Work struct {
	Lease

	worker    *worker
	began     time.Time
	effects   effects
	heartbeat heartbeat
	result    atomic.Pointer[Ack] // only its Result and ResultError
}

// Decode reads the payload into v. One that does not fit never will, so the error is a permanent Failure.
func (w *Work) Decode(v any) error {
	if err := json.Unmarshal(w.Payload, v); err != nil {
		return Fail(Permanent, "bad_payload", err)
	}
	return nil
}

// SetResult gives the attempt a result, which is kept if the handler then returns nil, and which [Client.Await] reads.
// A value that is not JSON, or is over 1 MiB, does not fail the work: it is logged, and who waits for it is told.
func (w *Work) SetResult(v any) {
	result, err := encodeWithin(v, mostPayload)
	if err != nil {
		w.log(slog.LevelWarn, "the result cannot be kept", "error", err)
		w.result.Store(&Ack{ResultError: "result " + err.Error()})
		return
	}
	w.result.Store(&Ack{Result: result})
}

// Progress reports how far the attempt is. It does not wait: the latest value goes with a heartbeat, within a second.
// A number from 0 to 100, or a value with the fields done and total, is shown as a bar. One of over 1 KiB is logged and dropped.
func (w *Work) Progress(v any) {
	progress, err := encodeWithin(v, largestProgress)
	if err != nil {
		w.worker.badProgress.Do(func() { w.log(slog.LevelWarn, "the progress cannot be reported", "error", err) })
		return
	}
	w.heartbeat.report(progress)
}

// encodeWithin keeps the bytes of a json.RawMessage. Its errors continue a sentence, and quote nothing of v.
func encodeWithin(v any, most int) (data []byte, err error) {
	defer func() {
		if recover() != nil {
			data, err = nil, errors.New("has a MarshalJSON that panics")
		}
	}()
	data, err = marshal(v)
	switch {
	case err != nil:
		return nil, fmt.Errorf("is a %T that cannot be written as JSON", v)
	case !json.Valid(data) || !utf8.Valid(data):
		return nil, errors.New("is text that is not JSON")
	case len(data) > most:
		return nil, fmt.Errorf("is %d bytes, and may be %d at most", len(data), most)
	}
	return bytes.Clone(data), nil
}

// log names the attempt only if the line is wanted, as nearly none is.
func (w *Work) log(level slog.Level, message string, args ...any) {
	if log, ctx := w.worker.Log, context.Background(); log.Enabled(ctx, level) {
		log.With("event_id", w.EventID, "delivery_id", w.DeliveryID, "attempt", w.Attempt).Log(ctx, level, message, args...)
	}
}

// attempt runs the handler, and settles last. local turns the server's times into this machine's.
func (w *worker) attempt(work *Work, local func(Time) time.Time) {
	leased, abort := context.WithCancelCause(w.handlers)
	defer abort(nil)
	ctx, cancel := bound(leased, &work.Lease, local)
	defer cancel()
	// A cancel only asks. A handler that goes on keeps its lease and its slot, and its ack counts.
	wanted, unwant := context.WithCancelCause(ctx)
	defer unwant(nil)
	work.heartbeat.start(work, local(work.LeaseUntil), abort, unwant)

	// Only a handler that outlasts its context needs a second goroutine.
	late := make(chan Settlement, 1)
	unwatch := context.AfterFunc(ctx, func() { work.await(ctx, late) })
	work.handle(wanted, func(outcome Settlement) {
		if !unwatch() {
			late <- outcome
			return
		}
		work.heartbeat.stop()
		w.finish(work, outcome)
	})
}

// bound ends a context at the queue's timeout or at the deadline.
func bound(ctx context.Context, lease *Lease, local func(Time) time.Time) (context.Context, context.CancelFunc) {
	end := local(lease.TimeoutAt)
	end = end.Add(-min(timeoutMargin, time.Until(end)/10))
	if !lease.Deadline.IsZero() && local(lease.Deadline).Before(end) {
		return context.WithDeadlineCause(ctx, local(lease.Deadline), ErrDeadline)
	}
	return context.WithDeadlineCause(ctx, end, ErrTimeout)
}

// handle calls then however the handler ends.
func (w *Work) handle(ctx context.Context, then func(Settlement)) {
	err := errGoexit
	defer func() {
		if p := recover(); p != nil {
			w.log(slog.LevelError, "the handler panicked", "stack", string(debug.Stack()))
			err = &Failure{Class: "panic", Err: fmt.Errorf("panic: %v", p), MaybeSent: true, Stack: topOfStack()}
		}
		if f, ok := errors.AsType[*Failure](err); ok && f.Kind != kindMeantBy(f.Kind) {
			w.log(slog.LevelWarn, "a Failure was given a wrong kind", "kind", f.Kind)
		}
		outcome := w.outcome(ctx, err)
		if w.effects.leftDoubt() {
			outcome = withDoubt(outcome)
		}
		then(outcome)
	}()
	failed := w.worker.handler(ctx, w)
	if failed != nil {
		_ = settlementOf(ctx, w.Receipt, failed) // a nil pointer in an error panics here, where that is caught
	} else {
		failed = w.effects.postponed()
	}
	err = failed
}

var errGoexit error = &Failure{Class: "panic", Err: errors.New("the handler ended its goroutine"), MaybeSent: true}

// await settles an attempt whose context has ended. If it gives up on the handler, a later success is still reported.
// The server would refuse that after a nack, so the lease is left to run out. Only a shutdown hands the work back.
func (w *Work) await(ctx context.Context, late <-chan Settlement) {
	outcome := w.worker.bearWith(late)
	w.heartbeat.stop()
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
	if ack, succeeded := (<-late).(Ack); succeeded {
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
