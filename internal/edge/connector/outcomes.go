package connector

import (
	"fmt"
	"sync"
	"time"

	"github.com/reknock/reknock/internal/base/wake"
	"github.com/reknock/reknock/internal/rules/delivery"
)

const (
	// refusedInARow is how many different messages show that a refusal is not about any one of them.
	refusedInARow = 3
	// rowGap ends a row of refusals: those further apart are not of one cause.
	rowGap = time.Hour
	// mostSuspects bounds the memory of blame. To forget a message only gives it another attempt.
	mostSuspects = 10_000

	// failureMemory is how long a failure counts against a connector that is sent nothing more. A provider that is down is probed every minute.
	failureMemory = 5 * time.Minute
	// slowTime is how long pushes may be only throttled, or left without a confirm, before that counts as not getting through.
	slowTime = time.Minute
)

// outcomes is what the latest pushes through a connector say beyond themselves: whether
// work is getting through, which a ping cannot tell, and whose fault an uncertain refusal is.
type outcomes struct {
	mu sync.Mutex
	// failure is the latest that is no message's fault, unless a push has got through since.
	failure               *Fault
	firstFailed, failedAt time.Time

	rows     map[string]*row // by destination
	suspects map[string]bool // the ids of messages that have had an uncertain refusal
}

// row is the uncertain refusals since a message got through.
type row struct {
	ids  map[string]bool
	last time.Time
}

func newOutcomes() *outcomes { return &outcomes{rows: map[string]*row{}, suspects: map[string]bool{}} }

func (m Outgoing) destination() string { return m.Exchange + "/" + m.To }

func (o *outcomes) succeeded(m Outgoing) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.failure = nil
	delete(o.rows, m.destination())
	delete(o.suspects, m.ID)
}

// blame decides the kind of a refusal that is not Certain. If several messages in a row get one, it is the sender's or the broker's
// fault. One that is Unknown counts against its message only the second time, which leaves the rest of a backlog time to show that.
func (o *outcomes) blame(m Outgoing, f Fault) *Fault {
	if f.Certainty == Certain {
		return &f
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.extendRow(m) == refusedInARow {
		f.Kind = delivery.Unavailable
	} else if f.Certainty == Unknown && !o.suspects[m.ID] {
		f.Kind = delivery.Transient
	}
	if len(o.suspects) == mostSuspects {
		clear(o.suspects)
	}
	o.suspects[m.ID] = true
	return &f
}

// extendRow returns how many messages the row has, up to refusedInARow.
func (o *outcomes) extendRow(m Outgoing) int {
	r := o.rows[m.destination()]
	if r == nil || time.Since(r.last) > rowGap {
		r = &row{ids: map[string]bool{}}
		o.rows[m.destination()] = r
	}
	if len(r.ids) < refusedInARow {
		r.ids[m.ID] = true
	}
	r.last = time.Now()
	return len(r.ids)
}

func (o *outcomes) failed(f *Fault) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.failure == nil || time.Since(o.failedAt) > failureMemory {
		o.firstFailed = time.Now()
	}
	o.failure, o.failedAt = f, time.Now()
}

// forget is for when a connection is back, whose loss explains the failures so far.
func (o *outcomes) forget() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.failure = nil
}

// trouble returns why no push is getting through, or nil. It leaves other pushes a moment to show that they are.
// It does not quote the reply, which may quote a message.
func (o *outcomes) trouble() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.failure == nil || time.Since(o.failedAt) > failureMemory {
		return nil
	}
	grace := wake.RetryInterval
	if o.failure.Kind == delivery.Throttled {
		grace = slowTime
	}
	if time.Since(o.firstFailed) < grace {
		return nil
	}
	return fmt.Errorf("no push is getting through: %s", o.failure.Failure.Error)
}
