package store

import (
	"cmp"
	"fmt"

	"github.com/reknock/reknock/internal/store/dialect"
)

// Tx is a transaction that writes.
type Tx struct {
	View
	alone    bool // no other writer runs, on any node
	changes  int
	counts   tally
	news     News
	followUp FollowUp

	leased     leased
	ofCommands bool  // and not of closures
	committed  *bool // is apart, so that it keeps no transaction in memory
}

func newTx(db dialect.DB, c dialect.Conn, alone bool, followUp FollowUp) *Tx {
	shared := db.Writers() > 1
	return &Tx{
		View: View{conn: c, locks: locks{shared: shared, usedQueues: map[string]bool{}}}, alone: alone || !shared,
		counts: newTally(), news: News{Commit: &Commit{}}, followUp: followUp, committed: new(bool),
	}
}

func (tx *Tx) commit() error {
	if err := tx.writeCounts(); err != nil {
		return err
	}
	err := tx.conn.Commit()
	*tx.committed = err == nil
	return err
}

var errNearlyFull = fmt.Errorf("%w but for the room that is kept for finishing work", ErrFull)

// CheckDisk refuses new work while the disk is nearly full.
func (tx *Tx) CheckDisk() error {
	if tx.conn.NearlyFull() {
		return errNearlyFull
	}
	return nil
}

// exec, insert and reserve count their changes, so that the writer can tell whether a closure that fails has made any.

func (tx *Tx) exec(sql string, args ...any) error {
	tx.changes++
	return tx.conn.Exec(sql, args...)
}

func (tx *Tx) insert(into *dialect.Insertion, rows ...[]any) error {
	tx.changes += len(rows)
	return insertRows(tx.conn, into, rows)
}

// reserve returns a new id.
func (tx *Tx) reserve() (int64, error) {
	tx.changes++
	ids := make([]int64, 1)
	if err := cmp.Or(tx.conn.Reserve(ids), tx.conn.Send()); err != nil {
		return 0, err
	}
	return ids[0], tx.conn.Use(ids[0])
}
