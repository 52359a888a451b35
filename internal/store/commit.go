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

// request is one call of a Merged.
type request struct {
	write interface{ run(*Tx, []*request) error }
	call  any
	err   error
	done  chan struct{}
}

func (s *Store) submit(ctx context.Context, r *request) error {
	if s.yield != nil {
		defer s.yield(ctx)()
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case s.requests <- r:
	case <-ctx.Done():
		return ctx.Err()
	case <-s.closing:
		return errClosed
	}
	<-r.done
	return s.vet(r.err)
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
			group = join(group, r)
		default:
			return group
		}
	}
	return group
}

// join puts r behind the other calls of its write, or else last. None of a group
// has been answered, so no caller can have relied on their order.
func join(group []*request, r *request) []*request {
	for i, other := range slices.Backward(group) {
		if other.write == r.write {
			return slices.Insert(group, i+1, r)
		}
	}
	return append(group, r)
}

// leading returns the requests at the front of a group that are calls of one write.
func leading(group []*request) []*request {
	n := 1
	for n < len(group) && group[n].write == group[0].write {
		n++
	}
	return group[:n]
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
	for committed < len(group) && tx.changes < groupChanges {
		calls := leading(group[committed:])
		if err := tx.run(calls); err != nil {
			return 0, err
		}
		committed += len(calls)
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
