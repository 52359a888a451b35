package sqlite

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
	"github.com/reknock/reknock/internal/store/dialect"
)

// applicationID marks a file as Reknock's. It spells "Rknk".
const applicationID = 0x526b6e6b

const lockSuffix, logSuffix = ".lock", "-wal"

// Open opens a file, and unless it is to be left as found creates or migrates it.
func Open(ctx context.Context, o dialect.Options, t Tuning) (*DB, error) {
	path, err := findFile(o.Location, !o.AsFound)
	if err != nil {
		return nil, fmt.Errorf("cannot open the database: %w", err)
	}
	db := &DB{
		name: o.Location, vfs: registerGathering(t.VFS),
		// SQLite's own locks would admit a second server, whose long polls would miss this one's events.
		lock:   flock.New(path + lockSuffix),
		writer: newPool(1), readers: newPool(readers), briefReader: newPool(1),
		digests: newPendingDigests(t.PendingDigests),
		space:   space{folder: filepath.Dir(path), measure: diskSpace},
		closed:  make(chan struct{}),
	}
	if t.DiskSpace != nil {
		db.space.measure = t.DiskSpace
	}
	if o.AsFound {
		err = db.openAsFound(ctx, path, o.Schema)
	} else {
		err = db.open(ctx, fileURI(path, db.vfs), t.Pragmas, o.Schema)
	}
	if errors.Is(err, sqlite3.NOTADB) {
		err = fmt.Errorf("%w; give --db another path or, if it was one and is damaged, restore a backup", dialect.ErrForeign)
	} else if errors.Is(err, dialect.ErrForeign) {
		err = fmt.Errorf("%w; give --db another path", err)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("cannot open %s: %w", db, err), db.Close())
	}
	return db, nil
}

func (db *DB) open(ctx context.Context, uri, pragmas string, schema dialect.Schema) error {
	c, err := openConn(uri, writerPragmas+pragmas, db.digests)
	if err != nil {
		return err
	}
	c.writes = true
	db.writer.add(c)
	if _, err := checkOwner(c); err != nil {
		return err
	}
	if err := unlessBackup(c); err != nil {
		return err
	}
	if locked, err := db.lock.TryLock(); err != nil {
		return err
	} else if !locked {
		return errors.New("another Reknock server is using it; stop that one, or give this one its own --db")
	}
	if err := cmp.Or(c.secureLog(), db.checkIfSmall(c)); err != nil {
		return err
	}
	if err := migrate(ctx, c, schema); err != nil {
		return err
	}
	c.gatherCommits()
	db.space.pageSize = c.pragma(`PRAGMA page_size`)
	return cmp.Or(db.openReaders(uri, &db.readers, readers), db.openReaders(uri, &db.briefReader, 1))
}

func (db *DB) openAsFound(ctx context.Context, path string, schema dialect.Schema) error {
	if err := unlessWhole(path); err != nil {
		return err
	}
	if err := db.openReaders(fileURI(path, ""), &db.readers, 1); err != nil {
		return err
	}
	c, err := db.Begin(ctx, dialect.Reading)
	if err != nil {
		return err
	}
	defer c.Rollback()
	blank, err := checkOwner(c)
	if err != nil {
		return err
	}
	return dialect.CheckReadable(c, blank, schema)
}

func (db *DB) openReaders(uri string, p *pool, n int) error {
	for range n {
		reader, err := openConn(uri, readerPragmas, db.digests)
		if err != nil {
			return err
		}
		p.add(reader)
	}
	return nil
}

// checkedAtStart is the largest file that can be read whole without a start being slow.
const checkedAtStart = 32 << 20

// checkIfSmall looks for damage. In a larger file it is found when its page is read.
func (db *DB) checkIfSmall(c *conn) error {
	if condition, err := db.Condition(c); err != nil || condition.Bytes > checkedAtStart {
		return err
	}
	findings, err := c.findings(`PRAGMA quick_check(1)`)
	if len(findings) > 0 {
		return fmt.Errorf("%w: %s", dialect.ErrDamaged, clean.Line(findings[0], limit.ID))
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
func checkOwner(c dialect.Conn) (blank bool, err error) {
	var id, objects int64
	_, err = dialect.One(c, `SELECT application_id, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id`,
		nil, &id, &objects)
	blank = id == 0 && objects == 0
	if err == nil && id != applicationID && !blank {
		return false, dialect.ErrForeign
	}
	return blank, err
}

func migrate(ctx context.Context, c *conn, schema dialect.Schema) error {
	var mode string
	if _, err := dialect.One(c, `PRAGMA journal_mode = WAL`, nil, &mode); err != nil {
		return err
	} else if mode != "wal" {
		return errors.New("its file system does not support SQLite's write-ahead log; put it on a local disk")
	}
	if err := c.begin(ctx, beginWriting, func() {}); err != nil {
		return err
	}
	defer c.Rollback()
	blank, err := checkOwner(c)
	if err != nil {
		return err
	}
	if behind, err := schema.Behind(c, blank); !behind || err != nil {
		return err
	}
	if err := c.Script(fmt.Sprintf(`PRAGMA application_id = %d`, applicationID)); err != nil {
		return err
	}
	if err := schema.Migrate(c, blank); err != nil {
		return err
	}
	return c.Commit()
}
