package sandbox

import (
	"cmp"
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"
)

// Program is one that some tests need, and are skipped without.
type Program struct {
	name, installedBy, neededBy string
	folders                     string // where Debian puts it, if that is not on the PATH
}

// The programs. Those that Debian does not have are in conda-forge.
var (
	Initdb    = Program{"initdb", "apt-get install postgresql", "all tests on PostgreSQL", "/usr/lib/postgresql/*/bin"}
	PgBouncer = Program{"pgbouncer", "apt-get install pgbouncer", "all tests through PgBouncer", "/usr/sbin"}
	Promtool  = Program{"promtool", "apt-get install prometheus", "the tests of the Prometheus rules", "/usr/bin"}
	Chromium  = Program{"chromium", "apt-get install chromium", "the tests of the console in a browser", "/usr/bin"}
	// The rabbitmq-server that Debian puts on the PATH starts only the system's own.
	RabbitMQ = Program{"rabbitmq-defaults", "apt-get install rabbitmq-server", "the tests of RabbitMQ", "/usr/lib/rabbitmq/bin"}
	Redis    = Program{"redis-server", "apt-get install redis-server", "the tests of Redis and BullMQ", "/usr/bin"}
	Moto     = Program{"moto_server", "micromamba install moto flask flask-cors", "the tests of SQS", "/usr/local/bin"}
	Mailpit  = Program{"mailpit", "micromamba install mailpit", "the tests of SMTP", "/usr/local/bin"}

	Programs = []Program{Initdb, PgBouncer, Promtool, Chromium, RabbitMQ, Redis, Moto, Mailpit}
)

// Find returns the program's path. The PATH goes first, so that it can choose a version.
func (p Program) Find() (string, error) {
	path, _ := exec.LookPath(p.name)
	if found, _ := filepath.Glob(filepath.Join(p.folders, p.name)); len(found) > 0 {
		path = cmp.Or(path, found[len(found)-1])
	}
	if path == "" || !canSandbox {
		return "", fmt.Errorf("%s need %s, on a Unix system: %s", p.neededBy, p.name, p.installedBy)
	}
	return path, nil
}

// Beside returns the path of another program of the same installation, where path may be a link into that.
func Beside(path, name string) string {
	target, _ := filepath.EvalSymlinks(path) // it has just been found
	return filepath.Join(filepath.Dir(cmp.Or(target, path)), name)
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
