package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/reknock/reknock/internal/store/dialect"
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

// errNotAlone has a write run again while no other does.
var errNotAlone = fmt.Errorf("%w: it must run alone", dialect.ErrConflict)

// request is one call of a Merged.
type request struct {
	write interface{ run(*Tx, []*request) error }
	call  any
	late  bool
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
		return dialect.ErrClosed
	}
	return s.await(r)
}

func (s *Store) await(r *request) error {
	<-r.done
	return s.vet(r.err)
}

// commitGroups is one writer. It never waits for a group to form: whoever arrives
// while all writers are busy is in the next.
func (s *Store) commitGroups() {
	for {
		requests := s.gather()
		if len(requests) == 0 {
			select {
			case first := <-s.urgent:
				requests = s.gather(first)
			case first := <-s.requests:
				requests = s.gather(first)
			case <-s.closing:
				return
			}
		}
		s.commit(&group{requests: requests})
	}
}

// gather admits nobody once the transaction has begun. Its clock may be read only then, and a latecomer could find
// that what it has just published is not yet due. A standby has looked before, and is woken for what it misses.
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

// join puts r behind the other calls of its write, or else last but for those who asked to be late.
// None of a group has been answered, so no caller can have relied on their order.
func join(group []*request, r *request) []*request {
	for i, other := range slices.Backward(group) {
		if other.write == r.write {
			return slices.Insert(group, i+1, r)
		}
	}
	at := len(group)
	for !r.late && at > 0 && group[at-1].late {
		at--
	}
	return slices.Insert(group, at, r)
}

// leading returns the requests at the front of a group that are calls of one write.
func leading(group []*request) []*request {
	n := 1
	for n < len(group) && group[n].write == group[0].write {
		n++
	}
	return group[:n]
}

// group is the requests that a writer has yet to answer.
type group struct {
	requests []*request
	ran      int // in the present transaction, from the front
	// spoiled says that this is one request of a group that has failed. It takes no standby, so that a failure is known to be its own.
	spoiled bool
}

func (g *group) runNext(tx *Tx) error {
	calls := leading(g.requests[g.ran:])
	g.ran += len(calls)
	return tx.run(calls)
}

// commit answers each request of a group.
func (s *Store) commit(g *group) {
	for conflicts := 0; len(g.requests) > 0; {
		err := s.try(g, conflicts >= conflictsUntilAlone)
		switch conflict := errors.Is(err, dialect.ErrConflict); {
		case err == nil:
			answer(g.requests[:g.ran], nil)
			g.requests = s.admitUrgent(g.requests[g.ran:])
		case errors.Is(err, errNotAlone):
			conflicts = conflictsUntilAlone
		case conflict && conflicts < conflictsUntilError:
			conflicts++
		case !conflict && errors.Is(err, ErrUnavailable):
			s.announce(News{Outage: true})
			answer(g.requests, err)
			return
		case len(g.requests) == 1:
			answer(g.requests, err)
			return
		default:
			// One of them spoils the transaction. That is rare, where a savepoint would cost every request.
			for single := range slices.Chunk(g.requests, 1) {
				s.commit(&group{requests: single, spoiled: true})
			}
			return
		}
	}
}

// try commits as many requests, from the front of the group, as fit one transaction.
func (s *Store) try(g *group, alone bool) (err error) {
	a := dialect.Writing
	if alone = alone || s.db.Writers() == 1; alone {
		a = dialect.WritingAlone
	}
	began := time.Now()
	c, err := s.db.Begin(context.Background(), a)
	if err != nil {
		return err
	}
	defer c.Rollback()
	if err := c.Send(); err != nil {
		return err
	}

	tx := s.newTx(c, alone)
	if err = s.run(tx, g); err == nil {
		err = tx.commit()
	}
	if err != nil {
		clear(s.leased) // it may have rows of this transaction
		return err
	}
	tx.news.Commit.At, tx.news.Commit.Took = tx.Now, time.Since(began)
	s.announce(tx.news)
	if s.cluster != nil {
		s.cluster.tell(tx.news)
	}
	return nil
}

func (s *Store) run(tx *Tx, g *group) error {
	for g.ran = 0; g.ran < len(g.requests) && tx.changes < groupChanges; {
		if err := g.runNext(tx); err != nil {
			return err
		}
	}
	if g.spoiled {
		return nil
	}
	return s.runStandbys(tx, g)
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
