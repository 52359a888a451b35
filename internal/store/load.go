package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/reknock/reknock/internal/store/dialect"
)

// A batch of rows is sent at either bound.
const (
	loadRows  = 1000
	loadBytes = 4 << 20
)

// ErrMisfit says that the database would not take the rows, as with two that have one key.
var ErrMisfit = errors.New("the rows do not fit together")

// Loader fills a store.
type Loader struct {
	// Editor has all that was added before End.
	*Editor

	table *Table
	rows  [][]any
	bytes int
}

// Load has fn fill an empty store, which it creates if need be. If fn fails, the store stays empty.
func Load(ctx context.Context, location string, fn func(*Loader) error) error {
	// To open it for writing may already change it.
	if err := Inspect(ctx, location, unlessEmpty); err != nil && !errors.Is(err, dialect.ErrBlank) && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return edit(ctx, location, func(e *Editor) error {
		if err := unlessEmpty(e.Snapshot); err != nil {
			return err
		}
		return fn(&Loader{Editor: e})
	})
}

func unlessEmpty(s *Snapshot) error {
	extent, err := s.Extent()
	if err == nil && extent.Rows > 0 {
		return fmt.Errorf("%s is not empty, and was left as it is; give --db a new file or schema", s.Name)
	}
	return err
}

// Add adds a row, which it keeps.
func (l *Loader) Add(t *Table, row Row) error {
	if t != l.table || len(l.rows) == loadRows || l.bytes >= loadBytes {
		if err := l.send(); err != nil {
			return err
		}
	}
	for _, value := range row {
		if b, ok := value.(*[]byte); ok && *b == nil {
			*b = []byte{} // or it would be NULL
		}
		l.bytes += len(textOf(value))
	}
	l.table, l.rows = t, append(l.rows, row)
	return nil
}

// End follows the last Add.
func (l *Loader) End(lastID int64) error {
	if err := l.send(); err != nil {
		return err
	}
	if err := l.view.conn.SetLastID(lastID); err != nil {
		return err
	}
	return misfit("events", l.view.conn.EndLoad(lastID)) // SQLite indexes their ids only now
}

func (l *Loader) send() error {
	if len(l.rows) == 0 {
		return nil
	}
	err := l.view.conn.Insert(dialect.Into(l.table.Name, l.table.columns()), l.rows)
	if l.rows, l.bytes = nil, 0; err == nil {
		_, err = l.view.schemaVersion() // the rows may be waiting for a query to travel with
	}
	return misfit(l.table.Name, err)
}

func misfit(table string, err error) error {
	switch {
	case errors.Is(err, dialect.ErrConflict):
		return fmt.Errorf("%w: two in %s have the same key", ErrMisfit, table)
	case errors.Is(err, dialect.ErrRejected):
		return fmt.Errorf("%w: in %s, %w", ErrMisfit, table, err)
	}
	return err
}
