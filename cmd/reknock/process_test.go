package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/testkit/servertest"
)

// process is a server or a worker that can really be killed.
type process struct {
	cmd  *exec.Cmd
	log  *bufio.Reader
	wait func() error
	url  string
}

// patience is how long a process may live, so that a test which waits in vain fails and says for what.
var patience = 3 * time.Minute

func launch(cmd *exec.Cmd) (*process, error) {
	stderr, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, err
	}
	time.AfterFunc(patience, func() { _ = cmd.Process.Kill() })
	return &process{cmd: cmd, log: bufio.NewReader(stderr), wait: sync.OnceValue(cmd.Wait)}, nil
}

// await returns the next line of the log that has the text.
func (p *process) await(text string) (string, error) {
	for seen := ""; ; {
		line, err := p.log.ReadString('\n')
		if seen += line; err != nil {
			return "", fmt.Errorf("%s never logged %q, only:\n%s", p.cmd, text, seen)
		} else if strings.Contains(line, text) {
			return line, nil
		}
	}
}

// listen launches a server, and returns once it is listening.
func listen(cmd *exec.Cmd) (*process, error) {
	p, err := launch(cmd)
	if err != nil {
		return nil, err
	}
	line, err := p.await(`"listening"`)
	if err != nil {
		return nil, err
	}
	go func() { _, _ = io.Copy(io.Discard, p.log) }()
	var listening struct{ URL string }
	err = json.Unmarshal([]byte(line), &listening)
	p.url = listening.URL
	return p, err
}

func (p *process) kill() {
	_, _ = p.cmd.Process.Kill(), p.wait()
}

func (p *process) terminate() error {
	if err := p.cmd.Process.Signal(syscall.SIGTERM); err != nil {
		return err
	}
	return p.wait()
}

// node is a server process that keeps its database and its address when it starts again.
type node struct {
	testing.TB
	*client.Client
	*process
	db, address string
	env         []string
}

func newNode(tb testing.TB, db string, env ...string) *node {
	tb.Helper()
	n := &node{TB: tb, db: db, env: env, address: "127.0.0.1:0"}
	n.start()
	n.Client, n.address = client.New(n.url, servertest.Token, client.WithRetries(0)), strings.TrimPrefix(n.url, "http://")
	return n
}

func (n *node) start() {
	n.Helper()
	cmd := command("serve", "--listen", n.address, "--db", n.db, "--allow-target", "127.0.0.1")
	cmd.Env = append(cmd.Env, n.env...)
	server, err := listen(cmd)
	n.check(err)
	n.Cleanup(server.kill)
	n.process = server
}

// promptExit spares each process the second that the race detector would wait as it ends.
const promptExit = "atexit_sleep_ms=0"

func command(args ...string) *exec.Cmd {
	cmd := exec.Command("reknock", args...)
	cmd.Env = environment()
	return cmd
}

func environment() []string {
	return []string{"PATH=" + os.Getenv("PATH"), "REKNOCK_TOKEN=" + servertest.Token, "GORACE=" + promptExit}
}

// work launches reknock work on queue q, with a shell script for its command.
func (n *node) work(dir, script string, flags ...string) *process {
	n.Helper()
	cmd := command(append(append([]string{"work", "q", "--url", n.url, "--lease", "1s"}, flags...), "--", "sh", "-c", script)...)
	cmd.Dir = dir
	worker, err := launch(cmd)
	n.check(err)
	n.Cleanup(worker.kill)
	return worker
}

// setQueue makes queue q, whose leases are short and whose retries are prompt.
func (n *node) setQueue() {
	n.Helper()
	_, err := n.SetQueue(n.Context(), client.QueueSettings{
		Name: "q", Lease: client.Duration(time.Second), Retry: client.Retry{Base: client.Duration(time.Millisecond)},
	})
	n.check(err)
}

func (n *node) metric(name string) float64 {
	request, err := http.NewRequestWithContext(n.Context(), http.MethodGet, n.url+"/metrics", nil)
	n.check(err)
	request.Header.Set("Authorization", "Bearer "+servertest.Token)
	response, err := http.DefaultClient.Do(request)
	n.check(err)
	defer response.Body.Close()
	metrics, err := io.ReadAll(response.Body)
	n.check(err)
	value, err := strconv.ParseFloat(string(regexp.MustCompile(`\n` + name + ` (\S+)`).FindSubmatch(metrics)[1]), 64)
	n.check(err)
	return value
}

func (n *node) check(err error) {
	n.Helper()
	if err != nil {
		n.Fatal(err)
	}
}

func event(id string) client.Event {
	return client.Event{ID: id, Queues: []string{"q"}, Payload: []byte(`{"to":"+15550100"}`)}
}
