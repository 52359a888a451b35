// Package connector pushes deliveries to targets outside Reknock, and takes events in from sources.
//
// The Runner is a worker inside the server: it claims and settles through dispatch
// as a remote worker does, so leases, retries and history exist once. A Sender
// makes one call and reports how it went, and knows nothing of any of that.
//
// The Intake is likewise a publisher inside the server. A Receiver fetches and
// acknowledges messages, and knows nothing of their contents, of retries or of health.
package connector

import (
	"context"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/delivery"
)

// Sender makes one attempt at one delivery. It returns within the target's
// timeout, or soon after ctx ends.
type Sender interface {
	Send(ctx context.Context, target client.Push, lease client.Lease) Result
}

// Result is how an attempt went. The zero Result is success.
type Result struct {
	Failure *delivery.Failure
	// Gone says that the target wants nothing more, which pauses its queue.
	Gone bool
}

// Receiver takes messages from one source. Only one goroutine uses it.
type Receiver interface {
	// Receive hands the next messages to accept, if there are any, and only then acknowledges them,
	// or sets aside those that were refused. It connects if it has to, and while nothing comes it
	// takes its time, since it is called again at once.
	Receive(ctx context.Context, accept Accept) (Backlog, error)
	// Close hangs up. Receive may still be called.
	Close()
}

// Accept publishes messages, and returns the refusal of each, or nil. An error leaves it open which were accepted.
type Accept func(context.Context, []Message) ([]*client.Error, error)

// Message is an event as its source has it.
type Message struct {
	// Ref finds it in the source, for a log.
	Ref string
	// Body is what event/publish takes, or nil if it is too large to be one.
	Body []byte
	// DefaultID is for an event without an id. It is the same each time that the message is received.
	DefaultID string
}

// Backlog is what a source holds.
type Backlog struct {
	OldestAge time.Duration
	SetAside  int
}
