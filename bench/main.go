// Command bench runs Reknock and its peers side by side, in turn, on the same work. It starts each server itself, afresh
// for each run and on loopback, and prints a table. Run it through make, which first builds the server and the Node.js client.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"time"
)

func main() {
	log.SetFlags(0)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Args[1:], os.Stdout)
	if stop(); err != nil {
		log.Fatal("bench: ", err)
	}
}

func run(ctx context.Context, args []string, out io.Writer) error {
	flags := flag.NewFlagSet("bench", flag.ExitOnError)
	only := flags.String("only", "", "run those that match this `regexp`, as in '^B: (Reknock|River)$'")
	runs := flags.Int("runs", 3, "how often to run each")
	window := flags.Duration("window", 10*time.Second, "how long a run is measured; the long ones take six times that")
	size := flags.Int("size", 1_000_000, "the deliveries of a large store; the other sizes are in proportion")
	dir := flags.String("dir", "/var/tmp", "where the servers keep their files, which must be on a real disk")
	page := flags.String("page", "", "a Markdown `file` whose table to replace; the chart is put beside it")
	beside := flags.String("beside", "", "the whole path of another `binary` of Reknock, which then enters wherever this one does")
	_ = flags.Parse(args) // it exits on an error
	chosen, err := regexp.Compile(*only)
	if err != nil {
		return fmt.Errorf("-only: %w", err)
	} else if *runs < 1 || *window <= 0 || *size < 1 {
		return errors.New("-runs, -window and -size must be above zero")
	}
	b := newBench(*window, *size)
	defer b.close()
	if *beside != "" {
		b.beside(*beside)
	}
	heats := choose(b.heats(), chosen)
	if len(heats) == 0 {
		return fmt.Errorf("-only %q matches nothing; the names are in heats.go", *only)
	}
	if err := cmp.Or(checkPage(*page), keepFilesIn(*dir), b.describeMachine()); err != nil {
		return err
	}
	results, err := race(ctx, heats, *runs) // those who did not fail are still worth printing
	r := report{heats: heats, results: results, setting: b.setting(*runs)}
	fmt.Fprint(out, r.tables(), "\n", r.verdicts())
	if err != nil || *page == "" {
		return err
	}
	return r.publish(*page)
}

func keepFilesIn(dir string) error {
	dir, err := filepath.Abs(dir)
	return cmp.Or(err, os.Setenv("TMPDIR", dir))
}
