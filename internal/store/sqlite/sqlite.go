// Package sqlite is the embedded dialect: one connection that writes and, thanks to
// the write-ahead log, a few that read beside it.
package sqlite

import (
	"context"
	"errors"

	"github.com/gofrs/flock"
	"github.com/ncruces/go-sqlite3/vfs"

	"github.com/reknock/reknock/internal/store/dialect"
)

const readers = 4

const beginWriting = `BEGIN IMMEDIATE`

// Every connection sets these: any of them may be the one that checkpoints.
// fullfsync matters on macOS, where a plain fsync stops at the drive's cache.
const commonPragmas = `PRAGMA busy_timeout = 5000; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;`

const readerPragmas = commonPragmas + `PRAGMA query_only = ON; PRAGMA cache_size = -4096;`

// Checkpoints are ten times rarer than SQLite's default, so that a page which
// changes often is copied into the database file once, not ten times.
// secure_delete overwrites what an erase removes, and the older copies of it that updates leave.
// The cache is small, because after a commit that has reordered pages SQLite searches all of it for pages past the end of the file.
const writerPragmas = commonPragmas + `
	PRAGMA cache_size = -8192;
	PRAGMA secure_delete = ON;
	PRAGMA temp_store = MEMORY;
	PRAGMA wal_autocheckpoint = 10000;
	PRAGMA journal_size_limit = 67108864;`

// BulkPragmas are for work on a whole store. Its check sorts all deliveries, and the driver gives a connection only 256 MB.
const BulkPragmas = `PRAGMA temp_store = FILE;`

// Tuning is what a test or a bulk load may change. The zero Tuning changes nothing.
type Tuning struct {
	// VFS names the file system to use, and Pragmas follow those of the writer.
	VFS, Pragmas string
	// PendingDigests lowers the number of digests that wait in memory, so that a few events have them written.
	PendingDigests int
	// DiskSpace answers in the place of the file system.
	DiskSpace func(folder string) (free, total int64, _ error)
}

// DB is an open file. Each of its pools holds the connections that are not in use.
type DB struct {
	name, vfs string
	lock      *flock.Flock

	writer, readers, briefReader pool
	digests                      *pendingDigests
	space                        space
	log                          logKeeper
	closed                       chan struct{}
}

func (db *DB) String() string { return db.name }

// Writers implements dialect.DB.
func (*DB) Writers() int { return 1 }

// Condition implements dialect.DB.
func (*DB) Condition(c dialect.Conn) (condition dialect.Condition, err error) {
	_, err = dialect.One(c, `SELECT page_count * page_size FROM pragma_page_count, pragma_page_size`, nil, &condition.Bytes)
	return condition, err
}

// Begin implements dialect.DB.
func (db *DB) Begin(ctx context.Context, a dialect.Access) (dialect.Conn, error) {
	p := db.poolFor(a)
	c, err := p.take(ctx, db.closed)
	if err != nil {
		return nil, err
	} else if a.Writes() {
		return db.beginWriting(ctx, c)
	}
	return c, c.begin(ctx, `BEGIN`, func() { p.idle <- c })
}

func (db *DB) poolFor(a dialect.Access) *pool {
	switch a {
	case dialect.Reading:
		return &db.readers
	case dialect.ReadingBriefly:
		return &db.briefReader
	}
	return &db.writer
}

func (db *DB) beginWriting(ctx context.Context, c *conn) (dialect.Conn, error) {
	c.nearlyFull = db.space.isNearlyFull(c)
	db.keepLogShort(c)
	if err := c.begin(ctx, beginWriting, func() { db.writer.idle <- c }); err != nil {
		return nil, err
	}
	db.space.allocate(c)
	if err := db.digests.keepUp(c); err != nil {
		c.Rollback()
		return nil, err
	}
	return c, nil
}

// Close closes the writer last: the last connection folds the log into the file.
func (db *DB) Close() error {
	close(db.closed)
	db.log.resets.Wait()
	var errs []error
	for _, p := range db.pools() {
		for _, c := range p.takeAll() {
			errs = append(errs, c.Close())
		}
	}
	vfs.Unregister(db.vfs)
	return errors.Join(append(errs, db.lock.Unlock())...)
}

// pools begins with the one whose connections may be in use for longest.
func (db *DB) pools() []*pool { return []*pool{&db.readers, &db.briefReader, &db.writer} }
