package sqlite

import (
	"cmp"
	"strconv"
	"sync/atomic"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/util/vfsutil"
	"github.com/ncruces/go-sqlite3/vfs"
)

// SQLite adds each page to its log with two system calls, which take a third of a small commit's time. So the writes of a commit are
// gathered into one. Nobody can miss them meanwhile: SQLite flushes the log before it shows a commit to any other connection.

const mostGathered = 256 << 10

// gathering is a file system whose logs are logFiles.
type gathering struct{ vfs.VFS }

var fileSystems atomic.Int64

// registerGathering returns the name of a new one, on top of the one named base.
func registerGathering(base string) string {
	name := "reknock" + strconv.FormatInt(fileSystems.Add(1), 10)
	vfs.Register(name, gathering{vfs.Find(base)})
	return name
}

func (g gathering) OpenFilename(name *vfs.Filename, flags vfs.OpenFlag) (vfs.File, vfs.OpenFlag, error) {
	file, opened, err := vfsutil.WrapOpenFilename(g.VFS, name, flags)
	if err == nil && flags&vfs.OPEN_WAL != 0 {
		file = &logFile{File: file}
	}
	return file, opened, err
}

// gatherCommits is for a writer that has opened its log. It does nothing unless the flush is the last step of each commit.
// Where a write could harm the rest of its sector, SQLite pads a commit and goes on writing after the flush.
func (c *conn) gatherCommits() {
	const synchronousFull = 2
	main, _ := c.file(sqlite3.FCNTL_FILE_POINTER)
	if main == nil || main.DeviceCharacteristics()&vfs.IOCAP_POWERSAFE_OVERWRITE == 0 || c.pragma(`PRAGMA synchronous`) < synchronousFull {
		return
	}
	log, _ := c.file(sqlite3.FCNTL_JOURNAL_POINTER)
	c.log, _ = log.(*logFile)
}

// logFile holds back writes that follow on from each other, while it is gathering and until it is used in any other way.
type logFile struct {
	vfs.File
	gathering bool
	held      []byte
	heldAt    int64
}

func (f *logFile) WriteAt(data []byte, at int64) (int, error) {
	if !f.gathering {
		return f.File.WriteAt(data, at)
	}
	if at != f.heldAt+int64(len(f.held)) || len(f.held) >= mostGathered {
		if err := f.send(); err != nil {
			return 0, err
		}
		f.heldAt = at
	}
	f.held = append(f.held, data...)
	return len(data), nil
}

func (f *logFile) send() (err error) {
	if len(f.held) > 0 {
		_, err = f.File.WriteAt(f.held, f.heldAt)
		f.held = f.held[:0]
	}
	return err
}

// stopGathering drops what a commit that has failed may have left.
func (f *logFile) stopGathering() { f.gathering, f.held = false, f.held[:0] }

func (f *logFile) Sync(flags vfs.SyncFlag) error {
	if err := f.send(); err != nil {
		return err
	}
	return f.File.Sync(flags)
}

func (f *logFile) ReadAt(into []byte, at int64) (int, error) {
	if err := f.send(); err != nil {
		return 0, err
	}
	return f.File.ReadAt(into, at)
}

func (f *logFile) Size() (int64, error) {
	if err := f.send(); err != nil {
		return 0, err
	}
	return f.File.Size()
}

func (f *logFile) Truncate(size int64) error { return cmp.Or(f.send(), f.File.Truncate(size)) }
