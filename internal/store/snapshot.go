package store

import (
	"context"
	"errors"
	"time"

	"github.com/reknock/reknock/internal/store/dialect"
)

// Snapshot is a whole store at one moment. Its rows have today's columns, whichever version wrote them.
type Snapshot struct {
	// Name names the database, without any password.
	Name string
	At   time.Time

	db      dialect.DB
	view    *View
	version int
}

// Inspect calls fn with a snapshot of a store, for as long as that takes. It changes nothing, and a server may be running.
func Inspect(ctx context.Context, location string, fn func(*Snapshot) error) error {
	return withWhole(ctx, Options{Location: location, asFound: true}, dialect.Reading, fn)
}

func withWhole(ctx context.Context, o Options, a dialect.Access, fn func(*Snapshot) error) (err error) {
	db, err := openDialect(ctx, o)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	c, err := db.Begin(ctx, a)
	if err != nil {
		return err
	}
	defer c.Rollback()
	if err := c.LiftLimits(); err != nil {
		return err
	}
	s := &Snapshot{Name: db.String(), At: c.Now(), db: db, view: &View{conn: c}}
	if s.version, err = s.view.schemaVersion(); err != nil {
		return err
	}
	return fn(s)
}

// Extent is how much a store holds.
type Extent struct {
	Rows   int
	LastID int64
}

// Extent counts the rows of all Tables.
func (s *Snapshot) Extent() (e Extent, err error) {
	e.LastID, err = s.view.conn.LastID()
	for i := 0; i < len(Tables) && err == nil; i++ {
		var n int
		_, err = s.view.one(`SELECT count(*) FROM `+Tables[i].Name, nil, &n)
		e.Rows += n
	}
	return e, err
}

// Rows calls each for every row of all Tables, in an order that is the same on any database.
func (s *Snapshot) Rows(each func(*Table, Row) error) (err error) {
	for i := 0; i < len(Tables) && err == nil; i++ {
		t := Tables[i]
		err = s.view.each(selectFrom(t.asOf(s.version), t.columns())+" ORDER BY "+t.key, nil, func(scan dialect.Scanner) error {
			row := t.NewRow()
			scan(append([]any{}, row...)...) // a dialect may put its own in their places
			return each(t, row)
		})
	}
	return err
}

// CopyPages copies an SQLite store into an empty file, which is much faster than by rows. For any other it returns errors.ErrUnsupported.
func (s *Snapshot) CopyPages(path string, progress func(done, total int)) error {
	type pageCopier interface {
		CopyPages(string, func(done, total int)) error
	}
	if c, ok := s.view.conn.(pageCopier); ok {
		return c.CopyPages(path, progress)
	}
	return errors.ErrUnsupported
}
