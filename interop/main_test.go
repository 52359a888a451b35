// Package interop runs clients and test suites that others wrote against the SQS door of a real
// server. It is a module of its own, so that they stay out of the server's go.mod.
package interop

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"testing"

	"github.com/reknock/reknock/internal/testkit/sandbox"
)

const token = "a-token-for-tests-only"

// serve starts a server on loopback, and returns its address.
func serve(t *testing.T, flags ...string) string {
	program := os.Getenv("REKNOCK_BIN")
	if program == "" {
		t.Skip("REKNOCK_BIN is not set; make test-interop sets it")
	}
	box, err := sandbox.New(sandbox.Same)
	check(t, err)
	t.Cleanup(box.Remove)
	port, err := sandbox.FreePort()
	check(t, err)
	address := fmt.Sprint("127.0.0.1:", port)
	command := []string{"env", "REKNOCK_TOKEN=" + token, program, "serve", "--listen", address, "--db", filepath.Join(box.Dir, "reknock.db")}
	stop, err := box.Spawn(append(command, flags...), "TERM")
	check(t, err)
	t.Cleanup(stop)
	check(t, box.Await("Reknock", func(ctx context.Context) error {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		if err != nil {
			return err
		}
		return conn.Close()
	}))
	return address
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
