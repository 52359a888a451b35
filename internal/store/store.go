// Package store reads and writes Reknock's rows. It holds all of the SQL and none
// of the rules: no statement here decides a state.
//
// Use cases reach it through Read and Write. What differs between
// databases is behind the dialect and conn interfaces.
package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// ErrUnavailable wraps every failure of the database itself. A write that ends
// with it may or may not have been committed.
var ErrUnavailable = errors.New("the store is unavailable")

// The failures of which more can be said.
var (
	ErrFull    = fmt.Errorf("%w: its disk is full", ErrUnavailable)
	ErrDamaged = fmt.Errorf("%w: it is damaged", ErrUnavailable)
	errClosed  = fmt.Errorf("%w: it is closed", ErrUnavailable)
)

// Options says which database to open, and how.
type Options struct {
	// Location is the path of an SQLite file, or a postgres:// URL.
	Location string
	Log      *slog.Logger
	// Solo promises that no other node uses a PostgreSQL database. The store then keeps
	// this process's time and leaves no call waiting on a socket, as virtual time needs.
	Solo     bool
	FollowUp FollowUp
	Rig      Rig

	asFound    bool // for reading beside a server: nothing is created, locked or migrated
	migrations fs.FS
	surveyRest time.Duration
}

// Store is an open database. It is safe for concurrent use.
type Store struct {
	db       dialect
	leased   leased
	followUp FollowUp
	yield    func(context.Context) (after func())
	requests chan *request
	urgent   chan *request
	damaged  chan error
	closing  chan struct{}
	writers  sync.WaitGroup
	standbys atomic.Pointer[func(queue string) <-chan Standby]

	mu       sync.Mutex
	watchers []func(News)
}

// notAPath matches what was meant for a database server, and must not become the name of a file.
var notAPath = regexp.MustCompile(`(?i)://|^\W*postgres(ql)?:|\b(host|dbname|password)=`)

// Open opens a database, and creates or migrates Reknock's tables as needed.
func Open(ctx context.Context, o Options) (s *Store, err error) {
	s = &Store{
		followUp: o.FollowUp, yield: o.Rig.Yield,
		requests: make(chan *request), urgent: make(chan *request), damaged: make(chan error, 1), closing: make(chan struct{}),
	}
	if s.db, err = openDialect(ctx, o, s.announce); err != nil {
		return nil, err
	}
	if s.db.writers() == 1 {
		s.leased = leased{}
	}
	for range s.db.writers() {
		s.writers.Go(s.commitGroups)
	}
	return s, nil
}

func openDialect(ctx context.Context, o Options, announce func(News)) (dialect, error) {
	o.Log = cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	o.migrations = cmp.Or[fs.FS](o.migrations, migrations)
	switch {
	case strings.HasPrefix(o.Location, "postgres://"), strings.HasPrefix(o.Location, "postgresql://"):
		return openPostgres(ctx, o, announce)
	case notAPath.MatchString(o.Location):
		// Not echoed: it may hold a password.
		return nil, errors.New("the database must be the path of an SQLite file, or a URL that begins with postgres://")
	}
	return openSQLite(ctx, o)
}

// Damaged gives the error of the first read or write that finds the database damaged. To go on could spread the damage.
func (s *Store) Damaged() <-chan error { return s.damaged }

// vet passes an error on.
func (s *Store) vet(err error) error {
	if errors.Is(err, ErrDamaged) {
		select {
		case s.damaged <- err:
		default:
		}
	}
	return err
}

// Close waits for the reads and the commits that are under way. Later calls fail.
func (s *Store) Close() error {
	close(s.closing)
	s.writers.Wait()
	return s.db.close()
}

// String names the database for a log, without any password.
func (s *Store) String() string { return s.db.String() }

// View reads the database: one snapshot of it in Read, and what is committed by now in Write.
type View struct {
	conn conn
	// providers are those that a write has locked. They are written with its commit.
	providers map[string]*lockedProvider
	leased    leased                 // nil in a Read
	before    func(sql string) error // called before each query, unless it is nil
	// Now is the store's clock, in whole milliseconds. Rules take their time from here.
	Now time.Time
}

// Read runs fn on a snapshot. It neither waits for a write nor holds one up.
func Read[T any](ctx context.Context, s *Store, fn func(*View) (T, error)) (T, error) {
	if s.yield != nil {
		defer s.yield(ctx)()
	}
	result, err := read(ctx, s.db, fn)
	return result, s.vet(err)
}

func read[T any](ctx context.Context, db dialect, fn func(*View) (T, error)) (result T, err error) {
	c, err := db.begin(ctx, reading)
	if err != nil {
		return result, err
	}
	defer c.rollback()
	return fn(&View{conn: c, Now: c.now()})
}

// Ping reports whether the database answers.
func (s *Store) Ping(ctx context.Context) error {
	_, err := Read(ctx, s, (*View).schemaVersion)
	return err
}

// Condition is how the database is doing.
type Condition struct {
	Bytes int64 // of Reknock's tables and indexes, with the space in them that is free for reuse
	// VacuumHeld is the age of the transaction that keeps PostgreSQL from removing dead rows.
	VacuumHeld time.Duration
}

// Condition asks the database how it is doing.
func (s *Store) Condition(ctx context.Context) (Condition, error) {
	return Read(ctx, s, s.db.condition)
}
