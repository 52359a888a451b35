package sqlite

import (
	"bytes"
	"flag"
	"path/filepath"
	"testing"

	"github.com/ncruces/go-sqlite3/util/vfsutil"
	"github.com/ncruces/go-sqlite3/vfs"
	"pgregory.net/rapid"
)

type countedFile struct {
	vfsutil.SliceFile
	writes int
}

func (f *countedFile) WriteAt(data []byte, at int64) (int, error) {
	f.writes++
	return f.SliceFile.WriteAt(data, at)
}

func TestACommitIsOneWriteAndOneThatFailsLeavesNothingForLater(t *testing.T) {
	disk := &countedFile{}
	log := &logFile{File: disk, gathering: true}
	for i, part := range []string{"ab", "cd", "ef"} {
		_, _ = log.WriteAt([]byte(part), int64(2*i))
	}
	_ = log.Sync(vfs.SYNC_FULL)
	_, _ = log.WriteAt([]byte("xx"), 6)
	log.stopGathering()
	_ = log.Sync(vfs.SYNC_FULL)
	if string(disk.SliceFile) != "abcdef" || disk.writes != 1 {
		t.Errorf("the disk has %q, from %d writes", disk.SliceFile, disk.writes)
	}
}

func TestAGatheringLogReadsLikeAPlainOne(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		var disk, plain vfsutil.SliceFile
		log, next := &logFile{File: &disk, gathering: true}, int64(0)
		both := func(do func(vfs.File)) { do(log); do(&plain) }
		t.Repeat(map[string]func(*rapid.T){
			"write": func(t *rapid.T) {
				data := rapid.SliceOfN(rapid.Byte(), 1, 9).Draw(t, "data")
				both(func(f vfs.File) { _, _ = f.WriteAt(data, next) })
				next += int64(len(data))
			},
			"seek":     func(t *rapid.T) { next = rapid.Int64Range(0, int64(len(plain))).Draw(t, "to") },
			"truncate": func(*rapid.T) { both(func(f vfs.File) { _ = f.Truncate(next) }) },
			"size": func(t *rapid.T) {
				if size, _ := log.Size(); size != int64(len(plain)) {
					t.Fatalf("its size is %d, and should be %d", size, len(plain))
				}
			},
			"read": func(t *rapid.T) {
				read := make([]byte, len(plain))
				if _, _ = log.ReadAt(read, 0); !bytes.Equal(read, plain) {
					t.Fatalf("read %x, and not %x", read, plain)
				}
			},
			"flush": func(t *rapid.T) {
				if _ = log.Sync(vfs.SYNC_FULL); !bytes.Equal(disk, plain) {
					t.Fatalf("the disk has %x, and not %x", disk, plain)
				}
			},
		})
	})
}

func TestCommitsAreGatheredOnlyWhereTheFlushComesLast(t *testing.T) {
	for _, with := range []struct {
		query, pragmas string
		gathers        bool
	}{{"", "", true}, {"&psow=0", "", false}, {"", "PRAGMA synchronous = NORMAL;", false}} {
		system := registerGathering("")
		uri := "file:" + filepath.Join(t.TempDir(), "db") + "?vfs=" + system + with.query
		c, err := openConn(uri, writerPragmas+with.pragmas+`PRAGMA journal_mode = WAL; CREATE TABLE t (n);`, nil)
		if err != nil {
			t.Fatal(err)
		}
		if c.gatherCommits(); (c.log != nil) != with.gathers {
			t.Errorf("with %+v, the log is %v", with, c.log)
		}
		_ = c.Close()
		vfs.Unregister(system)
	}
}
