package proof

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"testing"
	"testing/cryptotest"
	"testing/synctest"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/dispatch"
	"github.com/reknock/reknock/internal/base/wake"
	"github.com/reknock/reknock/internal/edge/connector"
	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/testkit/proof/cast"
	"github.com/reknock/reknock/internal/testkit/proof/checker"
	"github.com/reknock/reknock/internal/testkit/sandbox"
	"github.com/reknock/reknock/internal/testkit/servertest"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed to simulate")
	seeds     = flag.Uint64("seeds", 200, "how many to simulate")
	trace     = flag.String("trace", "", "a file for all that clients sent and got, and for the server's log")
)

const (
	trouble  = 6 * time.Second
	patience = 10 * time.Minute // for all work to end once the faults have
)

func TestMain(m *testing.M) {
	debug.SetGCPercent(800) // the heap is small, and each server that starts is mostly garbage
	sandbox.Main(m)
}

func TestSimulation(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // so that those whom a commit wakes wait until it has woken all
	var figures checker.Figures
	faults := map[string]int{}
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		passed := t.Run(fmt.Sprint(seed), func(t *testing.T) {
			cryptotest.SetGlobalRandom(t, seed)
			synctest.Test(t, func(t *testing.T) { figures.Add(simulate(t, seed, faults)) })
		})
		if !passed {
			t.Fatalf("to replay it: go test ./internal/testkit/proof -run TestSimulation$ -seed %d -seeds 1 -trace /tmp/trace.txt", seed)
		}
	}
	t.Logf("%d seeds: %+v, under %v", *seeds, figures, faults)
}

// simulation is a world, its cast, and what goes wrong between them.
type simulation struct {
	*world
	cast *cast.Cast

	rates              map[string]float64
	troubled, diskFull atomic.Bool
	diskDice           *rand.Rand // the writers of all lives draw on it
	flushing           wake.Bell
	// stragglers are all requests on their way, and stalled those that set out before the calm.
	stragglers, stalled sync.WaitGroup

	mu     sync.Mutex
	faults map[string]int
}

func simulate(t *testing.T, seed uint64, faults map[string]int) checker.Figures {
	// Each seed has its own hour, since an id of the server's own sorts after all that this process has made.
	time.Sleep(time.Duration(seed%1_000_000) * time.Hour)
	s := newSimulation(t, seed, faults)
	defer s.finish()
	if err := s.start(); err != nil {
		t.Fatal(err)
	}
	if err := s.cast.Start(); err != nil {
		t.Fatal(err)
	}
	s.troubled.Store(true)
	s.rage(trouble)
	s.endTrouble()
	s.checkStore() // while there is work in every state
	s.cast.Calm()
	s.stalled.Wait()

	ending, err := s.cast.Finish(t.Context(), patience)
	if err != nil {
		t.Fatal(err)
	}
	figures := judge(t, s.cast.History, ending)
	s.checkAfterwards(ending)
	return figures
}

func newSimulation(t *testing.T, seed uint64, faults map[string]int) *simulation {
	s := &simulation{world: newWorld(t, seed), faults: faults, flushing: wake.NewBell()}
	history, dice := &checker.History{}, s.dice("settings")
	s.rates, s.diskDice, s.onDisk, s.onPush = drawRates(dice), rand.New(&sharedDice{dice: s.dice("disk")}), s.diskOp, s.push
	s.pragmas = fmt.Sprintf("PRAGMA wal_autocheckpoint = %d;", []int{100, 1000, 10000}[dice.IntN(3)])
	s.pendingDigests = []int{1, 20, 10000}[dice.IntN(3)]
	s.cast = &cast.Cast{
		Seed: seed, Publishers: 2, History: history, Transport: s.duplicating(history.Recording(s.lossy(s.world))),
		URL: "http://reknock.test", Token: servertest.Token, Webhook: "https://provider.test/",
	}
	return s
}

func judge(t *testing.T, history *checker.History, ending checker.Ending) checker.Figures {
	t.Helper()
	broken, figures := checker.Check(history, ending)
	for _, fault := range broken {
		t.Error(fault)
	}
	return figures
}

// startUnlessFailing lets a start fail only for a fault of the disk.
func (s *simulation) startUnlessFailing() {
	before := s.count("failed write", "failed flush")
	if err := s.start(); err != nil && s.count("failed write", "failed flush") == before {
		s.Fatal(err)
	}
}

func (s *simulation) push(p dispatch.Push) (result connector.Result) {
	call := checker.Call{Queue: p.Queue, EventID: p.EventID, Key: p.Key, Attempt: p.Attempt, MaybeSent: p.MaybeSent, Payload: string(p.Payload)}
	if f, failed := errors.AsType[*client.Failure](client.CheckResponse(cast.Reply(s.cast.Provide(call)))); failed { //nolint:bodyclose // it has none
		result.Failure = &delivery.Failure{Kind: delivery.Kind(f.Kind), Class: f.Class, RetryAfter: f.RetryAfter, MaybeSent: f.MaybeSent}
	}
	return result
}

// checkAfterwards has retention take all that it may, and looks at what no client sees.
func (s *simulation) checkAfterwards(ending checker.Ending) {
	c := s.cast.Client()
	for _, q := range ending.Queues {
		q.Retention = client.Duration(time.Second)
		s.check(c.SetQueue(s.Context(), q.QueueSettings))
	}
	time.Sleep(time.Minute)
	for _, before := range ending.Queues {
		if q, err := c.Queue(s.Context(), before.Name); err != nil || q.Counts != (client.Counts{Dead: before.Counts.Dead}) {
			s.Errorf("of %+v in %s, retention left %+v (%v)", before.Counts, q.Name, q.Counts, err)
		}
	}
	s.checkStore()
	if bytes.Contains(s.log.Bytes(), []byte(cast.Secret)) {
		s.Error("a payload is in the log")
	}
}

func (s *simulation) check(_ any, err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *simulation) finish() {
	s.endTrouble()
	s.cast.Stop()
	s.stragglers.Wait()
	if *trace != "" {
		var text bytes.Buffer
		s.cast.History.Print(&text)
		s.check(nil, os.WriteFile(*trace, append(text.Bytes(), s.log.Bytes()...), 0o600))
	}
	s.end()
}
