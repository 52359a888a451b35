package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
	"github.com/ncruces/go-sqlite3"
)

// applicationID marks a file as Reknock's. It spells "Rknk".
const applicationID = 0x526b6e6b

const sqliteReaders = 4

// Every connection sets these: any of them may be the one that checkpoints.
// fullfsync matters on macOS, where a plain fsync stops at the drive's cache.
const commonPragmas = `PRAGMA busy_timeout = 5000; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;`

const readerPragmas = commonPragmas + `PRAGMA query_only = ON; PRAGMA cache_size = -4096;`

// Checkpoints are ten times rarer than SQLite's default, so that a page which
// changes often is copied into the database file once, not ten times.
// secure_delete overwrites what an erase removes, and the older copies of it that updates leave.
const writerPragmas = commonPragmas + `
	PRAGMA secure_delete = ON;
	PRAGMA cache_size = -32768;
	PRAGMA temp_store = MEMORY;
	PRAGMA wal_autocheckpoint = 10000;
	PRAGMA journal_size_limit = 67108864;`

// sqliteDB is the embedded dialect: one connection that writes and, thanks to
// the write-ahead log, a few that read beside it.
type sqliteDB struct {
	name    string
	lock    *flock.Flock
	writer  *sqliteConn
	readers chan *sqliteConn
	opened  int // readers
	closed  chan struct{}
}

func openSQLite(ctx context.Context, o Options) (*sqliteDB, error) {
	path, err := ensureFile(o.Location)
	if err != nil {
		return nil, fmt.Errorf("cannot open the database: %w", err)
	}
	db := &sqliteDB{
		name: o.Location,
		// SQLite's own locks would admit a second server, whose long polls would miss this one's events.
		lock:    flock.New(path + ".lock"),
		readers: make(chan *sqliteConn, sqliteReaders),
		closed:  make(chan struct{}),
	}
	if err := db.open(ctx, fileURI(path, o.Rig.VFS), o); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot open %s: %w", db, err), db.close())
	}
	return db, nil
}

func (db *sqliteDB) open(ctx context.Context, uri string, o Options) (err error) {
	if db.writer, err = openSQLiteConn(uri, writerPragmas+o.Rig.Pragmas); err == nil {
		_, err = checkOwner(db.writer)
	}
	if errors.Is(err, sqlite3.NOTADB) || errors.Is(err, errForeign) {
		return fmt.Errorf("%w; give --db another path", errForeign)
	} else if err != nil {
		return err
	}
	if locked, err := db.lock.TryLock(); err != nil {
		return err
	} else if !locked {
		return errors.New("another Reknock server is using it; stop that one, or give this one its own --db")
	}
	if err := db.writer.secureLog(); err != nil {
		return err
	}
	if err := db.migrate(ctx, o.migrations); err != nil {
		return err
	}
	for ; db.opened < sqliteReaders; db.opened++ {
		reader, err := openSQLiteConn(uri, readerPragmas)
		if err != nil {
			return err
		}
		db.readers <- reader
	}
	return nil
}

// ensureFile creates the file for its owner alone, since it will hold payloads and
// secrets. It returns the one path that all links to the file lead to.
func ensureFile(path string) (string, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return "", err
	}
	if err := file.Close(); err != nil {
		return "", err
	}
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return "", err
	}
	return filepath.Abs(path)
}

// fileURI names path for SQLite. modeof gives the log the permissions of the file.
func fileURI(path, vfs string) string {
	escaped := (&url.URL{Path: filepath.ToSlash(path)}).EscapedPath()
	return "file:" + escaped + "?vfs=" + cmp.Or(vfs, "os") + "&modeof=" + strings.ReplaceAll(url.QueryEscape(path), "+", "%20")
}

// checkOwner refuses another program's database. It writes nothing.
func checkOwner(c conn) (blank bool, err error) {
	var id, objects int64
	_, err = (&View{conn: c}).one(`SELECT application_id, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id`,
		nil, &id, &objects)
	if blank = id == 0 && objects == 0; err == nil && id != applicationID && !blank {
		return false, errForeign
	}
	return blank, err
}

func (db *sqliteDB) migrate(ctx context.Context, migrations fs.FS) error {
	var mode string
	if _, err := (&View{conn: db.writer}).one(`PRAGMA journal_mode = WAL`, nil, &mode); err != nil {
		return err
	} else if mode != "wal" {
		return errors.New("its file system does not support SQLite's write-ahead log; put it on a local disk")
	}
	c, err := db.begin(ctx, writingAlone)
	if err != nil {
		return err
	}
	defer c.rollback()
	blank, err := checkOwner(c)
	if err != nil {
		return err
	}
	script, err := pendingMigrations(c, blank, migrations, "sqlite")
	if err != nil || script == "" {
		return err
	}
	if err := c.script(fmt.Sprintf(`PRAGMA application_id = %d;`, applicationID) + script); err != nil {
		return err
	}
	return c.commit()
}

func (db *sqliteDB) String() string { return db.name }

func (*sqliteDB) writers() int { return 1 }

func (*sqliteDB) tell(News) {}

func (*sqliteDB) condition(v *View) (c Condition, err error) {
	_, err = v.one(`SELECT page_count * page_size FROM pragma_page_count, pragma_page_size`, nil, &c.Bytes)
	return c, err
}

func (db *sqliteDB) begin(ctx context.Context, a access) (conn, error) {
	if a != reading {
		return db.writer.begin(ctx, `BEGIN IMMEDIATE`, func() {})
	}
	select {
	case c := <-db.readers:
		return c.begin(ctx, `BEGIN`, func() { db.readers <- c })
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-db.closed:
		return nil, errClosed
	}
}

// close closes the writer last: the last connection folds the log into the file.
func (db *sqliteDB) close() error {
	close(db.closed)
	var errs []error
	for range db.opened {
		errs = append(errs, (<-db.readers).close())
	}
	if db.writer != nil {
		errs = append(errs, db.writer.close())
	}
	return errors.Join(append(errs, db.lock.Unlock())...)
}
