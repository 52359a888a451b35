package store

import (
	"errors"
	"path/filepath"
)

// copyPages needs an open transaction, or each commit of the server would have it start again.
func (c *sqliteConn) copyPages(path string, progress func(done, total int)) error {
	path, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	backup, err := c.db.BackupInit("main", fileURI(path, ""))
	for done := false; !done && err == nil; progress(backup.PageCount()-backup.Remaining(), backup.PageCount()) {
		done, err = backup.Step(1024)
	}
	return c.failure(errors.Join(err, backup.Close()))
}

// Seal makes an SQLite store that nobody is using one plain file, which can be read where nothing can be written.
// Like any copy, it then has no sessions.
func Seal(path string) error {
	path, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	c, err := openSQLiteConn(fileURI(path, ""), writerPragmas+`PRAGMA journal_mode = DELETE; DELETE FROM sessions;`)
	if err != nil {
		return err
	}
	return c.close()
}
