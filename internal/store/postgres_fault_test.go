package store

import (
	"bytes"
	"errors"
	"io"
	"net"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/reknock/reknock/internal/store/storetest"
)

// wire stands between a node and its database, and can fail as a network does.
type wire struct {
	loseCommit atomic.Bool  // hang up in place of the next answer to a COMMIT
	silent     sync.RWMutex // while it is locked, no answer gets through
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
	go func() { _, _ = io.Copy(database, node); _ = database.Close() }()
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
		if ctx, _ := s.db.(*postgresDB).link.whileUp(t.Context()); ctx.Err() == nil {
			t.Error("the calls each waited out a timeout")
		}

		await(t, s, func(news News) bool { return !news.Outage }, w.silent.Unlock)
		must(t, write(t.Context(), s, add))
	})
}
