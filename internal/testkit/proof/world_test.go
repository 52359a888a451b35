package proof

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"log/slog"
	"math/rand/v2"
	"net"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reknock/reknock/internal/app/backup"
	"github.com/reknock/reknock/internal/app/dispatch"
	"github.com/reknock/reknock/internal/edge/connector"
	"github.com/reknock/reknock/internal/server"
	"github.com/reknock/reknock/internal/store"
	"github.com/reknock/reknock/internal/store/sqlite"
	"github.com/reknock/reknock/internal/testkit/proof/disk"
	"github.com/reknock/reknock/internal/testkit/servertest"
)

// world is a machine in virtual time, on which a server runs, is killed and runs again.
//
// It replays because no two goroutines do anything that matters at the same instant. Each that is
// about to reach the store, or has just left it, first sleeps for some nanoseconds that the seed decides.
type world struct {
	*testing.T
	seed           uint64
	pragmas        string
	pendingDigests int
	// onDisk and onPush are for a server that has not been killed.
	onDisk func(disk.Op) error
	onPush func(dispatch.Push) connector.Result

	disk    *disk.Disk
	running atomic.Pointer[life] // nil between two
	log     logBuffer
	curtain chan struct{}
	lives   sync.WaitGroup
}

func newWorld(t *testing.T, seed uint64) *world {
	return &world{T: t, seed: seed, disk: disk.New(t), curtain: make(chan struct{}), onDisk: func(disk.Op) error { return nil }}
}

// dice returns the same for the same seed, instant and label, whichever goroutine comes first.
func (w *world) dice(label ...any) *rand.Rand {
	digest := fnv.New64a()
	fmt.Fprint(digest, time.Now().UnixNano(), label)
	return rand.New(rand.NewPCG(w.seed, digest.Sum64()))
}

// sharedDice is for goroutines that only virtual time keeps apart, which the race detector does not count.
type sharedDice struct {
	sync.Mutex
	dice *rand.Rand
}

func (s *sharedDice) Uint64() uint64 {
	s.Lock()
	defer s.Unlock()
	return s.dice.Uint64()
}

func pause(dice *rand.Rand, most time.Duration) {
	time.Sleep(1 + time.Duration(dice.Int64N(int64(most))))
}

// life is one process of the server.
type life struct {
	*world
	*server.Server
	terminate func()
	killed    chan struct{}
	ended     chan struct{}
}

func (w *world) start() error {
	l := &life{world: w, killed: make(chan struct{}), ended: make(chan struct{})}
	w.disk.Before = l.beforeOp
	var err error
	l.Server, err = server.Open(context.Background(), server.Options{
		DB: w.disk.Path, Token: servertest.Token, Sender: l,
		Log: slog.New(slog.NewTextHandler(&w.log, &slog.HandlerOptions{Level: slog.LevelDebug})),
		Rig: store.Rig{SQLite: sqlite.Tuning{VFS: w.disk.VFS, Pragmas: w.pragmas, PendingDigests: w.pendingDigests}, Yield: l.yield},
	})
	if err != nil {
		return err
	}
	ctx, terminate := context.WithCancel(context.Background())
	l.terminate = terminate
	w.lives.Go(func() {
		defer close(l.ended)
		_ = l.Serve(ctx, deaf(make(chan struct{}))) // it may fail to close a store whose disk is failing
	})
	w.running.Store(l)
	return nil
}

// stop is SIGTERM.
func (w *world) stop() {
	if l := w.running.Swap(nil); l != nil {
		l.terminate()
		<-l.ended
	}
}

// kill is kill -9, and goes on with the disk that it leaves. No goroutine can be killed,
// so each is held, from its next step until the end, and then finds the disk gone.
func (w *world) kill(left *disk.Disk) {
	if l := w.running.Swap(nil); l != nil {
		close(l.killed)
		w.lives.Go(func() { <-w.curtain; l.terminate() })
	}
	w.disk = left
}

// checkStore is reknock check, beside the server.
func (w *world) checkStore() {
	w.Helper()
	if report, err := backup.Check(w.Context(), w.disk.Path, func(string, int, int) {}); err != nil || len(report.Flaws) > 0 {
		w.Errorf("the store breaks %+v (%v)", report.Flaws, err)
	}
}

func (w *world) end() {
	w.stop()
	close(w.curtain)
	w.lives.Wait()
}

func (l *life) survives() bool {
	select {
	case <-l.killed:
		<-l.curtain
		return false
	default:
		return true
	}
}

func (l *life) beforeOp(op disk.Op) error {
	if l.survives() {
		if err := l.onDisk(op); l.survives() {
			return err
		}
	}
	return errors.New("the process was killed")
}

func (l *life) Send(_ context.Context, push dispatch.Push) (result connector.Result) {
	if l.survives() {
		result = l.onPush(push)
	}
	return result
}

type requestKey struct{}

// yield tells goroutines apart by the request that they serve, and by where in the code they are.
func (l *life) yield(ctx context.Context) (after func()) {
	var callers [6]uintptr
	label := []any{ctx.Value(requestKey{})}
	for _, pc := range callers[:runtime.Callers(3, callers[:])] {
		label = append(label, runtime.FuncForPC(pc-1).Name())
	}
	dice := l.dice(label...)
	wait := func() { pause(dice, time.Millisecond); l.survives() }
	wait()
	return wait
}

// deaf is a listener that nobody reaches, since requests go straight to the handler.
type deaf chan struct{}

func (d deaf) Accept() (net.Conn, error) { <-d; return nil, net.ErrClosed }
func (d deaf) Close() error              { close(d); return nil }
func (deaf) Addr() net.Addr              { return &net.UnixAddr{} }

type logBuffer struct {
	sync.Mutex
	text bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.Lock()
	defer b.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) Bytes() []byte {
	b.Lock()
	defer b.Unlock()
	return bytes.Clone(b.text.Bytes())
}
