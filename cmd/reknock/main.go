// Command reknock is the server and its command line.
package main

import (
	"os"

	"github.com/reknock/reknock/internal/edge/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
