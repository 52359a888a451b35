package demo

import (
	"bufio"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/reknock/reknock/client"
)

// process is a server in a process of its own, so that it can really be killed.
type process struct {
	*client.Client
	binary, db, token, url string
	cmd                    *exec.Cmd
}

func newProcess(binary, db string) *process {
	return &process{binary: binary, db: db, token: rand.Text()}
}

// start returns once the server has logged where it listens.
func (p *process) start(ctx context.Context) error {
	cmd := exec.Command(p.binary, "serve", "--listen", "127.0.0.1:0", "--db", p.db, "--allow-target", "127.0.0.1", "--stop-with-stdin")
	// The user's own settings are for the user's own server.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "REKNOCK_") })
	cmd.Env = append(cmd.Env, "REKNOCK_TOKEN="+p.token)
	_, stdinErr := cmd.StdinPipe() // it closes if the demo itself is killed
	stderr, err := cmd.StderrPipe()
	if err := errors.Join(stdinErr, err); err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	p.cmd = cmd
	defer context.AfterFunc(ctx, func() { _ = cmd.Process.Kill() })() // ctx bounds the start, and not its life

	log := bufio.NewReader(stderr)
	var listening struct {
		URL string `json:"url"`
	}
	for last := []byte{}; listening.URL == ""; {
		line, err := log.ReadBytes('\n')
		if err != nil {
			return fmt.Errorf("the server did not start: %s", last)
		}
		last, _ = line, json.Unmarshal(line, &listening) // any other line has no URL
	}
	go func() { _, _ = io.Copy(io.Discard, log) }()
	p.url, p.Client = listening.URL, client.New(listening.URL, p.token)
	return nil
}

func (p *process) kill() {
	if p.cmd != nil {
		_, _ = p.cmd.Process.Kill(), p.cmd.Wait() // both only say that it is dead
		p.cmd = nil
	}
}
