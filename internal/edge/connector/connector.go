// Package connector pushes deliveries to targets outside Reknock, and takes events in from sources.
//
// The Runner is a worker inside the server: it claims and settles through dispatch
// as a remote worker does, so leases, retries and history exist once. A Sender
// makes one call and reports how it went, and knows nothing of any of that.
//
// The Intake is likewise a publisher inside the server. A Receiver fetches and
// acknowledges messages, and knows nothing of retries or of health.
//
// A Driver is both of those for one protocol, made smaller still: Targets keeps its
// connection and its health, and turns deliveries into messages and back.
package connector

import (
	"context"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/dispatch"
	"github.com/reknock/reknock/internal/app/publish"
	"github.com/reknock/reknock/internal/rules/delivery"
)

// Sender makes one attempt at one delivery. It returns within the push's
// Patience, or soon after ctx ends.
type Sender interface {
	Send(context.Context, dispatch.Push) Result
}

// Result is how an attempt went. The zero Result is success.
type Result struct {
	Failure *delivery.Failure
	// Gone says that the target wants nothing more, which pauses its queue.
	Gone bool
	// Handed says that a wake-up has arrived, and that it is for its consumer to settle.
	Handed bool
}

// Receiver takes messages from one source. Only one goroutine uses it.
type Receiver interface {
	// Receive hands the next messages to the sink, if there are any, and only then acknowledges them,
	// or sets aside those that were refused. It connects if it has to, and hangs up on a
	// connection that fails. While nothing comes it takes its time, since it is called again at once.
	Receive(context.Context, Sink) error
	Close()
}

// Sink is where a Receiver puts its messages.
type Sink interface {
	Stalls
	// Ready returns why an event with this topic and these queues would not be accepted now, or nil.
	Ready(ctx context.Context, route client.Event) error
	// Accept publishes messages, and returns the refusal of each, or nil. An error leaves it open which were accepted.
	Accept(context.Context, []Message) ([]*client.Error, error)
	// Show replaces what operators see of the source's backlog.
	Show(Backlog)
}

// Message is an event as its source has it.
type Message struct {
	// Ref finds it in the source, for a log.
	Ref string
	// Relayed has an id that is the same each time that the message is received, if the source can tell.
	publish.Relayed
	// Refusal is set, as a *client.Error, if the message is no event.
	Refusal error
	// FixedRoute says that the topic and the queues are the source's. It is then the source that fails if they reach nobody.
	FixedRoute bool
}

// Backlog is what a source holds.
type Backlog struct {
	// Oldest is since when the first message has been waiting, or zero. It is a time, so that the age goes on growing while the source is stuck.
	Oldest   time.Time
	SetAside int
}
