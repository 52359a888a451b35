package store

import (
	"embed"
	"fmt"
	"io/fs"
	"log/slog"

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

func (s schema) Migrate(c dialect.Conn, blank bool) error {
	names, version, err := s.pending(c, blank)
	for i := 0; i < len(names) && err == nil; i++ {
		var sql []byte
		if sql, err = fs.ReadFile(s.files, names[i]); err == nil {
			err = c.Script(string(sql))
		}
	}
	if err != nil {
		return err
	}
	// Only at the end: before version 2, PostgreSQL may refuse this update.
	return c.Exec(`UPDATE reknock SET schema_version = $1`, version)
}
