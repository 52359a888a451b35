package storetest

import (
	"cmp"
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"
)

// Program is one that some tests need, and are skipped without.
type Program struct {
	name, debianPackage, neededBy string
	folders                       string // where Debian puts it, if that is not on the PATH
}

var (
	initdb    = Program{"initdb", "postgresql", "all tests on PostgreSQL", "/usr/lib/postgresql/*/bin"}
	pgbouncer = Program{"pgbouncer", "pgbouncer", "all tests through PgBouncer", "/usr/sbin"}
	faketime  = Program{"faketime", "faketime", "the tests of a wrong clock", "/usr/bin"}

	// Promtool and Chromium need no sandbox, but are here so that all that can be missing is told of together.
	Promtool = Program{"promtool", "prometheus", "the tests of the Prometheus rules", "/usr/bin"}
	// Chromium is driven by chromedp.
	Chromium = Program{"chromium", "chromium", "the tests of the console in a browser", "/usr/bin"}

	// Programs is all of them.
	Programs = []Program{initdb, pgbouncer, faketime, Promtool, Chromium}
)

// Find returns the program's path. The PATH goes first, so that it can choose a version.
func (p Program) Find() (string, error) {
	path, _ := exec.LookPath(p.name)
	if found, _ := filepath.Glob(filepath.Join(p.folders, p.name)); len(found) > 0 {
		path = cmp.Or(path, found[len(found)-1])
	}
	if path == "" || !canSandbox {
		return "", fmt.Errorf("%s need %s, on a Unix system; on Debian: apt-get install %s", p.neededBy, p.name, p.debianPackage)
	}
	return filepath.EvalSymlinks(path)
}

// OrSkip returns the program's path, or skips the test.
func (p Program) OrSkip(tb testing.TB) string {
	tb.Helper()
	path, err := p.Find()
	if err != nil {
		tb.Skip(err)
	}
	return path
}
