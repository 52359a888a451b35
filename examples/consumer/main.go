// Command consumer is an idempotent consumer with nothing but net/http: see consumer.go. This file
// stages it: the provider fails once, and then the consumer loses the ack of a charge that went through.
package main

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
)

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	keys := make(chan string, 10)
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if keys <- r.Header.Get("Idempotency-Key"); len(keys) == 1 {
			w.WriteHeader(http.StatusInternalServerError)
		}
	}))
	defer provider.Close()
	c := consumer{token: rand.Text(), provider: provider.URL}
	stop, err := c.startServer()
	defer stop()
	if err != nil {
		return err
	}
	if err := c.story(); err != nil {
		return err
	}
	if len(keys) != 2 || !same(<-keys, <-keys) {
		return errors.New("the provider should have had one call that failed and one that did not, with the same key")
	}
	fmt.Println("three attempts, and one charge")
	return nil
}

func (c consumer) story() error {
	if err := errors.Join(
		c.call("queue/set", fields{"name": "charges", "lease": "3s", "retry": fields{"base": "10ms"}}, nil), // short, or the story would wait
		c.call("event/publish", fields{"queues": []string{"charges"}, "payload": fields{"cents": 4200}}, nil),
	); err != nil {
		return err
	}
	for _, want := range []string{"queue/nack", "lost", "queue/ack"} {
		l, err := c.take()
		if err != nil {
			return err
		}
		route, body, err := c.handle(l)
		if err == nil && want == "lost" {
			fmt.Println("charged, and the ack is lost")
			continue
		} else if err != nil || route != want {
			return cmp.Or(err, fmt.Errorf("%s came in the place of %s", route, want))
		}
		fmt.Println(route, cmp.Or(body["outcome"], body["error"]))
		if err := c.call(route, body, nil); err != nil {
			return err
		}
	}
	return nil
}

func (c *consumer) startServer() (stop func(), _ error) {
	dir, err := os.MkdirTemp("", "reknock-")
	if err != nil {
		return func() {}, err
	}
	server := exec.Command(cmp.Or(os.Getenv("REKNOCK_BIN"), "reknock"), "serve", "--listen", "127.0.0.1:0", "--db", filepath.Join(dir, "reknock.db"))
	server.Env = []string{"REKNOCK_TOKEN=" + c.token}
	pipe, err := server.StderrPipe()
	if err = cmp.Or(err, server.Start()); err != nil {
		return func() { os.RemoveAll(dir) }, err
	}
	stop = func() { _, _, _ = server.Process.Kill(), server.Wait(), os.RemoveAll(dir) }
	lines := bufio.NewReader(pipe)
	line, _ := lines.ReadBytes('\n')
	var listening struct{ URL string }
	if err := json.Unmarshal(line, &listening); err != nil {
		return stop, fmt.Errorf("the server did not start: %s", line)
	}
	c.reknock = listening.URL
	go func() { _, _ = io.Copy(io.Discard, lines) }()
	return stop, nil
}

func same(a, b string) bool { return a != "" && a == b }
