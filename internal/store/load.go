package store

import (
	"cmp"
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

	rowWriter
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
		return fn(&Loader{Editor: e, rowWriter: rowWriter{conn: e.view.conn}})
	})
}

func unlessEmpty(s *Snapshot) error {
	extent, err := s.Extent()
	if err == nil && extent.Rows > 0 {
		return fmt.Errorf("%s is not empty, and was left as it is; give --db a new file or schema", s.Name)
	}
	return err
}

// End follows the last Add.
func (l *Loader) End(lastID int64) error {
	if err := l.send(); err != nil {
		return err
	}
	if err := cmp.Or(l.conn.SetLastID(lastID), rebuildDerived(l.conn)); err != nil {
		return err
	}
	return misfit("events", cmp.Or(l.conn.EndLoad(lastID), l.conn.Send())) // SQLite indexes their ids only now
}

// rebuildDerived works out what a copy and an earlier version do not have.
func rebuildDerived(c dialect.Conn) error {
	return cmp.Or(c.Exec(`DELETE FROM running`), c.Exec(`INSERT `+addToRunning.From(leasedByProvider("1", "true"))), spreadSubscriptions(c),
		c.Exec(`DELETE FROM flows`), c.Exec(rebuildFlows))
}

// rowWriter inserts the rows of a copy, in batches.
type rowWriter struct {
	conn  dialect.Conn
	table *Table
	rows  []Row
	bytes int
}

// Add adds a row, which it keeps.
func (w *rowWriter) Add(t *Table, row Row) error {
	if t != w.table || w.full() {
		if err := w.send(); err != nil {
			return err
		}
	}
	w.keep(t, row)
	return nil
}

func (w *rowWriter) full() bool { return len(w.rows) >= loadRows || w.bytes >= loadBytes }

func (w *rowWriter) keep(t *Table, row Row) {
	for _, value := range row {
		switch v := value.(type) {
		case *string:
			w.bytes += len(*v)
		case *[]byte:
			w.bytes += len(*v)
			if *v == nil {
				*v = []byte{} // or it would be NULL
			}
		}
	}
	t.fillChecksums(row)
	w.table, w.rows = t, append(w.rows, row)
}

func (w *rowWriter) send() error {
	if len(w.rows) == 0 {
		return nil
	}
	err := cmp.Or(w.insert(), w.conn.Send())
	w.rows, w.bytes = nil, 0
	return misfit(w.table.Name, err)
}

func (w *rowWriter) insert() error {
	table := deliveryTableOf(w.table)
	if table == nil {
		return w.conn.Insert(dialect.Into(w.table.Name, w.table.columnsAsOf(Version)), dialect.Mapped(w.rows, func(row Row) []any { return row }))
	}
	deliveries := dialect.Mapped(w.rows, deliveryOf)
	if err := moveDetails(w.conn, deliveries); err != nil {
		return err
	}
	return w.conn.Insert(table.add, dialect.Mapped(deliveries, table.rowOf))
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
