package store

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reknock/reknock/internal/base/wake"
	"github.com/reknock/reknock/internal/store/dialect"

	"github.com/reknock/reknock/internal/testkit/storetest"
)

// wire stands between a node and its database, and can fail as a network does.
type wire struct {
	loseCommit atomic.Bool                   // hang up in place of the next answer to a COMMIT
	halfSent   atomic.Pointer[chan struct{}] // closed once a large request has been cut short, with its connection left open
	silent     sync.RWMutex                  // while it is locked, no answer gets through
}

// through returns the URL of db by way of a wire.
func through(t *testing.T, db string) (*wire, string) {
	t.Helper()
	u, err := url.Parse(db)
	must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { must(t, listener.Close()) })
	w, database := &wire{}, u.Host
	go func() {
		for node, err := listener.Accept(); err == nil; node, err = listener.Accept() {
			go w.carry(node, database)
		}
	}()
	u.Host = listener.Addr().String()
	return w, u.String()
}

func (w *wire) carry(node net.Conn, address string) {
	defer node.Close()
	database, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	go w.forward(database, node)
	for buffer := make([]byte, 1<<16); err == nil; {
		var n int
		n, err = database.Read(buffer)
		if bytes.Contains(buffer[:n], []byte("COMMIT\x00")) && w.loseCommit.CompareAndSwap(true, false) {
			return
		}
		w.silent.RLock()
		_, _ = node.Write(buffer[:n])
		w.silent.RUnlock()
	}
}

func (w *wire) forward(database, node net.Conn) {
	const large = 1 << 20
	if sent, _ := io.CopyN(database, node, large); sent == large && w.halfSent.Load() != nil {
		close(*w.halfSent.Load())
		return
	}
	_, _ = io.Copy(database, node)
	_ = database.Close()
}

func TestANodeThatFreezesLosesItsLocks(t *testing.T) {
	storetest.EachShared(t, func(t *testing.T, db string) {
		w, byWire := through(t, db)
		frozen, other := open(t, Options{Location: byWire}), open(t, Options{Location: db})
		freezesIn := func(freeze func(*Tx) error, holding, thaw chan struct{}) {
			woken := make(chan error)
			go func() {
				woken <- write(t.Context(), frozen, func(tx *Tx) error {
					if err := beAlone(tx); err != nil {
						return err
					}
					return errors.Join(freeze(tx), addEvent(tx, "frozen"))
				})
			}()
			<-holding
			// The first try may time out before the locks are taken away.
			nothing := func(*Tx) error { return nil }
			if write(t.Context(), other, nothing) != nil {
				must(t, write(t.Context(), other, nothing))
			}
			close(thaw)
			if err, got := <-woken, stored(t, other); !errors.Is(err, ErrUnavailable) || len(got) > 0 {
				t.Errorf("the frozen node stored %v (%v)", got, err)
			}
		}

		between, thaw := make(chan struct{}), make(chan struct{})
		freezesIn(func(*Tx) error { close(between); <-thaw; return nil }, between, thaw)

		midway := make(chan struct{})
		w.halfSent.Store(&midway)
		freezesIn(func(tx *Tx) error { return tx.exec(`SELECT length($1::bytea)`, make([]byte, 2<<20)) }, midway, make(chan struct{}))
	})
}

func TestNothingIsAcceptedThatNoStandbyHas(t *testing.T) {
	t.Parallel()
	server := storetest.StartPostgres(t)
	db := server.Location()
	must(t, open(t, Options{Location: db}).Ping(t.Context()))
	server.Configure(t, "synchronous_standby_names = absent")
	s := open(t, Options{Location: db})

	// An impatient administrator. The commits then succeed, on the primary alone.
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	go func() {
		for ; ctx.Err() == nil; wake.Rest(ctx, 20*time.Millisecond) {
			_, _ = Read(ctx, s, func(v *View) (bool, error) {
				return true, v.conn.Script(`SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'`)
			})
		}
	}()
	first := write(t.Context(), s, func(tx *Tx) error { return addEvent(tx, "e") })
	_, repeat := Write(t.Context(), s, func(tx *Tx) (*Event, error) { return tx.Event("e") })
	if got := stored(t, s); !errors.Is(first, ErrUnavailable) || !errors.Is(repeat, ErrUnavailable) || len(got) != 1 {
		t.Errorf("the primary has %v; the publish gave %v, and its repeat %v", got, first, repeat)
	}
}

func TestACommitWhoseAnswerIsLostIsNeitherASuccessNorRepeated(t *testing.T) {
	storetest.EachShared(t, func(t *testing.T, db string) {
		w, db := through(t, db)
		s, runs := open(t, Options{Location: db}), 0
		w.loseCommit.Store(true)
		err := write(t.Context(), s, func(tx *Tx) error { runs++; return addEvent(tx, "e") })
		if got := stored(t, s); !errors.Is(err, ErrUnavailable) || runs != 1 || !slices.Equal(got, []string{"e"}) {
			t.Errorf("%d runs stored %v, and gave %v", runs, got, err)
		}
	})
}

func TestNothingHangsOnADatabaseThatFallsSilent(t *testing.T) {
	storetest.EachShared(t, func(t *testing.T, db string) {
		w, db := through(t, db)
		s := open(t, Options{Location: db})
		add := func(tx *Tx) error { return addEvent(tx, "e") }

		w.silent.Lock()
		var calls sync.WaitGroup
		for range 20 * groupRequests { // too many to take turns at a timeout each
			calls.Go(func() {
				if wrote, read := write(t.Context(), s, add), s.Ping(t.Context()); !errors.Is(wrote, ErrUnavailable) || !errors.Is(read, ErrUnavailable) {
					t.Errorf("a write gave %v, and a read %v", wrote, read)
				}
			})
		}
		calls.Wait()
		if _, err := s.db.Begin(t.Context(), dialect.Reading); err == nil {
			t.Error("the calls each waited out a timeout")
		}

		await(t, s, func(news News) bool { return !news.Outage }, w.silent.Unlock)
		must(t, write(t.Context(), s, add))
	})
}
