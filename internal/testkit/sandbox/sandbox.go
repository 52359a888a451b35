// Package sandbox starts the servers that tests need, from the installed programs.
package sandbox

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"
)

// FreePort picks from below the range that the system hands out, so that no other
// test is given the port while its server is starting, or has been stopped.
func FreePort() (port int, err error) {
	for range 100 {
		var listener net.Listener
		port = 20_000 + rand.IntN(12_000)
		if listener, err = net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil {
			return port, listener.Close()
		}
	}
	return 0, err
}

// Sandbox is a temporary folder, and the programs that run in it.
// Neither outlives the tests' process, however that ends: each has a shell that waits
// on a pipe from it, and cleans up when the pipe closes.
type Sandbox struct {
	Dir    string
	Remove func()
	user   User
}

// User is who runs the programs.
type User bool

// The users.
const (
	Same    User = false
	NotRoot User = true // for PostgreSQL and PgBouncer, which refuse root: then it is nobody
)

// New makes an empty one.
func New(user User) (s *Sandbox, err error) {
	s = &Sandbox{user: user}
	if s.Dir, err = os.MkdirTemp("", "reknock-test-"); err != nil {
		return nil, err
	}
	if err := s.handOver(); err != nil {
		return nil, err
	}
	// A server that is going down at the same moment may still be writing.
	s.Remove, err = s.shell(`read _; rm -rf "$1" || { sleep 1; rm -rf "$1"; }`, s.Dir)
	return s, err
}

// Run runs a program to its end.
func (s *Sandbox) Run(program string, args ...string) error {
	if output, err := s.command(program, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", program, err, output)
	}
	return nil
}

// Spawn starts a server. The signal that ends it goes to the shell's process group, to reach it through any wrapper.
func (s *Sandbox) Spawn(command []string, signal string) (halt func(), err error) {
	return s.shell(`"$@" >>log 2>&1 & read _; trap '' QUIT TERM; kill -`+signal+` 0; wait`, command...)
}

func (s *Sandbox) shell(script string, args ...string) (finish func(), err error) {
	cmd := s.command("sh", append([]string{"-c", script, "sh"}, args...)...)
	pipe, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	return sync.OnceFunc(func() { _, _ = pipe.Close(), cmd.Wait() }), cmd.Start()
}

// Logged returns what the servers have printed.
func (s *Sandbox) Logged() []byte {
	text, _ := os.ReadFile(filepath.Join(s.Dir, "log"))
	return text
}

// Write makes a file that the servers may read, and returns its path.
func (s *Sandbox) Write(name, text string) (string, error) {
	path := filepath.Join(s.Dir, name)
	return path, os.WriteFile(path, []byte(text), 0o644)
}

// Await waits up to two minutes for a server to answer.
func (s *Sandbox) Await(name string, answers func(context.Context) error) (err error) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		if err = answers(ctx); err == nil {
			return nil
		}
	}
	return fmt.Errorf("%s did not start: %w\n%s", name, err, s.Logged())
}

// Nowhere returns an address on loopback that refuses connections.
func Nowhere(tb testing.TB) string {
	tb.Helper()
	port, err := FreePort()
	if err != nil {
		tb.Fatal(err)
	}
	return fmt.Sprint("127.0.0.1:", port)
}
