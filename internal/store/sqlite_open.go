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

	"github.com/reknock/reknock/internal/base/clean"
	"github.com/reknock/reknock/internal/base/limit"
)

// applicationID marks a file as Reknock's. It spells "Rknk".
const applicationID = 0x526b6e6b

const lockSuffix, logSuffix = ".lock", "-wal"

func openSQLite(ctx context.Context, o Options) (*sqliteDB, error) {
	path, err := findFile(o.Location, !o.asFound)
	if err != nil {
		return nil, fmt.Errorf("cannot open the database: %w", err)
	}
	db := &sqliteDB{
		name: o.Location,
		// SQLite's own locks would admit a second server, whose long polls would miss this one's events.
		lock:    flock.New(path + lockSuffix),
		readers: make(chan *sqliteConn, sqliteReaders),
		unfiled: newUnfiled(o.Rig.Unfiled),
		closed:  make(chan struct{}),
	}
	open := db.open
	if o.asFound {
		if err := unlessWhole(path); err != nil {
			return nil, fmt.Errorf("cannot open %s: %w", db, err)
		}
		open = db.openAsFound
	}
	if err = open(ctx, fileURI(path, o.Rig.VFS), o); errors.Is(err, sqlite3.NOTADB) {
		err = fmt.Errorf("%w; give --db another path or, if it was one and is damaged, restore a backup", errForeign)
	} else if errors.Is(err, errForeign) {
		err = fmt.Errorf("%w; give --db another path", err)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("cannot open %s: %w", db, err), db.close())
	}
	return db, nil
}

func (db *sqliteDB) open(ctx context.Context, uri string, o Options) (err error) {
	if db.writer, err = openSQLiteConn(uri, writerPragmas+o.Rig.Pragmas, db.unfiled); err != nil {
		return err
	}
	if _, err := checkOwner(db.writer); err != nil {
		return err
	}
	if err := unlessBackup(db.writer); err != nil {
		return err
	}
	if locked, err := db.lock.TryLock(); err != nil {
		return err
	} else if !locked {
		return errors.New("another Reknock server is using it; stop that one, or give this one its own --db")
	}
	if err := cmp.Or(db.writer.secureLog(), db.checkIfSmall()); err != nil {
		return err
	}
	if err := db.migrate(ctx, o.migrations); err != nil {
		return err
	}
	return db.openReaders(uri, sqliteReaders)
}

func (db *sqliteDB) openAsFound(ctx context.Context, uri string, o Options) error {
	if err := db.openReaders(uri, 1); err != nil {
		return err
	}
	_, err := read(ctx, db, func(v *View) (any, error) {
		blank, err := checkOwner(v.conn)
		if err != nil {
			return nil, err
		}
		return nil, checkReadable(v.conn, blank, o.migrations, "sqlite")
	})
	return err
}

func (db *sqliteDB) openReaders(uri string, n int) error {
	for ; db.opened < n; db.opened++ {
		reader, err := openSQLiteConn(uri, readerPragmas, db.unfiled)
		if err != nil {
			return err
		}
		db.readers <- reader
	}
	return nil
}

// checkedAtStart is the largest file that can be read whole without a start being slow.
const checkedAtStart = 32 << 20

// checkIfSmall looks for damage. In a larger file it is found when its page is read.
func (db *sqliteDB) checkIfSmall() error {
	if condition, err := db.condition(&View{conn: db.writer}); err != nil || condition.Bytes > checkedAtStart {
		return err
	}
	findings, err := db.writer.findings(`PRAGMA quick_check(1)`)
	if len(findings) > 0 {
		return fmt.Errorf("%w: %s", ErrDamaged, clean.Line(findings[0], limit.ID))
	}
	return err
}

// findFile returns the one path that all links to a file lead to. One that it
// creates is for its owner alone, since it will hold payloads and secrets.
func findFile(path string, create bool) (_ string, err error) {
	if create {
		err = ensureFile(path)
	}
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	if err != nil {
		return "", err
	}
	return filepath.Abs(path)
}

func ensureFile(path string) error {
	_, err := os.Stat(path)
	if log, _ := os.Stat(path + logSuffix); errors.Is(err, fs.ErrNotExist) && log != nil && log.Size() > 0 { // SQLite would delete it
		return fmt.Errorf("%s holds the last commits of a store that is no longer beside it; move it to that store, or delete it", path+logSuffix)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	return file.Close()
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
	c, err := db.writer.begin(ctx, beginWriting, func() {})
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
