package store

import (
	"cmp"
	"embed"
	"fmt"
	"io/fs"
	"log/slog"
	"strings"
	"time"

	"github.com/reknock/reknock/internal/store/dialect"
)

// migrations has a folder for each dialect. The nth file of each leads to schema version n.
//
//go:embed migrations
var migrations embed.FS

// Version is that of today's schema.
const Version = 2

// schemaVersion needs a database that is not blank.
func (v *View) schemaVersion() (version int, err error) {
	_, err = v.one(`SELECT schema_version FROM reknock`, nil, &version)
	return version, err
}

// schema implements dialect.Schema.
type schema struct {
	files  fs.FS
	folder string
	log    *slog.Logger
}

func (s schema) Behind(c dialect.Conn, blank bool) (bool, error) {
	pending, _, err := s.pending(c, blank)
	return len(pending) > 0, err
}

// pending returns the files that have yet to run, and the version that they lead to.
func (s schema) pending(c dialect.Conn, blank bool) (names []string, version int, err error) {
	var stored int
	if !blank {
		if stored, err = (&View{conn: c}).schemaVersion(); err != nil {
			return nil, 0, err
		}
	}
	names, err = fs.Glob(s.files, "migrations/"+s.folder+"/*.sql")
	if stored > len(names) {
		return nil, 0, fmt.Errorf("a newer Reknock wrote it (schema version %d, and this one knows up to %d); "+
			"upgrade, or restore a backup from before", stored, len(names))
	}
	return names[stored:], len(names), err
}

// copyMark is a line of a migration, at which the rows of each table old_NAME are moved into NAME.
const copyMark = "-- Here Reknock moves the rows of "

func (s schema) Migrate(c dialect.Conn, blank bool) error {
	names, version, err := s.pending(c, blank)
	if err != nil {
		return err
	}
	log, began := s.log, time.Now()
	if blank {
		log = slog.New(slog.DiscardHandler)
	}
	log.Info("migrating the store; it is unchanged until that is done", "to_version", version)
	if err := c.LiftLimits(); err != nil {
		return err
	}
	for i, name := range names {
		if err := s.run(c, name, version-len(names)+i, log); err != nil {
			return err
		}
	}
	log.Info("committing the migration", "took", time.Since(began).Round(time.Second).String())
	// Only at the end: before version 2, PostgreSQL may refuse this update.
	return c.Exec(`UPDATE reknock SET schema_version = $1`, version)
}

// run runs one file on a store of the version before it.
func (s schema) run(c dialect.Conn, name string, from int, log *slog.Logger) error {
	file, err := fs.ReadFile(s.files, name)
	if err != nil {
		return err
	}
	before, rest, copies := strings.Cut(string(file), copyMark)
	if err := c.Script(before); err != nil || !copies {
		return err
	}
	tables, after, _ := strings.Cut(rest, ".")
	for name := range strings.SplitSeq(tables, ", ") {
		m := tableMove{View: View{conn: c}, table: TableNamed(name), version: from, reclaim: s.folder == "sqlite", log: log}
		if err := m.run(); err != nil {
			return err
		}
	}
	log.Info("finishing the migration")
	return cmp.Or(c.Script(after), rebuildDerived(c))
}
