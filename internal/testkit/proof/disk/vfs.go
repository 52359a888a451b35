package disk

import (
	"errors"
	"slices"
	"syscall"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/util/vfsutil"
	"github.com/ncruces/go-sqlite3/vfs"
)

// system implements vfs.VFSFilename on top of the operating system's.
type system struct {
	vfs.VFS
	disk *Disk
}

func (s system) OpenFilename(name *vfs.Filename, flags vfs.OpenFlag) (vfs.File, vfs.OpenFlag, error) {
	opened, flags, err := vfsutil.WrapOpenFilename(s.VFS, name, flags)
	if err != nil || name == nil { // one without a name is temporary
		return opened, flags, err
	}
	return &file{File: opened, disk: s.disk, path: name.String(), inFolder: flags&vfs.OPEN_MAIN_DB != 0}, flags, nil
}

func (s system) Delete(path string, flushFolder bool) error {
	if err := s.VFS.Delete(path, false); err != nil {
		return err
	}
	s.disk.change(path, func(c *content) { c.add(change{}); c.deleted = true })
	if flushFolder {
		s.disk.flushFolder()
	}
	return nil
}

type file struct {
	vfs.File
	disk     *Disk
	path     string
	inFolder bool // the first flush of a journal is one of its folder too
}

func (f *file) SharedMemory() vfs.SharedMemory { return vfsutil.WrapSharedMemory(f.File) }

// WriteAt gets halfway if it is to fail.
func (f *file) WriteAt(data []byte, offset int64) (int, error) {
	fault := f.disk.Before(Write)
	if errors.Is(fault, syscall.ENOSPC) {
		fault = vfs.SystemError(fault, sqlite3.FULL)
	}
	if fault != nil {
		data = data[:len(data)/2]
	}
	f.disk.change(f.path, func(c *content) { c.add(change{int(offset), slices.Clone(data)}) })
	n, err := f.File.WriteAt(data, offset)
	if err == nil {
		err = fault
	}
	return n, err
}

func (f *file) Truncate(size int64) error {
	if err := f.disk.Before(Write); err != nil {
		return err
	}
	f.disk.change(f.path, func(c *content) { c.add(change{offset: int(size)}) })
	return f.File.Truncate(size)
}

func (f *file) Sync(vfs.SyncFlag) error {
	if err := f.disk.Before(Flush); err != nil {
		f.disk.change(f.path, (*content).forget)
		return err
	}
	if f.disk.change(f.path, (*content).flush); !f.inFolder {
		f.inFolder = true
		f.disk.flushFolder()
	}
	return nil
}
