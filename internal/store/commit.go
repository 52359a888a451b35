package store

import (
	"context"
	"errors"
	"slices"
	"time"
)

// A group stops growing at either bound, so that its first request is not kept waiting.
const (
	groupRequests = 128
	groupChanges  = 4096
)

// A group that keeps losing races is run alone, where it has nobody to lose to.
const (
	conflictsUntilAlone = 2
	conflictsUntilError = 5
)

type request struct {
	run  func(*Tx) error
	err  error
	done chan struct{}
}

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

// commitGroups is one writer. It never waits for a group to form: whoever arrives
// while all writers are busy is in the next.
func (s *Store) commitGroups() {
	for {
		select {
		case first := <-s.requests:
			s.commit(s.gather(first))
		case <-s.closing:
			return
		}
	}
}

// gather admits nobody once the transaction has begun. Its clock may be read only
// then, and a latecomer could find that what it has just published is not yet due.
func (s *Store) gather(first *request) []*request {
	group := []*request{first}
	for len(group) < groupRequests {
		select {
		case r := <-s.requests:
			group = append(group, r)
		default:
			return group
		}
	}
	return group
}

// commit answers each request of a group.
func (s *Store) commit(group []*request) {
	for conflicts := 0; len(group) > 0; {
		committed, err := s.try(group, conflicts >= conflictsUntilAlone)
		switch conflict := errors.Is(err, errConflict); {
		case err == nil:
			answer(group[:committed], nil)
			group = group[committed:]
		case errors.Is(err, errNotAlone):
			conflicts = conflictsUntilAlone
		case conflict && conflicts < conflictsUntilError:
			conflicts++
		case !conflict && errors.Is(err, ErrUnavailable):
			s.announce(News{Outage: true})
			answer(group, err)
			return
		case len(group) == 1:
			answer(group, err)
			return
		default:
			// One of them spoils the transaction. That is rare, where a savepoint would cost every request.
			for single := range slices.Chunk(group, 1) {
				s.commit(single)
			}
			return
		}
	}
}

// try commits as many requests, from the front of the group, as fit one transaction.
func (s *Store) try(group []*request, alone bool) (committed int, err error) {
	a := writing
	if alone = alone || s.db.writers() == 1; alone {
		a = writingAlone
	}
	began := time.Now()
	c, err := s.db.begin(context.Background(), a)
	if err != nil {
		return 0, err
	}
	defer c.rollback()

	tx := &Tx{View: View{conn: c}, shared: s.db.writers() > 1, alone: alone, counts: newTally(), news: News{Commit: &Commit{}}, followUp: s.followUp}
	for ; committed < len(group) && tx.changes < groupChanges; committed++ {
		if err := tx.run(group[committed]); err != nil {
			return 0, err
		}
	}
	if err := tx.commit(); err != nil {
		return 0, err
	}
	tx.news.Commit.At, tx.news.Commit.Took = tx.Now, time.Since(began)
	s.announce(tx.news)
	s.db.tell(tx.news)
	return committed, nil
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
