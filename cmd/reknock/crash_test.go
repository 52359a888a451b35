//go:build unix

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/reknock/reknock/internal/testkit/storetest"
)

// scene is a server with one delivery, and a folder for its workers.
type scene struct {
	*node
	dir, delivery string
}

func play(t *testing.T, test func(scene)) {
	storetest.Each(t, func(t *testing.T, db string) {
		n := newNode(t, db)
		n.setQueue()
		published, err := n.Publish(t.Context(), event("e"))
		n.check(err)
		test(scene{n, t.TempDir(), published.Deliveries[0].ID})
	})
}

func (s scene) awaitLine(p *process, text string) {
	s.Helper()
	_, err := p.await(text)
	s.check(err)
}

func (s scene) want(wanted string) {
	s.Helper()
	d, err := s.Delivery(s.Context(), s.delivery)
	s.check(err)
	got := string(d.State) + " after"
	for _, attempt := range d.History {
		if got += " " + string(attempt.Outcome); attempt.LateAck {
			got += "(late)"
		}
	}
	if got != wanted {
		s.Errorf("it is %s, and should be %s", got, wanted)
	}
}

// callProvider is a worker's call. The provider is a file that takes a line per call.
const callProvider = `echo "$REKNOCK_KEY $REKNOCK_MAYBE_SENT" >> calls; `

func (s scene) wantCalls(maybeSent ...bool) {
	s.Helper()
	d, err := s.Delivery(s.Context(), s.delivery)
	s.check(err)
	wanted := ""
	for _, flag := range maybeSent {
		wanted += fmt.Sprintln(d.Key, flag)
	}
	if got, _ := os.ReadFile(filepath.Join(s.dir, "calls")); string(got) != wanted {
		s.Errorf("the provider saw\n%swant\n%s", got, wanted)
	}
}

func TestAWorkerIsKilledAfterTheProviderAccepted(t *testing.T) {
	play(t, func(s scene) {
		if err := s.work(s.dir, callProvider+`kill -9 $PPID`).wait(); err == nil {
			s.Fatal("the worker was not killed")
		}
		s.check(s.work(s.dir, callProvider, "--limit", "1").wait())
		s.want("delivered after lease_expired delivered")
		s.wantCalls(false, true)
	})
}

func TestAnAckIsDelayedPastANewerAttempt(t *testing.T) {
	play(t, func(s scene) {
		// The command succeeds, and its worker freezes before it can say so.
		frozen := s.work(s.dir, callProvider+`kill -STOP $PPID`, "--limit", "1")
		s.check(waitForStop(frozen))
		s.check(s.work(s.dir, callProvider+`exit 65`, "--limit", "1").wait())
		s.check(frozen.cmd.Process.Signal(syscall.SIGCONT))
		s.awaitLine(frozen, "the outcome was not recorded")
		s.want("dead after lease_expired(late) permanent")
		s.wantCalls(false, true)
	})
}

func waitForStop(p *process) error {
	_, err := syscall.Wait4(p.cmd.Process.Pid, nil, syscall.WUNTRACED, nil)
	return err
}

func TestAnAckIsDelayedByTheServersDeath(t *testing.T) {
	play(t, func(s scene) {
		worker := s.work(s.dir, callProvider+fmt.Sprint("kill -9 ", s.cmd.Process.Pid), "--limit", "1")
		s.awaitLine(worker, "the server is away")
		s.kill()
		s.start()
		s.awaitLine(worker, "attempt succeeded")
		s.want("delivered after delivered")
		s.wantCalls(false)
	})
}

func TestAPermanentErrorOnAttemptOne(t *testing.T) {
	play(t, func(s scene) {
		s.check(s.work(s.dir, callProvider+`exit 65`, "--limit", "1").wait())
		s.kill()
		s.start()
		s.check(s.work(s.dir, callProvider, "--until-idle").wait())
		s.want("dead after permanent")
		s.wantCalls(false)
	})
}

func TestAWorkerFinishesItsCommandWhenItIsToldToStop(t *testing.T) {
	play(t, func(s scene) {
		s.check(s.work(s.dir, `kill -TERM $PPID; `+callProvider).wait())
		s.want("delivered after delivered")
	})
}

func TestASecondSignalKillsTheCommand(t *testing.T) {
	play(t, func(s scene) {
		worker := s.work(s.dir, `kill -TERM $PPID; sleep 600`)
		s.awaitLine(worker, "a second signal")
		s.check(worker.terminate())
		s.want("retrying after released")
	})
}
