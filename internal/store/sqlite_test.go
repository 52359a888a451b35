package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/testkit/storetest"
)

func execOn(t *testing.T, path, sql string) {
	t.Helper()
	db, err := sqlite3.Open(path)
	must(t, err)
	must(t, errors.Join(db.Exec(sql), db.Close()))
}

func TestASecondServerIsRefused(t *testing.T) {
	dir := t.TempDir()
	path, link := filepath.Join(dir, "a.db"), filepath.Join(dir, "link.db")
	s, err := Open(t.Context(), Options{Location: path})
	must(t, err)
	must(t, os.Symlink(path, link))
	wantRefusal(t, path, "another Reknock server")
	wantRefusal(t, link, "another Reknock server")
	must(t, s.Ping(t.Context()))
	must(t, s.Close())
	open(t, Options{Location: link})
}

func TestAForeignFileIsRefusedAndLeftAlone(t *testing.T) {
	for name, create := range map[string]func(path string){
		"text":     func(path string) { must(t, os.WriteFile(path, []byte("queues:\n  - name: sms\n"), 0o600)) },
		"one byte": func(path string) { must(t, os.WriteFile(path, []byte("x"), 0o600)) },
		"tables":   func(path string) { execOn(t, path, `CREATE TABLE users (name)`) },
		"marked":   func(path string) { execOn(t, path, `PRAGMA application_id = 7`) },
	} {
		path := filepath.Join(t.TempDir(), name)
		create(path)
		before, _ := os.ReadFile(path)
		wantRefusal(t, path, "not a Reknock database")
		after, _ := os.ReadFile(path)
		if files, _ := os.ReadDir(filepath.Dir(path)); !bytes.Equal(before, after) || len(files) != 1 {
			t.Errorf("%s: the file was changed, or is one of %v", name, files)
		}
	}
}

func TestCommitsAreFlushedToAPrivateLog(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new folder", "100% a+b #1.db")
	s := open(t, Options{Location: path})
	var mode string
	var synchronous int
	_, err := Write(t.Context(), s, func(tx *Tx) (bool, error) {
		return tx.one(`SELECT * FROM pragma_journal_mode, pragma_synchronous`, nil, &mode, &synchronous)
	})
	if err != nil || mode != "wal" || synchronous != 2 {
		t.Errorf("journal_mode %s, synchronous %d (%v)", mode, synchronous, err)
	}
	for _, file := range []string{path, path + "-wal"} {
		info, err := os.Stat(file)
		must(t, err)
		if runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
			t.Errorf("%s has mode %s", file, info.Mode())
		}
	}
}

func TestHotStatementsAreOneIndexScanOnSQLite(t *testing.T) {
	s := open(t, Options{Location: filepath.Join(t.TempDir(), "a.db")})
	for sql, index := range hotStatements(t, s) {
		steps, err := Read(t.Context(), s, func(v *View) ([]string, error) {
			return collect(v, "EXPLAIN QUERY PLAN "+sql, nil, func(step *string) []any {
				return []any{new(int), new(int), new(int), step}
			})
		})
		must(t, err)
		if plan := strings.Join(steps, "; "); !strings.Contains(firstRead.FindString(plan), index) || strings.Contains(plan, "TEMP B-TREE") {
			t.Errorf("%s\nis run as: %s", sql, plan)
		}
	}
}

var firstRead = regexp.MustCompile(`(SCAN|SEARCH) (d|live|finished|events|flows)\b[^;]*`)

func TestReadsThatOverlapDoNotLetTheLogGrow(t *testing.T) {
	path := storetest.SQLite.New(t)
	synctest.Test(t, func(t *testing.T) {
		s := open(t, Options{Location: path})
		ctx, stop := context.WithCancel(t.Context())
		var readers sync.WaitGroup
		for range 2 {
			readers.Go(func() {
				for ctx.Err() == nil {
					_, _ = Read(ctx, s, func(v *View) (int, error) { defer time.Sleep(2 * time.Second); return v.schemaVersion() })
				}
			})
			time.Sleep(time.Second)
		}
		var longest int64
		for i := range 60 {
			must(t, do(t, s, Publishing, adding(fmt.Sprint(i), strings.Repeat("1", 4<<20), delivery.Delivery{Queue: "q"}))())
			log, err := os.Stat(path + "-wal")
			must(t, err)
			longest = max(longest, log.Size())
			time.Sleep(time.Second)
		}
		stop()
		readers.Wait()
		if longest > 110<<20 {
			t.Errorf("of 240 MB, the log had %d", longest>>20)
		}
	})
}
