package store

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
)

func (c *sqliteConn) lastID() (last int64, err error) {
	_, err = (&View{conn: c}).one(`SELECT last FROM ids`, nil, &last)
	return last, err
}

func (c *sqliteConn) countOnFrom(lastID int64) error {
	if err := c.exec(`UPDATE ids SET last = $1`, lastID); err != nil {
		return err
	}
	return c.fileAll(lastID)
}

func (*sqliteConn) liftLimits() error { return nil }

func (c *sqliteConn) damage() ([]string, error) {
	if findings, err := c.findings(`PRAGMA integrity_check(20)`); len(findings) > 0 || err != nil {
		return findings, err
	}
	return c.misfiled()
}

func (c *sqliteConn) findings(check string) ([]string, error) {
	findings, err := collect(&View{conn: c}, check, nil, only[string])
	return slices.DeleteFunc(findings, func(finding string) bool { return finding == "ok" }), err
}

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
	return c.failure(cmp.Or(err, backup.Close()))
}

// Seal makes an SQLite store that nobody is using one plain file, which can be read where nothing can be written.
// Like any copy, it then has no sessions.
func Seal(path string) error {
	path, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	c, err := openSQLiteConn(fileURI(path, ""), writerPragmas+`PRAGMA journal_mode = DELETE; DELETE FROM sessions;`, nil)
	if err != nil {
		return err
	}
	return c.close()
}

// Companions names the files that lie beside an SQLite store that is or was in use, and beside no sealed one.
func Companions(path string) []string {
	return []string{path + lockSuffix, path + logSuffix, path + "-shm"}
}

// unlessWhole refuses a sealed file that is shorter than its header says. SQLite would read zeros for the rest of the last page.
func unlessWhole(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	var header struct { // as in section 1.3 of "Database File Format"
		Magic        [16]byte
		PageSize     uint16
		WriteVersion uint8
		_            [9]byte
		Pages        uint32
	}
	if binary.Read(file, binary.BigEndian, &header) != nil || string(header.Magic[:]) != "SQLite format 3\x00" || header.WriteVersion != 1 {
		return nil
	}
	size, err := file.Seek(0, io.SeekEnd)
	if want := int64(header.Pages) * int64(header.PageSize); err == nil && size < want {
		return fmt.Errorf("it is cut off after %d of %d bytes; copy it again", size, want)
	}
	return err
}
