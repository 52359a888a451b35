package store

import (
	"cmp"
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/reknock/reknock/internal/store/dialect"
)

// Tx is the part of a transaction that one run of a write sees.
type Tx struct {
	View
	shared   bool
	alone    bool // no other writer runs, on any node
	changes  int
	counts   tally
	news     News
	hasTurn  bool
	arrivals arrivals

	followUp FollowUp
}

func (s *Store) newTx(c dialect.Conn, alone bool) *Tx {
	tx := &Tx{
		View: View{conn: c, leased: s.leased}, shared: s.db.Writers() > 1, alone: alone,
		counts: newTally(), news: News{Commit: &Commit{}}, arrivals: arrivals{}, followUp: s.followUp,
	}
	tx.before = tx.writeArrivalsFor
	return tx
}

// run runs the calls of one write. It returns their error only if that leaves the transaction
// unfit to commit, or may be the fault of one among several: a plain refusal, before any change, is neither.
func (tx *Tx) run(calls []*request) (spoiled error) {
	defer func() {
		if p := recover(); p != nil {
			spoiled = fmt.Errorf("panic: %v\n%s", p, debug.Stack())
		}
	}()
	before := tx.changes
	tx.Now = tx.conn.Now()
	err := calls[0].write.run(tx, calls)
	for _, r := range calls {
		r.err = err
	}
	if len(calls) > 1 || tx.changes > before || errors.Is(err, ErrUnavailable) || errors.Is(err, dialect.ErrRejected) {
		return err
	}
	return nil
}

// flush writes what was put off until the commit.
func (tx *Tx) flush() error { return cmp.Or(tx.writeArrivals(), tx.writeProviders(), tx.writeCounts()) }

func (tx *Tx) commit() error {
	if err := tx.flush(); err != nil {
		return err
	}
	return tx.conn.Commit()
}

// takeTurn waits until no other writer is busy with pacers, lines or debounced deliveries, and keeps
// them out until the commit. One lock serves for all: the requests of a group come in any order, so
// groups would often deadlock on a lock for each. Writes that touch none of the three never take it.
func (tx *Tx) takeTurn() error {
	if tx.hasTurn {
		return nil
	}
	tx.hasTurn = true
	return tx.conn.Lock("turn")
}

// Shared reports whether other nodes may be writing too.
func (tx *Tx) Shared() bool { return tx.shared }

// exec, insert and reserve are the ways to change rows, so that run can tell who did.

func (tx *Tx) exec(sql string, args ...any) error {
	tx.changes++
	if err := tx.writeArrivalsFor(sql); err != nil {
		return err
	}
	return tx.conn.Exec(sql, args...)
}

func (tx *Tx) insert(into *dialect.Insertion, rows ...[]any) error {
	if len(rows) == 0 {
		return nil
	}
	tx.changes += len(rows)
	return tx.conn.Insert(into, rows)
}

// reserve returns n new ids.
func (tx *Tx) reserve(n int) ([]int64, error) {
	if n == 0 {
		return nil, nil
	}
	tx.changes++
	ids := make([]int64, n)
	if err := cmp.Or(tx.conn.Reserve(ids), tx.conn.Send()); err != nil {
		return nil, err
	}
	return ids, tx.conn.Use(ids[n-1])
}
