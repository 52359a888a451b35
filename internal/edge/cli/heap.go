package cli

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// The live heap is a few megabytes, and would be collected after every few batches.
	// The ballast is never touched, so it takes no memory itself, and sets a floor under that pace.
	ballast = 48 << 20

	// A burst has allocated this much, and is over once a whole heapTick has seen next to nothing.
	burstBytes = 64 << 20
	quietBytes = 256 << 10
	heapTick   = time.Second
)

// tendHeap gives the garbage of a burst back to the system, which Go itself would take minutes to do.
func tendHeap() (stop func()) {
	stopped := make(chan struct{})
	go func() {
		defer runtime.KeepAlive(make([]byte, ballast))
		var b burst
		for allocated, tick := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}, time.Tick(heapTick); ; {
			select {
			case <-stopped:
				return
			case <-tick:
			}
			metrics.Read(allocated)
			if b.ends(allocated[0].Value.Uint64()) {
				debug.FreeOSMemory()
			}
		}
	}()
	return func() { close(stopped) }
}

// burst has the bytes that had been allocated when it began, and at the last tick.
type burst struct{ began, last uint64 }

func (b *burst) ends(allocated uint64) bool {
	ends := allocated-b.began >= burstBytes && allocated-b.last < quietBytes
	b.last = allocated
	if ends {
		b.began = allocated
	}
	return ends
}
