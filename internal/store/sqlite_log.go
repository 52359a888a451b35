package store

import (
	"errors"
	"io"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/vfs"
)

// secureLog makes sure that the disk has all of the write-ahead log. A server that was killed may have left a
// commit that can be read and was never flushed, and a repeat of its request would be answered from that.
//
// A flush alone would not do: once one has failed, Linux takes those pages for clean. So the log is written again.
func (c *sqliteConn) secureLog() error {
	journal, err := c.db.FileControl("main", sqlite3.FCNTL_JOURNAL_POINTER)
	log, isOpen := journal.(vfs.File)
	if err != nil || !isOpen {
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
