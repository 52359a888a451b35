package servertest

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/reknock/reknock/internal/app/dispatch"
	"github.com/reknock/reknock/internal/edge/connector"
	"github.com/reknock/reknock/internal/rules/delivery"
)

// Bucket is a provider behind a token bucket that starts full. It takes 20 ms to accept a call, and throttles at once.
type Bucket struct {
	Rate, Burst float64

	mu    sync.Mutex
	used  float64
	calls []Call
}

// Call is one that a Bucket has had.
type Call struct {
	At       time.Time
	Accepted bool
}

// Admit decides on a call that arrives now.
func (b *Bucket) Admit() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	now := time.Now()
	if len(b.calls) > 0 {
		b.used = max(b.used-b.Rate*now.Sub(b.calls[len(b.calls)-1].At).Seconds(), 0)
	}
	accepted := b.used+1 <= b.Burst
	b.calls = append(b.calls, Call{now, accepted})
	if accepted {
		b.used++
	}
	return accepted
}

// Send implements connector.Sender.
func (b *Bucket) Send(context.Context, dispatch.Push) connector.Result {
	if !b.Admit() {
		return connector.Result{Failure: &delivery.Failure{Kind: delivery.Throttled, Class: "http_429"}}
	}
	time.Sleep(20 * time.Millisecond)
	return connector.Result{}
}

// Calls returns those so far.
func (b *Bucket) Calls() []Call {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.calls)
}
