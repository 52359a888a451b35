package backup

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// File is where a backup or an export goes. It appears whole and flushed or not at all, and only its owner can read it.
type File struct {
	Path    string
	Replace bool
}

func (f File) write(db string, fill func(*os.File) error) error {
	if err := f.checkFree(db); err != nil {
		return err
	}
	partial, err := os.CreateTemp(filepath.Dir(f.Path), filepath.Base(f.Path)+".partial-")
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("cannot write in %s: %w", filepath.Dir(f.Path), failure.Err)
	}
	defer os.Remove(partial.Name())
	if err := cmp.Or(fill(partial), partial.Sync(), partial.Close()); err != nil {
		return err
	}
	if err := os.Rename(partial.Name(), f.Path); err != nil {
		return err
	}
	if folder, err := os.Open(filepath.Dir(f.Path)); err == nil {
		_, _ = folder.Sync(), folder.Close() // not every system can
	}
	return nil
}

func (f File) checkFree(db string) error {
	existing, err := os.Stat(f.Path)
	own, _ := os.Stat(db)
	_, logErr := os.Stat(f.Path + "-wal")
	switch {
	case logErr == nil || err == nil && os.SameFile(existing, own):
		return fmt.Errorf("%s is a store, or has the log of one beside it; choose another name", f.Path)
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !existing.Mode().IsRegular():
		return fmt.Errorf("%s is not a file; name one", f.Path)
	case !f.Replace:
		return fmt.Errorf("%s exists; choose another name, or add --replace", f.Path)
	}
	return nil
}
