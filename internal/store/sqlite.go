package store

import (
	"context"
	"errors"

	"github.com/gofrs/flock"
)

const sqliteReaders = 4

const beginWriting = `BEGIN IMMEDIATE`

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

// A check of what was loaded sorts all deliveries, and the driver gives a connection 256 MB.
const loaderPragmas = `PRAGMA temp_store = FILE;`

// sqliteDB is the embedded dialect: one connection that writes and, thanks to
// the write-ahead log, a few that read beside it.
type sqliteDB struct {
	name    string
	lock    *flock.Flock
	writer  *sqliteConn
	readers chan *sqliteConn
	opened  int // readers
	unfiled *unfiled
	closed  chan struct{}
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
		return db.beginWriting(ctx)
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

func (db *sqliteDB) beginWriting(ctx context.Context) (conn, error) {
	c, err := db.writer.begin(ctx, beginWriting, func() {})
	if err != nil {
		return nil, err
	}
	if err := db.unfiled.keepUp(db.writer); err != nil {
		c.rollback()
		return nil, err
	}
	return c, nil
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
