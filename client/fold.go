package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"
)

const (
	// lanes is how many requests may be out before further calls gather for the next.
	lanes = 2
	// patience is how long one request may take up its lane, so that a dead connection holds nobody else.
	patience = time.Second

	mostItems = 1000
	mostBytes = 1_000_000 // within what nginx takes by default
)

// folder sends the items of concurrent calls together. It never waits for company:
// an item goes at once unless all lanes are taken.
type folder[Result any] struct {
	send func(context.Context, [][]byte) ([]Result, error)

	mu      sync.Mutex
	waiting []*folded[Result]
	out     int
}

// folded is one caller's item.
type folded[Result any] struct {
	ctx     context.Context
	item    []byte
	done    func(Result, error)
	unwatch func() (stillWaiting bool)
	flight  *flight // once it is in a batch
}

// flight is a batch that is out. Its request goes on for as long as any caller waits for it.
type flight struct {
	callers int
	cancel  context.CancelFunc
}

// do makes one try. To retry is the caller's business, since each has a deadline of its own.
func (f *folder[Result]) do(ctx context.Context, item []byte) (result Result, _ error) {
	done := make(chan error, 1)
	f.start(ctx, item, func(r Result, err error) {
		result = r
		done <- err
	})
	err := <-done
	return result, err
}

// start is do without the wait. done is called once, and holds up the rest of its batch.
func (f *folder[Result]) start(ctx context.Context, item []byte, done func(Result, error)) {
	call := &folded[Result]{ctx: ctx, item: item, done: done}
	call.unwatch = context.AfterFunc(ctx, func() {
		f.leave(call)
		done(*new(Result), ctx.Err())
	})
	f.mu.Lock()
	defer f.mu.Unlock()
	f.waiting = append(f.waiting, call)
	f.launch()
}

func (f *folder[Result]) leave(call *folded[Result]) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if flight := call.flight; flight != nil {
		if flight.callers--; flight.callers == 0 {
			flight.cancel()
		}
	}
}

// launch fills the free lanes. It needs mu.
func (f *folder[Result]) launch() {
	for f.out < lanes {
		batch := f.take()
		if len(batch) == 0 {
			return
		}
		f.out++
		free := sync.OnceFunc(func() {
			f.mu.Lock()
			defer f.mu.Unlock()
			f.out--
			f.launch()
		})
		go func() {
			defer time.AfterFunc(patience, free).Stop()
			defer free()
			f.carry(batch)
		}()
	}
}

// board returns those of a batch who still wait, and the context of their request. That has the values
// of no caller's context, or an instrumented transport would put all of the events into that one's trace.
func (f *folder[Result]) board(batch []*folded[Result]) ([]*folded[Result], context.Context, context.CancelFunc) {
	f.mu.Lock()
	defer f.mu.Unlock()
	batch = slices.DeleteFunc(batch, func(call *folded[Result]) bool { return call.ctx.Err() != nil })
	ctx, cancel := context.WithCancel(context.Background())
	flight := &flight{callers: len(batch), cancel: cancel}
	for _, call := range batch {
		call.flight = flight
	}
	return batch, ctx, cancel
}

func (f *folder[Result]) take() (batch []*folded[Result]) {
	for size := 0; len(f.waiting) > 0 && len(batch) < mostItems; f.waiting = f.waiting[1:] {
		call := f.waiting[0]
		if size += len(call.item) + 1; size > mostBytes && len(batch) > 0 {
			return batch
		}
		batch = append(batch, call)
	}
	if len(f.waiting) == 0 {
		f.waiting = nil // lets go of the payloads
	}
	return batch
}

func (f *folder[Result]) carry(batch []*folded[Result]) {
	batch, ctx, cancel := f.board(batch)
	defer cancel()
	if len(batch) == 0 {
		return
	}
	items := make([][]byte, len(batch))
	for i, call := range batch {
		items[i] = call.item
	}
	results, err := f.send(ctx, items)
	if half := len(batch) / 2; half > 0 && blamesTheBody(err) {
		f.carry(batch[:half])
		f.carry(batch[half:])
		return
	} else if err != nil {
		results = make([]Result, len(batch))
	}
	for i, call := range batch {
		if call.ctx.Err() == nil && call.unwatch() {
			call.done(results[i], err)
		}
	}
}

// blamesTheBody reports a refusal that one item may have brought on all, or that a proxy's limit has.
func blamesTheBody(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && (e.Status == http.StatusBadRequest || e.Status == http.StatusRequestEntityTooLarge)
}

func batchSender[Result any](c *Client, route, list string) func(context.Context, [][]byte) ([]Result, error) {
	return func(ctx context.Context, items [][]byte) ([]Result, error) {
		body, _ := marshalList(list, items, func(item []byte) ([]byte, error) { return item, nil }) // only that function could fail it
		var answer Results[Result]
		// This bounds it for callers who have no deadline of their own.
		err := c.retry(ctx, terms{single: true}, func(ctx context.Context) error { return c.send(ctx, http.MethodPost, "/v1/"+route, body, &answer) })
		if err == nil && len(answer.Items) != len(items) {
			err = unreachable(fmt.Errorf("%d items were answered with %d, which a Reknock server does not do", len(items), len(answer.Items)))
		}
		return answer.Items, err
	}
}

// fold is a call whose item goes by way of f. refusal finds the item's own in its result.
func fold[Result any](ctx context.Context, c *Client, t terms, f *folder[Result], item []byte, refusal func(Result) *Error) (result Result, err error) {
	err = c.retry(ctx, t, func(ctx context.Context) (err error) {
		result, err = f.do(ctx, item)
		return errorOr(err, refusal(result))
	})
	return result, err
}

// errorOr returns the error of a batch, or else the refusal of an item in it, which has come without a status.
func errorOr(err error, refusal *Error) error {
	if err != nil || refusal == nil {
		return err
	}
	refusal.Status = refusal.Code.Status()
	return refusal
}
