// Package store reads and writes Reknock's rows. It holds all of the SQL and none
// of the rules: no statement here decides a state.
//
// Use cases reach it through Read, Write and Do. What differs between databases is behind package dialect.
package store

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/reknock/reknock/internal/base/wake"
	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/store/dialect"
	"github.com/reknock/reknock/internal/store/postgres"
	"github.com/reknock/reknock/internal/store/sqlite"
)

// ErrUnavailable wraps every failure of the database itself. A write that ends
// with it may or may not have been committed. ErrFull and ErrDamaged are such failures.
var (
	ErrUnavailable = dialect.ErrUnavailable
	ErrFull        = dialect.ErrFull
	ErrDamaged     = dialect.ErrDamaged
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
	db       dialect.DB
	cluster  *cluster // nil unless other nodes may share the database
	followUp FollowUp
	yield    func(context.Context) (after func())
	intake   [kinds]chan *Request
	turn     chan struct{} // is held by the writer that takes the next requests
	damaged  chan error
	closing  chan struct{}
	writers  sync.WaitGroup
	waiting  atomic.Pointer[WaitingClaims]
	ends     ends
	leased   leased

	mu       sync.Mutex
	watchers []func(News)
}

// notAPath matches what was meant for a database server, and must not become the name of a file.
var notAPath = regexp.MustCompile(`(?i)://|^\W*postgres(ql)?:|\b(host|dbname|password)=`)

// Open opens a database, and creates or migrates Reknock's tables as needed.
func Open(ctx context.Context, o Options) (s *Store, err error) {
	s = &Store{
		followUp: o.FollowUp, yield: o.Rig.Yield, ends: ends{bells: map[delivery.ID][]wake.Bell{}},
		turn: make(chan struct{}, 1), damaged: make(chan error, 1), closing: make(chan struct{}),
	}
	if s.db, err = openDialect(ctx, o); err != nil {
		return nil, err
	}
	if shared, ok := s.db.(*postgres.DB); ok && !o.Solo {
		s.cluster = joinCluster(shared, s.announce, &s.ends, cmp.Or(o.surveyRest, surveyRest))
	}
	if s.db.Writers() == 1 {
		s.leased = leased{}
	}
	for kind := range kinds {
		s.intake[kind] = make(chan *Request)
	}
	s.TakeWaitingClaims(nil)
	for range s.db.Writers() {
		s.writers.Go(s.runWriter)
	}
	return s, nil
}

// IsPath reports whether a location is that of an SQLite file.
func IsPath(location string) bool { return !notAPath.MatchString(location) }

func openDialect(ctx context.Context, o Options) (dialect.DB, error) {
	log := cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	in := func(folder string) dialect.Options {
		s := schema{files: cmp.Or[fs.FS](o.migrations, migrations), folder: folder, log: log}
		return dialect.Options{Location: o.Location, Log: log, Schema: s, AsFound: o.asFound}
	}
	switch {
	case strings.HasPrefix(o.Location, "postgres://"), strings.HasPrefix(o.Location, "postgresql://"):
		return postgres.Open(ctx, in("postgres"))
	case !IsPath(o.Location):
		// Not echoed: it may hold a password.
		return nil, errors.New("the database must be the path of an SQLite file, or a URL that begins with postgres://")
	}
	return sqlite.Open(ctx, in("sqlite"), o.Rig.SQLite)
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
	if s.cluster != nil {
		s.cluster.stop()
	}
	return s.db.Close()
}

// String names the database for a log, without any password.
func (s *Store) String() string { return s.db.String() }

// View reads the database: one snapshot of it in Read, and what is committed by now in Write.
type View struct {
	conn dialect.Conn
	locks
	// Now is the store's clock, in whole milliseconds. Rules take their time from here.
	Now time.Time
}

// Read runs fn on a snapshot. It neither waits for a write nor holds one up.
func Read[T any](ctx context.Context, s *Store, fn func(*View) (T, error)) (T, error) {
	return readAs(ctx, s, dialect.Reading, fn)
}

// ReadBriefly is Read for a row or two by their keys. It does not wait behind lists and other long reads.
func ReadBriefly[T any](ctx context.Context, s *Store, fn func(*View) (T, error)) (T, error) {
	return readAs(ctx, s, dialect.ReadingBriefly, fn)
}

func readAs[T any](ctx context.Context, s *Store, a dialect.Access, fn func(*View) (T, error)) (T, error) {
	if s.yield != nil {
		defer s.yield(ctx)()
	}
	result, err := read(ctx, s.db, a, fn)
	return result, s.vet(err)
}

func read[T any](ctx context.Context, db dialect.DB, a dialect.Access, fn func(*View) (T, error)) (result T, err error) {
	c, err := db.Begin(ctx, a)
	if err != nil {
		return result, err
	}
	defer c.Rollback()
	if err := c.Send(); err != nil {
		return result, err
	}
	return fn(&View{conn: c, Now: c.Now()})
}

// Ping reports whether the database answers.
func (s *Store) Ping(ctx context.Context) error {
	_, err := ReadBriefly(ctx, s, (*View).schemaVersion)
	return err
}

// Condition asks the database how it is doing.
func (s *Store) Condition(ctx context.Context) (dialect.Condition, error) {
	return Read(ctx, s, func(v *View) (dialect.Condition, error) { return s.db.Condition(v.conn) })
}
