package store

import (
	"context"

	"github.com/reknock/reknock/internal/store/dialect"
)

// Write runs fn atomically, and returns its result once that is flushed to disk.
//
// Other writes may run beside it. The deliveries that it loads are its own until it
// ends, queues do not change under it, and a race for a new id makes the loser run again.
// A write that changes a queue is run again with no other beside it, on any node.
//
// Calls that arrive together share one commit, and so one flush. If fn fails,
// none of its changes are kept, and the others in its group do not suffer. For that
// fn may be run again: it must have no effect outside tx, and start afresh each time.
//
// ctx can only withdraw a call that has not begun. After that the caller is
// told the truth about the commit, even if it no longer wants to know.
func Write[T any](ctx context.Context, s *Store, fn func(*Tx) (T, error)) (T, error) {
	return single(s, fn).Write(ctx, struct{}{})
}

// WriteUrgent is Write ahead of those that are waiting. It is for what ends work: if that waited behind
// new work, leases would run out under load, and their repeats would add to it.
func WriteUrgent[T any](ctx context.Context, s *Store, fn func(*Tx) (T, error)) (T, error) {
	return single(s, fn).Urgent().Write(ctx, struct{}{})
}

// WriteLate is Write behind the others of its commit. It is for claims, which then find what those have added.
func WriteLate[T any](ctx context.Context, s *Store, fn func(*Tx) (T, error)) (T, error) {
	m := single(s, fn)
	m.late = true
	return m.Write(ctx, struct{}{})
}

func single[T any](s *Store, fn func(*Tx) (T, error)) *Merged[struct{}, T] {
	return Merge(s, func(tx *Tx, _ []struct{}) ([]T, error) {
		result, err := fn(tx)
		return []T{result}, err
	})
}

// Merged is a write whose calls share their statements too, when they share a commit.
type Merged[In, Out any] struct {
	store *Store
	line  chan<- *request
	late  bool
	fn    func(*Tx, []In) ([]Out, error)
}

// Merge makes a write of fn, which returns a result for each input, in order. All that Write
// says holds. If fn fails for several inputs, it is run again for each alone.
// Only calls on one Merged are merged, so make it once and keep it.
func Merge[In, Out any](s *Store, fn func(*Tx, []In) ([]Out, error)) *Merged[In, Out] {
	return &Merged[In, Out]{store: s, line: s.requests, fn: fn}
}

// Urgent returns a write like m whose calls go as those of WriteUrgent do.
func (m *Merged[In, Out]) Urgent() *Merged[In, Out] {
	return &Merged[In, Out]{store: m.store, line: m.store.urgent, fn: m.fn}
}

// Write returns the result for in, once that is flushed to disk.
func (m *Merged[In, Out]) Write(ctx context.Context, in In) (none Out, _ error) {
	c := &call[In, Out]{in: in}
	if err := m.store.submit(ctx, m.line, &request{write: m, call: c, late: m.late, done: make(chan struct{})}); err != nil {
		return none, err
	}
	return c.out, nil
}

type call[In, Out any] struct {
	in  In
	out Out
}

func (m *Merged[In, Out]) run(tx *Tx, requests []*request) error {
	calls := dialect.Mapped(requests, func(r *request) *call[In, Out] { return r.call.(*call[In, Out]) })
	results, err := m.fn(tx, dialect.Mapped(calls, func(c *call[In, Out]) In { return c.in }))
	for i := 0; i < len(calls) && err == nil; i++ {
		calls[i].out = results[i]
	}
	return err
}
