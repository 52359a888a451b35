//go:build unix

package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/store/storetest"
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
		s.check(s.work(s.dir, callProvider, "--count", "1").wait())
		s.want("delivered after lease_expired delivered")
		s.wantCalls(false, true)
	})
}

func TestAnAckIsDelayedPastANewerAttempt(t *testing.T) {
	play(t, func(s scene) {
		// The command succeeds, and its worker freezes before it can say so.
		frozen := s.work(s.dir, callProvider+`kill -STOP $PPID`, "--count", "1")
		s.check(waitForStop(frozen))
		s.check(s.work(s.dir, callProvider+`exit 65`, "--count", "1").wait())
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
		worker := s.work(s.dir, callProvider+fmt.Sprint("kill -9 ", s.cmd.Process.Pid), "--count", "1")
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
		s.check(s.work(s.dir, callProvider+`exit 65`, "--count", "1").wait())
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

// ledger is what clients were told, which the server must stand by.
type ledger struct {
	*node
	mu       sync.Mutex
	accepted []string
	leased   map[string]int // the highest attempt of each event
	acked    map[string]int // the attempt whose ack was accepted
	enough   chan struct{}  // takes a value after every 300 acks
}

func (l *ledger) publish(ctx context.Context, id string) {
	if _, err := l.Publish(ctx, event(id)); err == nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.accepted = append(l.accepted, id)
	}
}

func (l *ledger) consume(ctx context.Context, wait time.Duration) {
	leases, _ := l.Consume(ctx, client.ConsumeRequest{Queue: "q", Max: 10, Wait: client.Duration(wait)})
	for _, lease := range leases {
		_, err := l.Settle(ctx, client.Ack{Receipt: lease.Receipt})
		l.record(lease, err == nil)
	}
}

// record goes by attempts, and not by the order of calls: on a busy machine a lease may run out,
// and its worker report only after the next attempt has been acked.
func (l *ledger) record(lease client.Lease, accepted bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	id := lease.EventID
	l.leased[id] = max(l.leased[id], lease.Attempt)
	if l.acked[id] != 0 && (accepted || lease.Attempt >= l.acked[id]) || accepted && l.leased[id] > lease.Attempt {
		l.Errorf("%s came back after its ack was accepted", id)
	}
	if accepted {
		if l.acked[id] = lease.Attempt; len(l.acked)%300 == 0 && len(l.enough) == 0 {
			l.enough <- struct{}{}
		}
	}
}

// TestAcceptedMeansOnDisk kills the server under load. That the commits are also
// flushed, as a power cut would need, is for the store's tests to show.
func TestAcceptedMeansOnDisk(t *testing.T) {
	storetest.Each(t, killUnderLoad)
}

func killUnderLoad(t *testing.T, db string) {
	l := &ledger{node: newNode(t, db), leased: map[string]int{}, acked: map[string]int{}, enough: make(chan struct{}, 1)}
	l.setQueue()
	for round := range 3 {
		ctx, stop := context.WithCancel(t.Context())
		var clients sync.WaitGroup
		for c := range 8 {
			clients.Go(func() {
				for n := 0; ctx.Err() == nil; n++ {
					l.publish(ctx, fmt.Sprint(round, "-", c, "-", n))
					l.consume(ctx, 0)
				}
			})
		}
		select {
		case <-l.enough:
		case <-time.After(patience):
			t.Error("the work stalled")
		}
		l.kill()
		stop()
		clients.Wait()
		l.start()
	}
	for l.unfinished() > 0 {
		l.consume(t.Context(), time.Second)
	}

	delivered := map[string]bool{}
	for d, err := range l.Deliveries(t.Context(), client.DeliveryFilter{State: client.StateDelivered}) {
		l.check(err)
		delivered[d.EventID] = true
	}
	for _, id := range l.accepted {
		if !delivered[id] {
			t.Errorf("%s was accepted, and is lost", id)
		}
	}
	if q, err := l.Queue(t.Context(), "q"); err != nil || q.Counts != (client.Counts{Delivered: len(delivered)}) {
		t.Errorf("%d are delivered, and the counts are %+v (%v)", len(delivered), q.Counts, err)
	}
}

func (l *ledger) unfinished() int {
	q, err := l.Queue(l.Context(), "q")
	l.check(err)
	return q.Counts.Pending + q.Counts.Retrying + q.Counts.Leased
}
