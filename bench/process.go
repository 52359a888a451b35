package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/prometheus/procfs"

	"github.com/reknock/reknock/internal/testkit/sandbox"
)

// cleanup is what must be undone after a trial.
type cleanup []func()

func (c *cleanup) add(undo func()) { *c = append(*c, undo) }

func (c *cleanup) run() {
	for _, undo := range slices.Backward(*c) {
		undo()
	}
	syscall.Sync() // or the next would wait for this one's writes
}

func cleanly(run func(context.Context, *cleanup) (float64, error)) trial {
	return func(ctx context.Context) (float64, error) {
		var c cleanup
		defer c.run()
		return run(ctx, &c)
	}
}

// process is a server with a folder and a port of its own.
type process struct {
	*sandbox.Sandbox
	port int
	stop func()
}

func newProcess(c *cleanup) (p *process, err error) {
	p = &process{stop: func() {}}
	if p.port, err = sandbox.FreePort(); err != nil {
		return nil, err
	}
	if p.Sandbox, err = sandbox.New(sandbox.Same); err != nil {
		return nil, err
	}
	c.add(func() { p.stop(); p.Remove() })
	return p, nil
}

func (p *process) address() string { return fmt.Sprint("127.0.0.1:", p.port) }

func (p *process) file(name string) string { return filepath.Join(p.Dir, name) }

// start returns once the server answers. It is later stopped with that signal.
func (p *process) start(name string, command []string, signal string, answers func(context.Context) error) error {
	stop, err := p.Spawn(append([]string{"sh", "-c", `echo $$ >pid; exec "$@"`, "sh"}, command...), signal)
	if err != nil {
		return err
	}
	p.stop = stop
	return p.Await(name, answers)
}

func (p *process) stat() (none procfs.ProcStat, _ error) {
	text, err := os.ReadFile(p.file("pid"))
	if err != nil {
		return none, err
	}
	pid, _ := strconv.Atoi(strings.TrimSpace(string(text))) // no process has the number 0
	proc, err := procfs.NewProc(pid)
	if err != nil {
		return none, err
	}
	return proc.Stat()
}

func (p *process) residentMiB() (float64, error) {
	stat, err := p.stat()
	return float64(stat.ResidentMemory()) / (1 << 20), err
}
