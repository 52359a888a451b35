package client

import (
	"context"
	"sync"
	"time"
)

// progressGap is how long new progress waits for a heartbeat, and so bounds how many it causes.
const progressGap = 500 * time.Millisecond

// heartbeat keeps a lease until it is stopped.
type heartbeat struct {
	work          *Work
	abort, unwant context.CancelCauseFunc
	until         time.Time // only beat uses it

	mu       sync.Mutex
	timer    *time.Timer
	due      time.Time // of the timer. It is zero during a beat
	progress []byte
	unsent   bool // the progress has changed since the last beat began
	stopped  bool
}

func startHeartbeat(work *Work, abort, unwant context.CancelCauseFunc) *heartbeat {
	h := &heartbeat{work: work, until: work.began.Add(work.limits.lease), abort: abort, unwant: unwant}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.due = work.began.Add(min(work.limits.lease, work.worker.Lease) / 3)
	h.timer = time.AfterFunc(time.Until(h.due), h.beat)
	return h
}

func (h *heartbeat) stop() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.stopped = true
	h.timer.Stop()
}

func (h *heartbeat) report(progress []byte) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.progress, h.unsent = progress, true
	if time.Until(h.due) > progressGap && h.timer.Stop() {
		h.again(progressGap)
	}
}

func (h *heartbeat) again(pause time.Duration) {
	h.due = time.Now().Add(pause)
	h.timer.Reset(pause)
}

func (h *heartbeat) beat() {
	h.mu.Lock()
	progress := h.progress
	h.due, h.unsent = time.Time{}, false
	h.mu.Unlock()

	pause, kept := h.extend(progress)

	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case h.stopped:
	case !kept:
		h.abort(ErrLeaseLost)
	case h.unsent:
		h.again(min(pause, progressGap))
	default:
		h.again(pause)
	}
}

// extend reports whether the lease is kept. One that runs out in silence is lost: the server may be there for
// others, and have given the work away. One that is known to be down will grant a grace when it is back.
func (h *heartbeat) extend(progress []byte) (pause time.Duration, kept bool) {
	w := h.work.worker
	sent, left := time.Now(), time.Until(h.until)
	if left <= 0 { // this process was frozen, and the server may have been too
		left = w.Lease / 10
	}
	try, cancel := context.WithTimeout(w.reporting, min(left, w.Lease/3))
	defer cancel()
	extend := Extend{Receipt: h.work.Receipt, Lease: Duration(w.Lease), Progress: progress}
	settled, err := w.client.settle(try, terms{single: true}, extend)
	if progress != nil && mayBlameContent(err) { // progress must not cost the lease
		extend.Progress = nil
		settled, err = w.client.settle(try, terms{single: true}, extend)
	}
	if err == nil || saysDown(err) {
		h.until = sent.Add(w.Lease)
	}
	if settled.CancelRequested {
		h.unwant(ErrCancelled)
	}
	if err == nil {
		return w.Lease / 3, true
	}
	pause = min(w.Lease/20, longestPause)
	return pause, CodeOf(err) != CodeStaleReceipt && time.Until(h.until) > pause
}
