// Package dialect is what the store needs of a database. Packages sqlite and postgres each provide it.
package dialect

import (
	"context"
	"log/slog"
	"time"
)

// Options says which database to open, and how.
type Options struct {
	Location string
	Log      *slog.Logger
	Schema   Schema
	// AsFound is for reading beside a server: nothing is created, locked or migrated.
	AsFound bool
}

// Schema brings a database's tables up to date. A blank database has none yet.
type Schema interface {
	// Behind reports whether there is anything to migrate. It refuses a schema that is too new.
	Behind(c Conn, blank bool) (bool, error)
	// Migrate works in the transaction of c, so that it is done in whole or not at all.
	Migrate(c Conn, blank bool) error
}

// DB is an open database.
type DB interface {
	Begin(ctx context.Context, a Access) (Conn, error)
	// Writers is how many writing transactions a node may have open at once. With 1, there is no other node either.
	Writers() int
	Condition(Conn) (Condition, error)
	Close() error
	// String names the database for a log, without any password.
	String() string
}

// Condition is how a database is doing.
type Condition struct {
	Bytes int64 // of Reknock's tables and indexes, with the space in them that is free for reuse
	// VacuumHeld is the age of the transaction that keeps PostgreSQL from removing dead rows.
	VacuumHeld time.Duration
}

// Access is what a transaction may do.
type Access int

// The kinds of access.
const (
	Reading        Access = iota // from one snapshot
	ReadingBriefly               // the same for a row or two, without waiting behind long reads
	Writing                      // beside other writers, each of which locks the rows that it will change
	WritingAlone                 // while no other writer runs, on any node
)

// Writes reports whether the transaction may change rows.
func (a Access) Writes() bool { return a >= Writing }

// Conn is an open transaction. Its errors wrap ErrUnavailable or ErrRejected.
//
// Statements number their parameters $1, $2. An argument is an int, int64, bool,
// string, []byte or time.Time, or a pointer to one; a zero time is NULL.
//
// Statements run in the order of the calls, but may wait until Send or Commit, so that
// they share one round trip. Their rows and their errors then arrive there.
type Conn interface {
	Exec(sql string, args ...any) error
	Insert(into *Insertion, rows [][]any) error
	// Query calls each for every row, until that returns ErrEnough or fails. each must not use the Conn.
	Query(sql string, args []any, each func(Scanner) error) error
	// QueryEach runs a query for each of a []string or []int64, which is its $1. args begin at $2. ErrEnough is only a hint here.
	QueryEach(values any, sql string, args []any, each func(Scanner) error) error
	Send() error
	// Script runs several statements that have no arguments, at once.
	Script(sql string) error
	// Commit returns once the transaction is flushed to disk.
	Commit() error
	// Rollback ends the transaction if Commit has not.
	Rollback()

	// Now is known after the first Send. It is never earlier than the moment at which Begin was called.
	Now() time.Time
	// ReadClock moves Now on, at the next Send, to the end of the statements so far.
	ReadClock() error
	// NearlyFull reports whether the disk has only the room that is kept for finishing and removing work.
	NearlyFull() bool

	Syntax
	Locker
	Numberer
	Bulk
}

// Syntax is the pieces of SQL that differ between databases.
type Syntax interface {
	// OneOf is the test for membership in the []int64 or []string that param stands for, as in "id " + OneOf("$1").
	OneOf(param string) string
	// AmongRows is the same test for the rows of a query, which is run first and only once.
	AmongRows(query string) string
	// Listed is a query with a row for each text of the []string that param stands for, in a column named value.
	Listed(param string) string
	// Via follows a table's name, and has it read by that index, or by its primary key for "". A
	// database that takes no such hint must at least use one that has the order, if this one does.
	Via(index string, hasOrder bool) string
	// JoinByKey follows a table, and joins another to it by looking up a key for each row, whatever the statistics say.
	JoinByKey(table, condition string) string
	// LeftJoinByKey is the same for a row that may be missing.
	LeftJoinByKey(table, condition string) string
	// WithDigests returns the condition on events that they have one of these digests, and its arguments. It is "" if none can have.
	WithDigests(digests []string) (condition string, args []any, err error)
}

// Locker keeps other writers out until the transaction ends. Where there are none, and in a read, it does nothing.
// Each call locks its names in sorted order, so that two calls cannot deadlock.
type Locker interface {
	// Locking returns a clause that locks rows, or "".
	Locking(clause string) string
	// Lock locks names that need not stand for any row. The database has room for only so many, so they must be few.
	Lock(names ...string) error
	// LockShared is Lock for those who keep out only Lock, and not each other. They queue behind one who waits in Lock.
	LockShared(names ...string) error
	// LockRows locks the rows of a table by its column name. It adds those that are missing, with their defaults.
	LockRows(table string, names []string) error
	// LockMany is Lock for any number of names, which are apart from those of Lock.
	LockMany(names []string) error
	// TryLockMany is LockMany for names that come out of order. In the place of a wait, the transaction fails with ErrConflict.
	TryLockMany(names []string) error
	// Shard picks the rows of a counter that this transaction adds to.
	Shard() int
}

// Numberer hands out the ids of deliveries and redrives.
type Numberer interface {
	// Reserve fills ids, by the next Send, with rising ids that have never been committed before.
	Reserve(ids []int64) error
	// Use says that the reserved ids up to last are taken. The others may be handed out again.
	Use(last int64) error
	// LastID is no lower than any id that is in use.
	LastID() (int64, error)
	// SetLastID has ids go on from there.
	SetLastID(last int64) error
}

// Bulk is for work on a whole store.
type Bulk interface {
	// LiftLimits lifts the timeouts, and allows the plans for a look at whole tables.
	LiftLimits() error
	// EndLoad brings up to date what the database keeps beside rows that were loaded, such as the counters that number them.
	EndLoad(lastID int64) error
	// Damage returns what the database finds wrong with its own pages and indexes, if it can tell.
	Damage() ([]string, error)
}

// The clauses for Locking.
const (
	ForUpdate = " FOR UPDATE"
	// SkipLocked passes over the rows of table d that another writer holds.
	SkipLocked = " FOR UPDATE OF d SKIP LOCKED"
	// ForRepeat is for a row that a repeated request is answered from. Its first commit may
	// have given up waiting for a replica. The lock is logged, so this commit waits in its place.
	ForRepeat = " FOR KEY SHARE"
)

// ProcessTime is this machine's clock, in whole milliseconds.
func ProcessTime() time.Time { return time.UnixMilli(time.Now().UnixMilli()) }
