package backup

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/reknock/reknock/internal/store/sqlite"
)

// File is where a backup or an export goes. It appears whole and flushed or not at all, and only its owner can read it.
type File struct {
	Path    string
	Replace bool
}

// draft is a File that is being written, under another name.
type draft struct {
	*os.File
	to File // with the path that a link leads to
	db string
}

// begin must be followed by discard.
func (f File) begin(db string) (*draft, error) {
	if path, err := filepath.EvalSymlinks(f.Path); err == nil {
		f.Path = path
	}
	if err := f.checkFree(db); err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(filepath.Dir(f.Path), filepath.Base(f.Path)+".partial-")
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("cannot write in %s: %w", filepath.Dir(f.Path), failure.Err)
	}
	return &draft{file, f, db}, err
}

func (d *draft) keep() error {
	if err := cmp.Or(d.Sync(), d.Close()); err != nil {
		return err
	}
	if err := d.to.checkFree(d.db); err != nil { // a server may have been started there meanwhile
		return err
	}
	if err := os.Rename(d.Name(), d.to.Path); err != nil {
		return err
	}
	if folder, err := os.Open(filepath.Dir(d.to.Path)); err == nil {
		_, _ = folder.Sync(), folder.Close() // not every system can
	}
	return nil
}

// discard removes whatever was not kept.
func (d *draft) discard() {
	_ = d.Close()
	for _, name := range append(sqlite.Companions(d.Name()), d.Name()) {
		_ = os.Remove(name)
	}
}

func (f File) checkFree(db string) error {
	for _, name := range sqlite.Companions(f.Path) {
		if _, err := os.Stat(name); err == nil {
			return fmt.Errorf("%s is a store, going by the %s beside it; choose another name", f.Path, filepath.Base(name))
		}
	}
	existing, err := os.Stat(f.Path)
	own, _ := os.Stat(db)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case os.SameFile(existing, own):
		return fmt.Errorf("%s is a store; choose another name", f.Path)
	case !existing.Mode().IsRegular():
		return fmt.Errorf("%s is not a file; name one", f.Path)
	case !f.Replace:
		return fmt.Errorf("%s exists; choose another name, or add --replace", f.Path)
	}
	return nil
}
