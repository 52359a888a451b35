package store

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"github.com/reknock/reknock/internal/store/dialect"
)

// A group that keeps losing races is split up, and a single request then gives up.
const (
	conflictsUntilSplit = 3
	conflictsUntilError = 10
)

// errNotAlone has a write run again while no other does.
var errNotAlone = errors.New("the write must run alone")

// group is the requests of one transaction: commands, or else closures.
type group struct {
	requests []*Request
	waiting  WaitingClaims // or nil
	decided  func()        // is called before each commit

	// What its earlier runs have found.
	alone bool
	late  lateLocks
}

// commit answers the requests of a group, but for those that it had no room for, which it returns.
func (s *Store) commit(g *group) (left []*Request) {
	for conflicts := 0; len(g.requests) > 0; g.waiting = nil {
		err := s.try(g)
		switch conflict := errors.Is(err, dialect.ErrConflict); {
		case err == nil:
			return answer(g.requests, nil)
		case errors.Is(err, errNotAlone):
			g.alone = true
		case conflict && conflicts < conflictsUntilSplit, conflict && conflicts < conflictsUntilError && len(g.requests) == 1:
			conflicts++
		case !conflict && errors.Is(err, ErrUnavailable):
			s.announce(News{Outage: true})
			return answer(g.requests, err)
		case len(g.requests) == 1:
			return answer(g.requests, err)
		default:
			// One of them spoils the transaction. That is rare, where a savepoint would cost every request.
			for single := range slices.Chunk(g.requests, 1) {
				left = append(left, s.commit(&group{requests: single, decided: g.decided})...)
			}
			return left
		}
	}
	return nil
}

func (s *Store) try(g *group) (err error) {
	access := dialect.Writing
	if g.alone {
		access = dialect.WritingAlone
	}
	began := time.Now()
	c, err := s.db.Begin(context.Background(), access)
	if err != nil {
		return err
	}
	defer c.Rollback()

	tx := newTx(s.db, c, g.alone, s.followUp)
	tx.late, tx.leased, tx.ofCommands = g.late, s.leased, g.requests[0].command != nil
	if err := tx.run(g); err != nil {
		g.late = tx.late
		return err
	}
	g.decided()
	if err := tx.commit(); err != nil {
		return err
	}
	tx.news.Commit.At, tx.news.Commit.Took = tx.Now, time.Since(began)
	s.announce(tx.news)
	if s.cluster != nil {
		s.cluster.tell(tx.news)
	}
	return nil
}

func (tx *Tx) run(g *group) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v\n%s", p, debug.Stack())
		}
	}()
	if tx.ofCommands {
		return tx.runCommands(g)
	}
	return tx.runClosures(g.requests)
}

// runClosures fails only if the transaction is unfit to commit: a plain refusal, before any change, leaves it fit.
// The commit comes soon after a closure that has locked a name, since the next could lock others in the wrong order.
func (tx *Tx) runClosures(requests []*Request) error {
	if err := tx.conn.Send(); err != nil {
		return err
	}
	for _, r := range requests {
		if tx.changes >= groupRows || tx.holdsNames {
			r.err = ErrGroupFull
			continue
		}
		before := tx.changes
		tx.Now = tx.conn.Now()
		r.err = r.closure(tx)
		if r.err != nil && tx.changes > before || isFailure(r.err) {
			return r.err
		}
	}
	return nil
}

func isFailure(err error) bool {
	return errors.Is(err, ErrUnavailable) && !errors.Is(err, errNearlyFull) || errors.Is(err, dialect.ErrRejected) || errors.Is(err, errNotAlone)
}

// answer wakes the callers, and returns those that must wait for another group.
// A failed commit overrides even a refusal, which may rest on what a neighbour wrote.
func answer(requests []*Request, commitErr error) (left []*Request) {
	for _, r := range requests {
		if commitErr != nil {
			r.err = commitErr
		} else if errors.Is(r.err, ErrGroupFull) {
			left = append(left, r)
			continue
		}
		close(r.done)
	}
	return left
}
