package sqlite

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/reknock/reknock/internal/store/dialect"
)

func (c *conn) LastID() (last int64, err error) {
	_, err = dialect.One(c, `SELECT last FROM ids`, nil, &last)
	return last, err
}

func (c *conn) SetLastID(last int64) error { return c.Exec(`UPDATE ids SET last = $1`, last) }

// LiftLimits makes room in the cache for an index that a check looks up in random order.
func (c *conn) LiftLimits() error { return c.Script(`PRAGMA cache_size = -32768`) }

func (c *conn) Damage() ([]string, error) {
	if findings, err := c.findings(`PRAGMA integrity_check(20)`); len(findings) > 0 || err != nil {
		return findings, err
	}
	return c.wrongDigests()
}

func (c *conn) findings(check string) ([]string, error) {
	findings, err := dialect.Collect(c, check, nil, dialect.Only[string])
	return slices.DeleteFunc(findings, func(finding string) bool { return finding == "ok" }), err
}

// CopyPages copies the database into an empty file. It needs an open transaction, or each commit of the server would have it start again.
func (c *conn) CopyPages(path string, progress func(done, total int)) error {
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
// Like any copy, it then has no sessions. Its user_version marks it as a backup.
func Seal(path string) error { return markCopy(path, `PRAGMA user_version = 1`) }

// Unseal makes a copy of a backup one plain file that can be opened for writing.
func Unseal(path string) error { return markCopy(path, `PRAGMA user_version = 0`) }

func markCopy(path, mark string) error {
	path, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	c, err := openConn(fileURI(path, ""), writerPragmas+`PRAGMA journal_mode = DELETE; DELETE FROM sessions;`+mark, nil)
	if err != nil {
		return err
	}
	return c.Close()
}

// unlessBackup keeps a server from starting on a sealed file. It would repeat work without a word, and use up the backup.
func unlessBackup(c dialect.Conn) error {
	var sealed bool
	_, err := dialect.One(c, `SELECT user_version <> 0 FROM pragma_user_version`, nil, &sealed)
	if sealed {
		return errors.New("it is a backup; make a store of it with 'reknock restore FILE --db NEW', which marks the work that may have run since")
	}
	return err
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
