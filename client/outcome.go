package client

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"time"
)

func (w *Work) outcome(ctx context.Context, err error) Settlement {
	if err != nil {
		return settlementOf(ctx, w.Receipt, err)
	}
	ack := Ack{Receipt: w.Receipt}
	if kept := w.result.Load(); kept != nil {
		ack.Result, ack.ResultError = kept.Result, kept.ResultError
	}
	if w.effects.allWereDone() {
		ack.Outcome = OutcomeDuplicate
	}
	return ack
}

// settle reports an outcome, and then calls done. An ack that goes through at once has no goroutine wait for it:
// with thousands of those, the collector would spend more on their stacks than the handlers take.
func (w *Work) settle(s Settlement, done func()) {
	worker, end := w.worker, time.Now().Add(settleTime)
	worker.client.startSettle(worker.reporting, s, func(settled Settled, err error) {
		if _, isAck := s.(Ack); isAck && err == nil && !worker.Log.Enabled(worker.reporting, slog.LevelDebug) {
			done()
			return
		}
		go func() {
			defer done()
			w.followUp(s, settled, err, end)
		}()
	})
}

// followUp goes on from a first try. The retries of any call come first, so that a blip is not logged as an outage.
func (w *Work) followUp(s Settlement, settled Settled, err error, end time.Time) {
	ctx := w.worker.reporting
	again := func() (err error) {
		settled, err = w.worker.client.Settle(ctx, s)
		return err
	}
	if bare := withoutContent(s, err); bare != nil {
		w.log(slog.LevelWarn, "an outcome was refused, and is sent without its result or stack", "error", err)
		s = bare
		err = again()
	}
	if pause := pauseAfter(0, err); passing(err) && pause <= longestPause && sleep(ctx, pause) {
		err = again()
	}
	err = w.worker.persistAfter(ctx, err, end, again)
	w.logSettled(s, settled, err)
}

// withoutContent returns nil unless an ack may have been refused for its result, or a nack for its stack.
func withoutContent(s Settlement, err error) Settlement {
	ack, _ := s.(Ack)
	nack, _ := s.(Nack)
	switch {
	case !mayBlameContent(err):
		return nil
	case nack.Stack != "":
		nack.Stack = ""
		return nack
	case ack.Result == nil && ack.ResultError == "":
		return nil
	}
	return Ack{Receipt: ack.Receipt, Outcome: ack.Outcome, ResultError: err.Error()}
}

// mayBlameContent reports whether a settlement may have been refused for the result, the progress or the stack in it,
// as by a proxy that objects to that.
func mayBlameContent(err error) bool {
	refusal, ok := errors.AsType[*Error](err)
	return ok && (refusal.Code == CodeInvalid || slices.Contains([]int{http.StatusBadRequest, http.StatusForbidden, http.StatusRequestEntityTooLarge}, refusal.Status))
}

// logSettled logs no error of the handler, which may quote the payload. The delivery's history has that.
func (w *Work) logSettled(s Settlement, settled Settled, err error) {
	nack, failed := s.(Nack)
	switch {
	case CodeOf(err) == CodeStaleReceipt:
		w.log(slog.LevelWarn, "the outcome was not recorded: the lease was lost", "outcome", s.op())
	case err != nil:
		w.log(slog.LevelError, "the outcome was not recorded", "outcome", s.op(), "error", err)
	case failed && nack.Kind != Throttled:
		w.log(slog.LevelWarn, "attempt failed", "class", cmp.Or(nack.Class, "error"), "state", settled.State)
	case failed:
		w.log(slog.LevelDebug, "attempt throttled", "class", nack.Class, "state", settled.State)
	case s.op() == "release":
		w.log(slog.LevelDebug, "attempt released", "state", settled.State)
	default:
		w.log(slog.LevelDebug, "attempt succeeded", "state", settled.State)
	}
}

// report makes a call that tells what has happened, and so goes ahead even if the handler's context has ended.
func (w *Work) report(call func(context.Context) error) error {
	ctx, end := w.worker.reporting, time.Now().Add(settleTime)
	return w.worker.persistAfter(ctx, call(ctx), end, func() error { return call(ctx) })
}
