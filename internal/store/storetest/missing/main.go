// Command missing says which tests this machine skips, since go test does not without -v.
package main

import (
	"fmt"

	"github.com/reknock/reknock/internal/store/storetest"
)

func main() {
	for _, program := range storetest.Programs {
		if _, err := program.Find(); err != nil {
			fmt.Println("SKIPPED:", err)
		}
	}
}
