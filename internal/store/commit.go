package store

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
)

// A group stops growing at either bound, so that its first request is not kept waiting.
const (
	groupRequests   = 512
	groupStatements = 4096
)

// Tx is the part of a transaction that one call of Write sees.
type Tx struct {
	View
	statements int
	counts     tally
	news       News
}

type request struct {
	run  func(*Tx) error
	err  error
	done chan struct{}
}

// Write runs fn atomically, and returns its result once that is flushed to disk.
//
// Calls that arrive together share one commit, and so one flush. If fn fails,
// none of its changes are kept, and the others in its group do not suffer. For that
// fn may be run again: it must have no effect outside tx, and start afresh each time.
//
// ctx can only withdraw a call that has not begun. After that the caller is
// told the truth about the commit, even if it no longer wants to know.
func Write[T any](ctx context.Context, s *Store, fn func(*Tx) (T, error)) (T, error) {
	var result, none T
	r := &request{done: make(chan struct{}), run: func(tx *Tx) (err error) {
		result, err = fn(tx)
		return err
	}}
	if err := ctx.Err(); err != nil {
		return none, err
	}
	select {
	case s.requests <- r:
	case <-ctx.Done():
		return none, ctx.Err()
	case <-s.closing:
		return none, errClosed
	}
	if <-r.done; r.err != nil {
		return none, r.err
	}
	return result, nil
}

// commitGroups is the only writer. It never waits for a group to form: whoever
// arrives during one flush is in the next.
func (s *Store) commitGroups() {
	for {
		select {
		case first := <-s.requests:
			for group := []*request{first}; len(group) > 0; {
				group = s.tryGroup(group)
			}
		case <-s.closing:
			return
		}
	}
}

// tryGroup runs the group and any newcomers in one transaction, and answers them.
// If a request spoils the transaction, only that one is answered, and the rest are
// returned for another try. That is rare, where a savepoint would cost every request.
func (s *Store) tryGroup(group []*request) (again []*request) {
	c, err := s.db.beginWrite()
	if err != nil {
		answer(group, err)
		return nil
	}
	defer c.rollback()

	tx := &Tx{View: View{conn: c}}
	for i := 0; i < len(group); i++ {
		if spoiled := tx.run(group[i]); spoiled {
			close(group[i].done)
			return slices.Delete(group, i, i+1)
		}
		if i == len(group)-1 && len(group) < groupRequests && tx.statements < groupStatements {
			group = s.admit(group)
		}
	}
	if err = tx.commit(); err == nil {
		s.announce(tx.news)
	}
	answer(group, err)
	return nil
}

func (s *Store) admit(group []*request) []*request {
	select {
	case r := <-s.requests:
		return append(group, r)
	default:
		return group
	}
}

// answer wakes the callers. A failed commit overrides even a refusal, which may
// rest on what a neighbour wrote.
func answer(group []*request, commitErr error) {
	for _, r := range group {
		if commitErr != nil {
			r.err = commitErr
		}
		close(r.done)
	}
}

// run runs one request, and reports whether it failed in a way that leaves the
// transaction unfit to commit. A plain refusal, before any change, does not.
func (tx *Tx) run(r *request) (spoiled bool) {
	defer func() {
		if p := recover(); p != nil {
			r.err, spoiled = fmt.Errorf("panic: %v\n%s", p, debug.Stack()), true
		}
	}()
	before := tx.statements
	tx.Now = tx.conn.now()
	r.err = r.run(tx)
	return r.err != nil && (tx.statements > before || errors.Is(r.err, ErrUnavailable))
}

func (tx *Tx) commit() error {
	if err := tx.writeCounts(); err != nil {
		return err
	}
	return tx.conn.commit()
}

// exec is the way to change rows, so that run can tell who did.
func (tx *Tx) exec(sql string, args ...any) error {
	tx.statements++
	return tx.conn.exec(sql, args...)
}

// reserve returns n new ids. It counts as a change, unless n is zero.
func (tx *Tx) reserve(n int) ([]int64, error) {
	if n == 0 {
		return nil, nil
	}
	tx.statements++
	return tx.conn.reserve(n)
}
