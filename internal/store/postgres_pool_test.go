package store

import (
	"sync"
	"testing"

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
