// Command with-postgres runs a command with $SCRATCH_POSTGRES set to the URL of a throw-away
// PostgreSQL. If none is installed, that is empty.
package main

import (
	"errors"
	"log"
	"os"
	"os/exec"
	"runtime"

	"github.com/reknock/reknock/internal/testkit/storetest"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) < 2 {
		log.Fatal("usage: with-postgres COMMAND [ARG...]")
	}
	var url string
	server, err := storetest.Scratch("-c", "fsync=off")
	if err == nil {
		url = server.URL()
	} else if !errors.Is(err, errors.ErrUnsupported) {
		log.Fatal(err)
	}
	cmd := exec.Command(os.Args[1], os.Args[2:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.Env = append(os.Environ(), "SCRATCH_POSTGRES="+url)
	err = cmd.Run()
	runtime.KeepAlive(server) // or the pipe that it lives by would be collected
	if err != nil {
		log.Fatal(err)
	}
}
