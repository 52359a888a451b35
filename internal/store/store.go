// Package store reads and writes Reknock's rows. It holds all of the SQL and none
// of the rules: no statement here decides a state.
//
// Use cases reach it through Read and Write. What differs between databases is
// behind the dialect and conn interfaces.
package store

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
)

// ErrUnavailable wraps every failure of the database itself. A write that ends
// with it may or may not have been committed.
var ErrUnavailable = errors.New("the store is unavailable")

var errClosed = fmt.Errorf("%w: it is closed", ErrUnavailable)

// Store is an open database. It is safe for concurrent use.
type Store struct {
	db       dialect
	requests chan *request
	closing  chan struct{}
	writer   sync.WaitGroup

	mu       sync.Mutex
	watchers []func(News)
}

// Open opens the database at path, and creates or migrates it as needed.
func Open(ctx context.Context, path string) (*Store, error) {
	db, err := openSQLite(ctx, path)
	if err != nil {
		return nil, err
	}
	s := &Store{db: db, requests: make(chan *request), closing: make(chan struct{})}
	s.writer.Go(s.commitGroups)
	return s, nil
}

// Close waits for the reads and the commit that are under way. Later calls fail.
func (s *Store) Close() error {
	close(s.closing)
	s.writer.Wait()
	return s.db.close()
}

// View reads one snapshot of the database.
type View struct {
	conn conn
	// Now is the store's clock, in whole milliseconds. Rules take their time from here.
	Now time.Time
}

// Read runs fn on a snapshot. It neither waits for a write nor holds one up.
func Read[T any](ctx context.Context, s *Store, fn func(*View) (T, error)) (result T, err error) {
	c, err := s.db.beginRead(ctx)
	if err != nil {
		return result, err
	}
	defer c.rollback()
	return fn(&View{conn: c, Now: c.now()})
}

// Ping reports whether the database answers.
func (s *Store) Ping(ctx context.Context) error {
	_, err := Read(ctx, s, func(v *View) (bool, error) {
		var last int64
		return v.one(`SELECT last FROM ids`, nil, &last)
	})
	return err
}
