package main

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/reknock/reknock/internal/testkit/storetest"
)

// BenchmarkBackup takes the store of BenchmarkFind from SQLite to PostgreSQL and back.
func BenchmarkBackup(b *testing.B) {
	patience = time.Hour
	n := newNode(b, storetest.SQLite.New(b))
	fillForFinding(n)
	server, dir := storetest.StartPostgres(b), b.TempDir()
	postgres := server.Location()
	file := func(name string) string { return filepath.Join(dir, name) }
	for _, step := range [][]string{
		{"sqlite", "check", "--db", n.db},
		{"sqlite", "backup", "--db", n.db, file("sqlite.db")},
		{"sqlite", "export", "--db", n.db, file("sqlite.jsonl")},
		{"postgres", "import", "--db", postgres, file("sqlite.jsonl")},
		{"postgres", "check", "--db", postgres},
		{"postgres", "backup", "--db", postgres, file("postgres.db")},
		{"postgres", "export", "--db", postgres, file("postgres.jsonl")},
		{"postgres", "restore", "--db", server.Location(), file("postgres.db")},
		{"sqlite", "import", "--db", file("imported.db"), file("postgres.jsonl")},
		{"sqlite", "restore", "--db", file("restored.db"), file("postgres.db")},
	} {
		b.Run(step[0]+"/"+step[1], func(b *testing.B) {
			cmd := command(step[1:]...)
			if output, err := cmd.CombinedOutput(); err != nil {
				b.Fatalf("%v: %s", err, output)
			}
			b.ReportMetric(float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)/1000, "resident-MB")
			if info, err := os.Stat(step[len(step)-1]); err == nil {
				b.ReportMetric(float64(info.Size())/1e6, "file-MB")
			}
		})
	}
}
