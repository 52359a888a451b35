package store

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/reknock/reknock/internal/testkit/storetest"
)

func TestSlowReadsLeaveAConnectionForWrites(t *testing.T) {
	t.Parallel()
	s := open(t, Options{Location: storetest.PostgreSQL.New(t) + "&pool_max_conns=3"})
	var reads sync.WaitGroup
	defer reads.Wait()
	reading, written := make(chan struct{}, 10), make(chan struct{})
	defer close(written)
	for range cap(reading) {
		reads.Go(func() {
			_, err := Read(t.Context(), s, func(v *View) (int, error) { reading <- struct{}{}; <-written; return v.schemaVersion() })
			if err != nil {
				t.Error(err)
			}
		})
	}
	<-reading
	must(t, write(t.Context(), s, func(tx *Tx) error { return addEvent(tx, "e") }))
}

func TestASemaphoreAdmitsInOrderAsItsSizeAllows(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s semaphore
		admitted := make(chan string, 3)
		impatient, giveUp := context.WithCancel(t.Context())
		for _, name := range []string{"first", "impatient", "second", "third"} {
			go func() {
				if name != "impatient" {
					must(t, s.acquire(t.Context()))
					admitted <- name
				} else if err := s.acquire(impatient); !errors.Is(err, context.Canceled) {
					t.Errorf("one that gave up got %v", err)
				}
			}()
			synctest.Wait()
		}
		after := func(step func(), want string) {
			t.Helper()
			step()
			synctest.Wait()
			var got string
			for len(admitted) > 0 {
				got += <-admitted
			}
			if got != want {
				t.Errorf("admitted %q, want %q", got, want)
			}
		}
		after(giveUp, "")
		after(func() { s.resize(1) }, "first")
		after(func() { s.resize(2) }, "second")
		after(func() { s.resize(1); s.release() }, "")
		after(s.release, "third")
	})
}
