package postgres

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
)

func TestASemaphoreAdmitsInOrderAsItsSizeAllows(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s semaphore
		admitted := make(chan string, 3)
		impatient, giveUp := context.WithCancel(t.Context())
		for _, name := range []string{"first", "impatient", "second", "third"} {
			go func() {
				if name != "impatient" {
					if err := s.acquire(t.Context()); err != nil {
						t.Error(err)
					}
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
