// Command missing says which tests this machine skips, since go test does not without -v.
package main

import (
	"fmt"

	"github.com/reknock/reknock/internal/testkit/sandbox"
)

func main() {
	for _, program := range sandbox.Programs {
		if _, err := program.Find(); err != nil {
			fmt.Println("SKIPPED:", err)
		}
	}
}
