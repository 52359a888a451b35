package storetest

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"sync"
)

// freePort picks from below the range that the system hands out, so that no other
// test is given the port while its server is starting, or has been stopped.
func freePort() (port int, err error) {
	for range 100 {
		var listener net.Listener
		port = 20_000 + rand.IntN(12_000)
		if listener, err = net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil {
			return port, listener.Close()
		}
	}
	return 0, err
}

// sandbox is a temporary folder, and the programs that run in it as a user who is not root.
// Neither outlives the tests' process, however that ends: each has a shell that waits
// on a pipe from it, and cleans up when the pipe closes.
type sandbox struct {
	dir    string
	remove func()
}

func newSandbox() (s *sandbox, err error) {
	s = &sandbox{}
	if s.dir, err = os.MkdirTemp("", "reknock-test-"); err != nil {
		return nil, err
	}
	if err := handOver(s.dir); err != nil {
		return nil, err
	}
	// A server that is going down at the same moment may still be writing.
	s.remove, err = s.shell(`read _; rm -rf "$1" || { sleep 1; rm -rf "$1"; }`, s.dir)
	return s, err
}

func (s *sandbox) run(program string, args ...string) error {
	if output, err := unprivileged(s.dir, program, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", program, err, output)
	}
	return nil
}

// spawn starts a server. The signal that ends it goes to the shell's process group, to reach it through any wrapper.
func (s *sandbox) spawn(command []string, signal string) (halt func(), err error) {
	return s.shell(`"$@" >>log 2>&1 & read _; trap '' QUIT; kill -`+signal+` 0; wait`, command...)
}

func (s *sandbox) shell(script string, args ...string) (finish func(), err error) {
	cmd := unprivileged(s.dir, "sh", append([]string{"-c", script, "sh"}, args...)...)
	pipe, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	return sync.OnceFunc(func() { _, _ = pipe.Close(), cmd.Wait() }), cmd.Start()
}

func (s *sandbox) logged() []byte {
	text, _ := os.ReadFile(filepath.Join(s.dir, "log"))
	return text
}
