package sqlite

import (
	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/util/vfsutil"
	"github.com/ncruces/go-sqlite3/vfs"

	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/store/dialect"
)

// allocationStep is how far the log may be ahead of the room that the file has for its pages.
const allocationStep = 1 << 20

// space keeps a disk that fills up from stopping the work that would free it. To ack or to
// remove a delivery also needs room, first in the log and then in the file.
type space struct {
	folder    string
	measure   func(folder string) (free, total int64, _ error)
	pageSize  int64
	allocated int64
}

// isNearlyFull is called with the writer, before it begins. It reports whether new work must be refused.
func (s *space) isNearlyFull(writer *conn) bool {
	free, total, err := s.measure(s.folder)
	reserve := min(limit.DiskReserve, total/4)
	if err != nil || free >= reserve {
		return false
	}
	writer.checkpoint() // the log then starts over, and does not grow
	reusable := writer.pragma(`PRAGMA freelist_count`) * s.pageSize
	return free+reusable < reserve || free < reserve/8
}

// allocate claims the room for the pages that are so far only in the log. If another program then
// takes the rest of the disk, the log can still be copied into the file, and used again.
func (s *space) allocate(writer *conn) {
	size := writer.pragma(`PRAGMA page_count`) * s.pageSize
	if size < s.allocated+allocationStep {
		return
	}
	file, _ := writer.file(sqlite3.FCNTL_FILE_POINTER)
	if growing, ok := vfsutil.UnwrapFile[vfs.FileSizeHint](file); ok && growing.SizeHint(size) == nil {
		s.allocated = size
	}
}

// pragma returns 0 if it fails. The write that follows will fail too, and has someone to tell.
func (c *conn) pragma(sql string) (value int64) {
	_, _ = dialect.One(c, sql, nil, &value)
	return value
}
