package proof

import (
	"flag"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/testkit/proof/checker"
	"github.com/reknock/reknock/internal/testkit/proof/disk"
	"github.com/reknock/reknock/internal/testkit/servertest"
)

var stride = flag.Int("stride", 23, "strike at every so many writes, at every flush, and at the write before each")

// mishap is what happens at one op. The power is cut some time after each.
type mishap struct {
	name string
	// ends returns the disk that is left, if the process ends before the op or, with late, after it has failed.
	ends func(*story, *disk.Disk) *disk.Disk
	late bool
}

func cut(s *story, d *disk.Disk) *disk.Disk    { return d.AfterPowerCut(s.dice("cut")) }
func killed(_ *story, d *disk.Disk) *disk.Disk { return d.AfterKill() }

var mishaps = []mishap{
	{name: "power cut", ends: cut},
	{name: "failure"},
	{name: "kill", ends: killed},
	{name: "failure and kill", ends: killed, late: true},
}

// TestAcceptedMeansOnDisk tells one story many times over, with a mishap at each write and flush in turn.
func TestAcceptedMeansOnDisk(t *testing.T) {
	ops := tell(t, mishap{}, -1, "").ops
	runs := 0
	for _, m := range mishaps {
		for at, op := range ops {
			if !slices.Contains(ops[at:min(at+2, len(ops))], disk.Flush) && at%*stride != 0 {
				continue
			}
			runs++
			if broken := tell(t, m, at, "").broken; len(broken) > 0 {
				t.Fatalf("after a %s at op %d, which is a %s: %v", m.name, at, op, broken)
			}
		}
	}
	t.Logf("%d mishaps, over %d ops of which %d are flushes", runs, len(ops), strings.Count(fmt.Sprint(ops), string(disk.Flush)))
}

func TestAPowerCutLosesWorkUnderSynchronousNormal(t *testing.T) {
	const normal = "PRAGMA synchronous = NORMAL;"
	for at := range tell(t, mishap{}, -1, normal).ops {
		if at%*stride == 0 && slices.ContainsFunc(tell(t, mishaps[0], at, normal).broken, func(f checker.Fault) bool { return f.Kind == checker.Loss }) {
			return
		}
	}
	t.Error("nothing was lost, so the test of the real setting shows nothing")
}

// story is one client, who repeats what is not answered.
type story struct {
	*world
	*client.Client
	mishap
	at     int
	over   bool
	broken []checker.Fault

	mu   sync.Mutex // the server also writes when nobody has asked it to
	ops  []disk.Op
	left *disk.Disk // once the process has ended
}

func tell(t *testing.T, m mishap, at int, pragmas string) (s *story) {
	synctest.Test(t, func(t *testing.T) {
		history := &checker.History{}
		s = &story{world: newWorld(t, uint64(at)), mishap: m, at: at}
		s.Client = client.New("reknock.test", servertest.Token, client.WithRetries(0), client.WithHTTPClient(&http.Client{Transport: history.Recording(s.world)}))
		// The log is folded into the file and used again several times.
		s.pragmas, s.pendingDigests, s.onDisk = "PRAGMA wal_autocheckpoint = 50;"+pragmas, 2, s.diskOp
		defer s.end()
		s.live()

		s.onDisk = func(disk.Op) error { return nil }
		s.kill(cut(s, s.disk))
		if err := s.start(); err != nil {
			t.Fatalf("after a %s at op %d: %v", m.name, at, err)
		}
		ending, err := checker.Ask(t.Context(), s.Client)
		if err != nil {
			t.Fatalf("after a %s at op %d: %v", m.name, at, err)
		}
		s.checkStore()
		broken, _ := checker.Check(history, ending)
		s.broken = append(s.broken, slices.DeleteFunc(broken, func(f checker.Fault) bool { return f.Kind == checker.Unfinished })...)
	})
	return s
}

func (s *story) live() {
	ctx := s.Context()
	for _, name := range []string{"email", "sms"} {
		s.do(func() (any, error) { return s.SetQueue(ctx, client.QueueSettings{Name: name, Topics: []string{"t"}}) })
	}
	for i, size := range []int{10, 9000, 10} {
		s.do(func() (any, error) {
			return s.Publish(ctx, client.Event{ID: fmt.Sprint("e", i), Topic: "t", Payload: fmt.Appendf(nil, `"%*d"`, size, i)})
		})
	}
	leases := make([]client.Lease, 3)
	s.do(func() (any, error) {
		got, err := s.Consume(ctx, client.ConsumeRequest{Queue: "sms", Max: 3, RequestID: "r"})
		return copy(leases, got), err
	})
	s.do(func() (any, error) { return s.Settle(ctx, client.Ack{Receipt: leases[0].Receipt}) })
	s.do(func() (any, error) {
		return s.Settle(ctx, client.Nack{Receipt: leases[1].Receipt, Kind: client.Permanent})
	})
	s.do(func() (any, error) { s.stop(); return nil, nil })
	s.do(func() (any, error) {
		return s.StartRedrive(ctx, "sms", client.RedriveRequest{ID: "again", Limit: 1, Action: client.Action{Reason: "fixed"}})
	})
	s.do(func() (any, error) { return s.CancelDelivery(ctx, leases[2].DeliveryID, "unwanted") })
}

// do takes a step until it is answered, and starts the server if that has ended. Once it has, this
// is the last step: any later commit would flush what the answer should already have been sure of.
func (s *story) do(step func() (any, error)) {
	if s.over {
		return
	}
	var err error
	for range 4 {
		if err = nil; s.running.Load() == nil {
			err = s.start()
		}
		if err == nil {
			_, err = step()
		}
		if s.hasEnded() {
			s.stop()
			s.disk, s.left, s.over = s.left, nil, true
		} else if err == nil {
			return
		}
	}
	s.broken = append(s.broken, checker.Fault{Kind: checker.Failure, Text: fmt.Sprint("a step kept failing: ", err)})
}

// hasEnded is for after a step, which is when a late mishap ends the process.
func (s *story) hasEnded() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.late && !s.over && len(s.ops) > s.at {
		s.left = s.ends(s, s.disk)
	}
	return s.left != nil
}

func (s *story) diskOp(op disk.Op) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.left != nil {
		return syscall.EIO
	}
	if s.ops = append(s.ops, op); len(s.ops)-1 != s.at {
		return nil
	}
	if s.ends != nil && !s.late {
		s.left = s.ends(s, s.disk)
	}
	return syscall.EIO
}
