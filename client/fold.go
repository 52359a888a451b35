package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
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
	ctx    context.Context
	item   []byte
	result Result
	done   chan error
	flight *flight // once it is in a batch
}

// flight is a batch that is out. Its request goes on for as long as any caller waits for it.
type flight struct {
	callers int
	cancel  context.CancelFunc
}

// do makes one try. To retry is the caller's business, since each has a deadline of its own.
func (f *folder[Result]) do(ctx context.Context, item []byte) (none Result, _ error) {
	call := &folded[Result]{ctx: ctx, item: item, done: make(chan error, 1)}
	f.mu.Lock()
	f.waiting = append(f.waiting, call)
	f.launch()
	f.mu.Unlock()
	defer f.leave(call)
	select {
	case err := <-call.done:
		return call.result, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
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
		ctx := board(batch)
		free := sync.OnceFunc(func() {
			f.mu.Lock()
			defer f.mu.Unlock()
			f.out--
			f.launch()
		})
		go func() {
			defer time.AfterFunc(patience, free).Stop()
			defer free()
			f.carry(ctx, batch)
		}()
	}
}

// board returns the context of a batch's request. It has the values of no caller's
// context, or an instrumented transport would put all of the events into that one's trace.
func board[Result any](batch []*folded[Result]) context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	flight := &flight{callers: len(batch), cancel: cancel}
	for _, call := range batch {
		call.flight = flight
	}
	return ctx
}

func (f *folder[Result]) take() (batch []*folded[Result]) {
	for size := 0; len(f.waiting) > 0 && len(batch) < mostItems; f.waiting = f.waiting[1:] {
		call := f.waiting[0]
		if call.ctx.Err() != nil {
			continue
		}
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

func (f *folder[Result]) carry(ctx context.Context, batch []*folded[Result]) {
	items := make([][]byte, len(batch))
	for i, call := range batch {
		items[i] = call.item
	}
	results, err := f.send(ctx, items)
	if half := len(batch) / 2; half > 0 && blamesTheBody(err) {
		f.carry(ctx, batch[:half])
		f.carry(ctx, batch[half:])
		return
	}
	for i, call := range batch {
		if err == nil {
			call.result = results[i]
		}
		if call.ctx.Err() == nil {
			call.done <- err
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
		err := c.send(ctx, http.MethodPost, "/v1/"+route, body, &answer)
		if err == nil && len(answer.Items) != len(items) {
			err = unreachable(fmt.Errorf("%d items were answered with %d, which a Reknock server does not do", len(items), len(answer.Items)))
		}
		return answer.Items, err
	}
}

// fold is a call whose item goes by way of f. refusal finds the item's own in its result.
func fold[Result any](ctx context.Context, c *Client, t terms, f *folder[Result], item []byte, refusal func(Result) *Error) (result Result, err error) {
	err = c.retry(ctx, t, func(ctx context.Context) (err error) {
		if result, err = f.do(ctx, item); err != nil || refusal(result) == nil {
			return err
		}
		e := refusal(result)
		e.Status = e.Code.Status()
		return e
	})
	return result, err
}
