package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"
)

const (
	// settleTime is how long an outcome is offered to a server that is away. Even
	// a late ack is accepted, and spares the provider a repeat.
	settleTime = 2 * time.Minute
	// quickHandler is the longest after which it is worth handing a slot on before the ack is recorded.
	quickHandler = time.Second

	largestProgress = 1 << 10
)

// Work is what a [Handler] is given.
type Work struct {
	Lease

	worker   *worker
	began    time.Time
	limits   limits
	effects  effects
	result   atomic.Pointer[Ack] // only its Result and ResultError
	watching sync.Once
	watch    *watch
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
	if w.worker == nil { // a test has made it
		return
	}
	progress, err := encodeWithin(v, largestProgress)
	if err != nil {
		w.worker.badProgress.Do(func() { w.log(slog.LevelWarn, "the progress cannot be reported", "error", err) })
		return
	}
	if beats := w.watched().heartbeat; beats != nil {
		beats.report(progress)
	}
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

// attempt runs the handler, and settles however that ends.
func (w *Work) attempt() {
	ctx := handlerContext{w}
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
		w.end(outcome)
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
