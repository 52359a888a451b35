package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"
)

// longestBusy is the most that work is postponed by while another lease holds its effect.
const longestBusy = 30 * time.Second

// Once runs effect unless the server's record says that it has succeeded under this key in this
// queue, and then returns the result of that time, by way of JSON. That is the zero T if it
// could not be kept, or has been erased. For one effect per delivery, pass work.Key.
//
// It is at least once: success is recorded after the effect, so a failure or a crash never makes the next
// attempt skip it. maybeDone tells that attempt that an earlier one vanished midway, or ended in doubt.
// While another lease is at it, the error is one that postpones the work; return it from the handler.
func Once[T any](ctx context.Context, work *Work, key string, effect func(ctx context.Context, maybeDone bool) (T, error)) (result T, err error) {
	inDoubt, err := work.enter(key)
	if err != nil {
		return result, err
	}
	defer func() { work.effects.leave(key, inDoubt) }()
	request := BeginRequest{Key: key, Receipt: work.Receipt}
	record, err := work.begin(ctx, request)
	if err != nil {
		return result, err
	} else if record.State == EffectApplied {
		return recorded[T](record)
	}

	maybeDone := inDoubt || record.State == EffectUnknown
	inDoubt = true // should it panic
	result, err = effect(ctx, maybeDone)
	switch {
	case err == nil:
		work.applied(request, result)
	// To leave an effect unfinished is what tells the next holder of the doubt.
	case !maybeDone && !mayHaveSent(ctx, err):
		inDoubt = false
		_ = work.finish(FinishRequest{BeginRequest: request}) // failing that, the next holder is more careful than it has to be
	}
	return result, err
}

func recorded[T any](record Effect) (result T, _ error) {
	if len(record.Result) == 0 {
		return result, nil
	}
	if err := json.Unmarshal(record.Result, &result); err != nil {
		return result, fmt.Errorf("the effect has been applied, and its result cannot be read: %w", err)
	}
	return result, nil
}

func (w *Work) begin(ctx context.Context, request BeginRequest) (record Effect, err error) {
	err = w.worker.persist(ctx, func() (err error) {
		record, err = w.worker.client.BeginEffect(ctx, request)
		return err
	})
	if record.State == EffectBusy {
		return record, Postpone(min(time.Duration(w.Attempt)*time.Second, longestBusy))
	} else if err == nil {
		err = w.count("Once", request.Key, record.State == EffectApplied)
	}
	return record, err
}

// applied never fails the handler, since a retry would repeat what has just succeeded.
func (w *Work) applied(request BeginRequest, result any) {
	report := FinishRequest{BeginRequest: request, Applied: true}
	data, err := json.Marshal(result)
	if err == nil {
		err = w.finish(FinishRequest{BeginRequest: request, Applied: true, Result: data})
	}
	if err != nil && (data == nil || blamesTheBody(err)) {
		w.log(slog.LevelError, "the result of an effect cannot be kept, so it is recorded without", "error", err)
		err = w.finish(report)
	}
	if err != nil {
		w.log(slog.LevelError, "an effect was applied, and that was not recorded", "error", err)
	}
}

func (w *Work) finish(request FinishRequest) error {
	return w.report(func(ctx context.Context) error {
		_, err := w.worker.client.FinishEffect(ctx, request)
		return err
	})
}

// effects is what one attempt knows of its own, which the server cannot tell apart.
type effects struct {
	mu               sync.Mutex
	running, inDoubt map[string]bool
	ownKeyUsedBy     []string
	run, skipped     bool
}

func (w *Work) enter(key string) (inDoubt bool, _ error) {
	e := &w.effects
	e.mu.Lock()
	defer e.mu.Unlock()
	switch {
	case w.worker == nil:
		return false, errors.New("client.Once needs work from Client.Work; package reknocktest starts a server for tests")
	case e.running[key]:
		return false, errors.New("client.Once is already running under this key in this attempt")
	case e.running == nil:
		e.running, e.inDoubt = map[string]bool{}, map[string]bool{}
	}
	e.running[key] = true
	return e.inDoubt[key], nil
}

func (e *effects) leave(key string, inDoubt bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.running[key], e.inDoubt[key] = false, inDoubt
}

// count refuses to skip a second effect under the delivery's key for the sake of the first, which would lose it.
func (w *Work) count(form, key string, wasDone bool) error {
	e := &w.effects
	e.mu.Lock()
	defer e.mu.Unlock()
	if key == w.Key {
		if wasDone && slices.Contains(e.ownKeyUsedBy, form) {
			return fmt.Errorf("the delivery's key has served an earlier %s; give each effect its own", form)
		}
		e.ownKeyUsedBy = append(e.ownKeyUsedBy, form)
	}
	e.run, e.skipped = e.run || !wasDone, e.skipped || wasDone
	return nil
}

// allWereDone reports whether the attempt found nothing left to do, which makes it a duplicate.
func (e *effects) allWereDone() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.skipped && !e.run
}
