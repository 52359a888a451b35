package store

import (
	"cmp"
	"context"
	"errors"
	"slices"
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
	reopen  string // its location, if other connections can see what it sees
}

// Inspect calls fn with a snapshot of a store, for as long as that takes. It changes nothing, and a server may be running.
func Inspect(ctx context.Context, location string, fn func(*Snapshot) error) error {
	return withWhole(ctx, Options{Location: location, asFound: true}, dialect.Reading, func(s *Snapshot) error {
		s.reopen = location
		return fn(s)
	})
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
	for tables, i := s.tables(), 0; i < len(tables) && err == nil; i++ {
		var n int
		_, err = s.view.one(`SELECT count(*) FROM `+tables[i].Name, nil, &n)
		e.Rows += n
	}
	return e, err
}

// Rows calls each for every row of all Tables, in an order that is the same on any database.
func (s *Snapshot) Rows(each func(*Table, Row) error) error {
	for _, t := range s.tables() {
		if err := s.view.eachRow(t, s.version, t.Name+" ORDER BY "+t.key, nil, func(row Row) error { return each(t, row) }); err != nil {
			return err
		}
	}
	return nil
}

func (s *Snapshot) tables() []*Table {
	return slices.DeleteFunc(slices.Clone(Tables), func(t *Table) bool { return t.Since > s.version })
}

// eachRow reads rows of a table, which that version has written. from follows FROM.
func (v *View) eachRow(t *Table, version int, from string, args []any, each func(Row) error) error {
	if deliveryTableOf(t) != nil && version > 1 {
		return v.eachDeliveryRow(from, args, each)
	}
	return v.each(selectFrom(from, t.columnsAsOf(version)), args, func(scan dialect.Scanner) error {
		row := t.NewRow()
		scan(row...)
		if version == 1 {
			t.fillChecksums(row)
			t.renewErrorDigest(row)
		}
		return each(row)
	})
}

func (v *View) eachDeliveryRow(from string, args []any, each func(Row) error) error {
	reader := newDeliveryReader()
	return v.each(selectFrom(from, deliveryColumns), args, func(scan dialect.Scanner) error {
		d, err := reader.read(scan)
		if err != nil { // the rest of the store is still worth a copy
			d.History, d.badHistory = nil, cmp.Or(d.badHistory, unreadable)
		}
		row, err := portableRow(d)
		if err != nil {
			return err
		}
		return each(row)
	})
}

// CopyTo adds all rows to an empty store. progress is given the rows that are done, and how many there are.
func (s *Snapshot) CopyTo(l *Loader, progress func(done, total int)) error {
	extent, err := s.Extent()
	if err != nil {
		return err
	}
	done := 0
	err = s.Rows(func(t *Table, row Row) error {
		done++
		progress(done, extent.Rows)
		return l.Add(t, row)
	})
	if err != nil {
		return err
	}
	return l.End(extent.LastID)
}

// Current reports whether the store has today's schema.
func (s *Snapshot) Current() bool { return s.version == Version }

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
