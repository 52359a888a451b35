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

func (s *Store) submit(ctx context.Context, line chan<- *request, r *request) error {
	if s.yield != nil {
		defer s.yield(ctx)()
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case line <- r:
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
		group := s.gather()
		if len(group) == 0 {
			select {
			case first := <-s.urgent:
				group = s.gather(first)
			case first := <-s.requests:
				group = s.gather(first)
			case <-s.closing:
				return
			}
		}
		s.commit(group)
	}
}

// gather admits nobody once the transaction has begun. Its clock may be read only
// then, and a latecomer could find that what it has just published is not yet due.
func (s *Store) gather(group ...*request) []*request {
	return takeFrom(s.requests, takeFrom(s.urgent, group))
}

// takeFrom has a bound for each line, so that neither can keep the other waiting for ever.
func takeFrom(line <-chan *request, group []*request) []*request {
	for range groupRequests {
		select {
		case r := <-line:
			group = join(group, r)
		default:
			return group
		}
	}
	return group
}

// admitUrgent is for a group that takes several commits. Those who are urgent wait for its first call only.
func (s *Store) admitUrgent(rest []*request) []*request {
	if len(rest) == 0 {
		return nil
	}
	return slices.Insert(rest, len(leading(rest)), takeFrom(s.urgent, nil)...)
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
			group = s.admitUrgent(group[committed:])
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
	defer func() {
		if err != nil {
			clear(s.leased) // it may have rows of this transaction
		}
	}()

	tx := &Tx{View: View{conn: c, leased: s.leased}, shared: s.db.writers() > 1, alone: alone, counts: newTally(), news: News{Commit: &Commit{}}, followUp: s.followUp}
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
