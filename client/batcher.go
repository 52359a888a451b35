package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"runtime"
	"slices"
	"sync"
	"time"
)

const (
	// mostRequests is how many may be under way before further calls gather for the next.
	mostRequests = 2
	// patience is how long one request counts among them, so that a dead connection holds up no other call.
	patience = time.Second

	longestGathering = time.Millisecond
	// timeSlice is that of Go. A yield that takes longer has waited for goroutines that keep all cores busy.
	timeSlice = 10 * time.Millisecond

	mostItems = 1000
	mostBytes = 1_000_000 // within what nginx takes by default
)

// batcher sends the items of concurrent calls together. It sets no timer:
// an item goes as soon as those who call at the same moment have joined it, unless mostRequests are under way.
type batcher[Result any] struct {
	send func(context.Context, [][]byte) ([]Result, error)

	mu        sync.Mutex
	waiting   []*batchCall[Result]
	out       int
	launching bool // a request has been counted in out, and has yet to take its items

	lastSize       int       // of the recent batches. A lone caller has nobody to gather
	saturatedUntil time.Time // nor does it pay to, in a process whose cores are all busy
}

// batchCall is one caller's item.
type batchCall[Result any] struct {
	ctx     context.Context
	item    []byte
	done    func(Result, error)
	unwatch func() (stillWaiting bool)
	request *batchRequest // once it is in a batch
}

// batchRequest is a batch that has been sent. It goes on for as long as any caller waits for it.
type batchRequest struct {
	callers int
	cancel  context.CancelFunc
}

// do makes one try. To retry is the caller's business, since each has a deadline of its own.
func (b *batcher[Result]) do(ctx context.Context, item []byte) (result Result, _ error) {
	done := make(chan error, 1)
	b.start(ctx, item, func(r Result, err error) {
		result = r
		done <- err
	})
	err := <-done
	return result, err
}

// start is do without the wait. done is called once, and holds up the rest of its batch.
func (b *batcher[Result]) start(ctx context.Context, item []byte, done func(Result, error)) {
	call := &batchCall[Result]{ctx: ctx, item: item, done: done}
	call.unwatch = context.AfterFunc(ctx, func() {
		b.leave(call)
		done(*new(Result), ctx.Err())
	})
	b.mu.Lock()
	defer b.mu.Unlock()
	b.waiting = append(b.waiting, call)
	b.launch()
}

func (b *batcher[Result]) leave(call *batchCall[Result]) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if r := call.request; r != nil {
		if r.callers--; r.callers == 0 {
			r.cancel()
		}
	}
}

// launch has the waiting items sent, if a request may be. It needs mu.
func (b *batcher[Result]) launch() {
	if b.out < mostRequests && len(b.waiting) > 0 && !b.launching {
		b.out, b.launching = b.out+1, true
		go b.sendWaiting()
	}
}

// gather yields for as long as that brings more items. The callers whom one answer has
// woken come back one by one, and the first must not use up a request without the others.
// It needs mu.
func (b *batcher[Result]) gather() {
	began := time.Now()
	if b.lastSize < 2 || began.Before(b.saturatedUntil) {
		return
	}
	for had := 0; had < len(b.waiting) && len(b.waiting) < mostItems && time.Since(began) < longestGathering; {
		had = len(b.waiting)
		b.mu.Unlock()
		runtime.Gosched()
		b.mu.Lock()
	}
	if time.Since(began) > timeSlice {
		b.saturatedUntil = time.Now().Add(patience)
	}
}

func (b *batcher[Result]) sendWaiting() {
	b.mu.Lock()
	b.gather()
	batch := b.take()
	b.lastSize = max(len(batch), b.lastSize/2)
	b.launching = false
	b.launch()
	b.mu.Unlock()

	free := sync.OnceFunc(func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.out--
		b.launch()
	})
	defer time.AfterFunc(patience, free).Stop()
	defer free()
	b.sendBatch(batch)
}

// beginRequest returns those of a batch who still wait, and the context of their request. That has the values
// of no caller's context, or an instrumented transport would put all of the events into that one's trace.
func (b *batcher[Result]) beginRequest(batch []*batchCall[Result]) ([]*batchCall[Result], context.Context, context.CancelFunc) {
	b.mu.Lock()
	defer b.mu.Unlock()
	batch = slices.DeleteFunc(batch, func(call *batchCall[Result]) bool { return call.ctx.Err() != nil })
	ctx, cancel := context.WithCancel(context.Background())
	request := &batchRequest{callers: len(batch), cancel: cancel}
	for _, call := range batch {
		call.request = request
	}
	return batch, ctx, cancel
}

func (b *batcher[Result]) take() (batch []*batchCall[Result]) {
	for size := 0; len(b.waiting) > 0 && len(batch) < mostItems; b.waiting = b.waiting[1:] {
		call := b.waiting[0]
		size += len(call.item) + 1
		if size > mostBytes && len(batch) > 0 {
			return batch
		}
		batch = append(batch, call)
	}
	if len(b.waiting) == 0 {
		b.waiting = nil // lets go of the payloads
	}
	return batch
}

func (b *batcher[Result]) sendBatch(batch []*batchCall[Result]) {
	batch, ctx, cancel := b.beginRequest(batch)
	defer cancel()
	if len(batch) == 0 {
		return
	}
	items := make([][]byte, len(batch))
	for i, call := range batch {
		items[i] = call.item
	}
	results, err := b.send(ctx, items)
	if half := len(batch) / 2; half > 0 && blamesTheBody(err) {
		b.sendBatch(batch[:half])
		b.sendBatch(batch[half:])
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

// batched is a call whose item goes by way of b. refusal finds the item's own in its result.
func batched[Result any](ctx context.Context, c *Client, t terms, b *batcher[Result], item []byte, refusal func(Result) *Error) (result Result, err error) {
	err = c.retry(ctx, t, func(ctx context.Context) (err error) {
		result, err = b.do(ctx, item)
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
