package store

import (
	"cmp"

	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/store/dialect"
)

// On PostgreSQL a group of commands locks in this order, and each sort in the order of its keys, so that no two groups deadlock:
// replace keys, deliveries, queues, providers, lines with debounce and deduplication keys, request ids, and at the commit new event ids, flows and counters.
// Due work, and the lines that it turns out to need, are locked in between, but never waited for.
//
// A queue is locked by its name and not by its row. PostgreSQL lets those who share a row's lock go ahead of
// one who waits to change the row, so on a busy queue a pause would never get its turn.

// mostQueueLocks is how many queues a transaction locks by name. All of a server's transactions share room for a few thousand.
const mostQueueLocks = 64

// manyQueues is shared by those who use more queues than that. Whoever changes any queue locks it too.
const manyQueues = "queues"

// locks is what a transaction knows of its own.
type locks struct {
	shared     bool // it writes, and other writers may be running
	holdsNames bool
	usedQueues map[string]bool
	late       lateLocks // with those of the group's earlier runs
}

// lateLocks are those that a group has come upon too late to wait for, since that could deadlock.
// If another writer holds one, the group is run again, and waits for them with its other lines and deliveries.
type lateLocks struct {
	lines []string
	heads []delivery.ID // that were next in a line
}

// lock holds a name until the write ends. In a read it does nothing.
func (v *View) lock(names ...string) error {
	v.holdsNames = v.holdsNames || v.shared && len(names) > 0
	return v.conn.Lock(names...)
}

// useQueues keeps queues from changing until the write ends, whether or not they exist. They must be read afterwards.
func (v *View) useQueues(names []string) error {
	if !v.shared || len(names) == 0 || len(v.usedQueues) > mostQueueLocks {
		return nil
	}
	v.holdsNames = true
	for _, name := range names {
		v.usedQueues[name] = true
	}
	if len(v.usedQueues) > mostQueueLocks {
		return v.conn.LockShared(manyQueues)
	}
	return v.conn.LockShared(prefixed("queue/", names)...)
}

// LockQueues must come first in a write that may change them. It waits for those that use them, and
// for other changes of queues. If there are more than a few, the write is run again while no other does.
// Their counts are then exact.
func (tx *Tx) LockQueues(names ...string) error {
	if !tx.alone && len(names) > mostQueueLocks {
		return errNotAlone
	} else if tx.alone {
		return tx.writeCounts()
	}
	err := cmp.Or(tx.lock(manyQueues), tx.lock(prefixed("queue/", names)...), tx.writeCounts(), tx.conn.ReadClock(), tx.conn.Send())
	tx.Now = tx.conn.Now() // so that a pause is later than each attempt that it has waited for
	return err
}

func prefixed(prefix string, names []string) []string {
	return dialect.Mapped(names, func(name string) string { return prefix + name })
}
