// Package disk is a file system for SQLite that knows what has been flushed, and so what a power cut would leave.
//
// Reads, writes and locks go to real files, which play the part of the kernel's cache. What is on the
// disk itself is kept in memory.
package disk

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/ncruces/go-sqlite3/vfs"
)

// Op is something that changes a file.
type Op string

// The ops.
const (
	Write Op = "write" // also a truncation
	Flush Op = "flush"
)

// Disk holds one database.
type Disk struct {
	// VFS is the name that SQLite knows it by, and Path that of the database.
	VFS, Path string
	// Before is called before each op, which fails with its error. It may take its time.
	Before func(Op) error

	tb    testing.TB
	mu    sync.Mutex
	files map[string]*content // by base name
}

var disks atomic.Int64

// New returns an empty disk.
func New(tb testing.TB) *Disk {
	d := &Disk{
		VFS: fmt.Sprint("disk", disks.Add(1)), Path: filepath.Join(tb.TempDir(), "reknock.db"),
		Before: func(Op) error { return nil },
		tb:     tb, files: map[string]*content{},
	}
	vfs.Register(d.VFS, system{vfs.Find("os"), d})
	tb.Cleanup(func() { vfs.Unregister(d.VFS) })
	return d
}

// AfterKill returns the disk as the next process would find it if this one were killed now.
// All that was written can be read, and what was not flushed is still at risk.
func (d *Disk) AfterKill() *Disk {
	return d.successor(func(name string, c *content) (*content, []byte) {
		cached, err := os.ReadFile(d.beside(name))
		if !errors.Is(err, fs.ErrNotExist) {
			d.check(err)
		}
		return c.clone(), cached
	})
}

// AfterPowerCut returns the disk as it would come back if the power failed now.
func (d *Disk) AfterPowerCut(dice *rand.Rand) *Disk {
	return d.successor(func(_ string, c *content) (*content, []byte) {
		left := c.afterPowerCut(dice)
		return &content{flushed: left}, left
	})
}

func (d *Disk) successor(carry func(name string, c *content) (_ *content, cached []byte)) *Disk {
	d.mu.Lock()
	defer d.mu.Unlock()
	next := New(d.tb)
	for _, name := range slices.Sorted(maps.Keys(d.files)) {
		var cached []byte
		next.files[name], cached = carry(name, d.files[name])
		if len(cached) > 0 {
			d.check(os.WriteFile(next.beside(name), cached, 0o600))
		}
	}
	return next
}

func (d *Disk) beside(name string) string { return filepath.Join(filepath.Dir(d.Path), name) }

func (d *Disk) check(err error) {
	if err != nil {
		d.tb.Error(err)
	}
}

// change calls fn with the content of a file.
func (d *Disk) change(path string, fn func(*content)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	name := filepath.Base(path)
	if d.files[name] == nil {
		d.files[name] = &content{}
	}
	fn(d.files[name])
}

// flushFolder makes it certain that deleted files stay away.
func (d *Disk) flushFolder() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, c := range d.files {
		if c.deleted {
			c.flush()
		}
	}
}
