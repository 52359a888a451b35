package connector

import (
	"context"
	"time"

	"github.com/reknock/reknock/client"
)

// Driver is one protocol with the settings of one connector. It makes single calls, and knows nothing of
// retries, reconnecting, pace or health. Its errors are a *Fault, or else are taken for the network's.
type Driver interface {
	// Dial may leave it to the first call to reach the other side.
	Dial(context.Context) (Conn, error)
	// Check refuses a destination that could never be sent to.
	Check(client.Destination) error
	// Secrets returns what must show in no error.
	Secrets() []string
}

// Conn is shared by all pushes through one connector. A call may outlive its context, but not Close.
type Conn interface {
	// Send returns nil once the other side has confirmed the message as durably as it can.
	Send(context.Context, Outgoing) error
	Ping(context.Context) error
	// Broken reports whether the Conn is known to be of no more use.
	Broken() bool
	Close()
}

// Outgoing is a message to send.
type Outgoing struct {
	To, Exchange string
	// ID is the same on every attempt and redrive. Copy is the same only for messages of which one should arrive.
	ID, Copy string
	OrderKey string
	Headers  []Header // the most needed first
	Body     []byte
	JSON     bool // the body is
	// Attributes are those of an Incoming that the same kind of broker gave. They go before all of the above but Reknock's own headers.
	Attributes []byte
}

// Header is a name and a value, neither of them empty.
type Header struct{ Name, Value string }

// Broker is a Driver that can also receive.
type Broker interface {
	Driver
	// Subscribe makes a connection of its own, which ctx bounds only until it is made.
	Subscribe(context.Context, Subscription) (Inbox, error)
	// SetAsideName returns the default of Subscription.SetAside.
	SetAsideName(from string) string
	// CheckSubscription refuses options that the broker does not have.
	CheckSubscription(Subscription) error
}

// DeadLetterBroker is a Broker with dead-letter queues of its own.
type DeadLetterBroker interface {
	Broker
	// OpenDLQ is Subscribe for an Inbox that fetches no more than it is asked for, and fills in each Death.
	OpenDLQ(context.Context, Subscription) (Inbox, error)
}

// Subscription says what to receive.
type Subscription struct {
	From     string `json:"from" minLength:"1" doc:"The queue, stream or topic."`
	SetAside string `json:"set_aside,omitzero" doc:"Where messages go that cannot be taken in. Default: from, and -set-aside."`
	Group    string `json:"group,omitzero" doc:"Redis and Kafka: the consumer group. Default: reknock-, and the source's name."`
	// Since is where a new group begins. It is a time and not "now", which would move on with each restart.
	Since     client.Time `json:"since,omitzero" format:"date-time" doc:"Redis and Kafka: the time from which a new group begins. Default: the oldest message."`
	BodyField string      `json:"body_field,omitzero" doc:"Redis: the field that is the body, with the others as headers. Default: the payload is an object of all fields."`
}

// Inbox is a subscription. Only one goroutine uses it. What is not acknowledged by Close comes again.
type Inbox interface {
	// Fetch waits for some seconds at most. All that it returned before must have been dealt with.
	Fetch(ctx context.Context, most int) ([]Incoming, error)
	Ack(context.Context, []Incoming) error
	// SetAside stores a copy of a message for a person, and makes the place for that if there is none.
	SetAside(ctx context.Context, m Incoming, why string) error
	CountSetAside(context.Context) (int, error)
	Close()
}

// SetAsideSuffix makes a name that every broker allows.
const SetAsideSuffix = "-set-aside"

// ErrorHeader tells of a message why it was set aside.
const ErrorHeader = "reknock-error"

// Incoming is a message as its broker has it.
type Incoming struct {
	// ID is the broker's, if it has one, and is the same each time that the message is received.
	ID       string
	OrderKey string
	Headers  map[string]string
	Body     []byte
	SentAt   time.Time // if the broker says
	// Unfit is why it cannot be taken in, if the Inbox can tell.
	Unfit string
	Death Death
	// Handle is the Inbox's own.
	Handle any
}

// Death is what a broker says of a dead letter. Any of it may be missing.
type Death struct {
	Origin string // the queue that it died in
	Class  string
	Count  int
	First  time.Time // of its failures
	// Attributes is JSON, with all but the body that it takes to send the message again.
	Attributes []byte
}
