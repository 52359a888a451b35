package proof

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// A seed that has failed among others is replayed by itself.
func TestASeedReplaysToTheByte(t *testing.T) {
	traceOf := func(first, seeds int) []byte {
		path := filepath.Join(t.TempDir(), "trace")
		cmd := exec.Command(os.Args[0], "-test.run=TestSimulation$", fmt.Sprint("-seed=", first), fmt.Sprint("-seeds=", seeds), "-trace="+path)
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	for _, seed := range []int{2, 4} {
		if among, alone := traceOf(seed-1, 2), traceOf(seed, 1); len(alone) < 10_000 || !bytes.Equal(among, alone) {
			t.Errorf("seed %d left a trace of %d bytes, and then another of %d", seed, len(among), len(alone))
		}
	}
}
