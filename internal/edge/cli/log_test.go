package cli

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

type writes struct {
	sync.Mutex
	all []string
}

func (w *writes) Write(p []byte) (int, error) {
	w.Lock()
	defer w.Unlock()
	w.all = append(w.all, string(p))
	return len(p), nil
}

func (w *writes) expect(t *testing.T, want ...string) {
	t.Helper()
	synctest.Wait()
	w.Lock()
	defer w.Unlock()
	if !slices.Equal(w.all, want) {
		t.Errorf("wrote %.20q, want %.20q", w.all, want)
	}
	w.all = nil
}

func TestLogLinesGatherOnlyBehindAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out writes
		log := &logBuffer{out: &out}
		for _, line := range []string{"a\n", "b\n", "c\n"} {
			fmt.Fprint(log, line)
		}
		out.expect(t, "a\n")
		time.Sleep(logLag)
		out.expect(t, "b\nc\n")

		long := strings.Repeat("x", logBytes) + "\n"
		for _, line := range []string{"d\n", "e\n", long, "last\n"} {
			fmt.Fprint(log, line)
		}
		out.expect(t, "d\n", "e\n"+long)
		log.flush()
		out.expect(t, "last\n")
	})
}
