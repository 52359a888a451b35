package sqlite

import (
	"errors"
	"io"
	"sync"
	"sync/atomic"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/vfs"
)

// secureLog makes sure that the disk has all of the write-ahead log. A server that was killed may have left a
// Commit that can be read and was never flushed, and a repeat of its request would be answered from that.
//
// A flush alone would not do: once one has failed, Linux takes those pages for clean. So the log is written again.
func (c *conn) secureLog() error {
	log, err := c.file(sqlite3.FCNTL_JOURNAL_POINTER)
	if log == nil {
		return err
	}
	buffer := make([]byte, 1<<20)
	for at := int64(0); ; at += int64(len(buffer)) {
		n, readErr := log.ReadAt(buffer, at)
		if n > 0 {
			_, err = log.WriteAt(buffer[:n], at)
		}
		switch {
		case err != nil:
			return err
		case errors.Is(readErr, io.EOF):
			return log.Sync(vfs.SYNC_FULL)
		case readErr != nil:
			return readErr
		}
	}
}

// file returns the database file or its log, or nil if that is not open.
func (c *conn) file(which sqlite3.FcntlOpcode) (vfs.File, error) {
	pointer, err := c.db.FileControl("main", which)
	file, _ := pointer.(vfs.File)
	return file, err
}

// longestLog is above journal_size_limit, to which the log shrinks each time that it starts over.
const longestLog = 80 << 20

// logKeeper bounds the log. SQLite can start it over only at a moment when no read is using it, and
// reads that overlap never leave one. So once the log is too long, new reads wait for those that are running.
type logKeeper struct {
	resets    sync.WaitGroup
	resetting atomic.Bool
	triedAt   int64 // the size of the log at the last try, if that has not helped
}

// keepLogShort is called with the writer, before it begins.
func (db *DB) keepLogShort(writer *conn) {
	log, _ := writer.file(sqlite3.FCNTL_JOURNAL_POINTER)
	if log == nil {
		return
	}
	size, _ := log.Size() // a log that fails will also fail the write, which has someone to tell
	if size < db.log.triedAt {
		db.log.triedAt = 0
	}
	// Another program's read, such as a backup, cannot be waited for. The next try is then a whole log later.
	if size > db.log.triedAt+longestLog && db.log.resetting.CompareAndSwap(false, true) {
		db.log.triedAt = size
		db.log.resets.Go(db.checkpointAlone)
	}
}

// checkpointAlone takes the writer last, so that writes go on while it waits for the reads.
func (db *DB) checkpointAlone() {
	defer db.log.resetting.Store(false)
	var taken []*conn
	for _, p := range db.pools() {
		taken = p.takeAll()
		for _, c := range taken {
			defer func() { p.idle <- c }()
		}
	}
	taken[0].checkpoint()
}

// checkpoint copies the log into the file, as far as the reads allow. If it fails, the log still has everything.
func (c *conn) checkpoint() { _, _, _ = c.db.WALCheckpoint("main", sqlite3.CHECKPOINT_PASSIVE) }
