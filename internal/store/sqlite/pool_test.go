package sqlite

import (
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestACheckpointDoesNotQueueBehindAllReads(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(readers)
		for range readers {
			p.add(&conn{})
		}
		var reads sync.WaitGroup
		var begun atomic.Int64
		for range 64 {
			reads.Go(func() {
				c, _ := p.take(t.Context(), nil)
				begun.Add(1)
				time.Sleep(time.Second)
				p.idle <- c
			})
		}
		synctest.Wait()
		taken := p.takeAll()
		if n := begun.Load(); n > 32 {
			t.Errorf("%d reads went first", n)
		}
		for _, c := range taken {
			p.idle <- c
		}
		reads.Wait()
	})
}
