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

// BrokerConn is the Conn of a Broker. What a source has to send goes this way too, since
// a broker that is short of room may stop reading from a connection that publishes, acks and all.
type BrokerConn interface {
	Conn
	// SetAside stores a copy of a message for a person, and makes the place for that if there is none.
	SetAside(ctx context.Context, place string, m Incoming, why string) error
}

// Requeuer is the Conn of a Broker that has a LimitedInbox.
type Requeuer interface {
	// CanSend returns why the broker would take no copy at all, or nil. It sends nothing that could arrive.
	CanSend(context.Context) error
	// Requeue adds a copy of a message to the end of its queue, where the broker counts its deliveries afresh.
	Requeue(ctx context.Context, queue string, m Incoming) error
}

// Broker is a Driver that can also receive.
type Broker interface {
	Driver
	// Subscribe makes a connection of its own, which ctx bounds only until it is made. It takes no message yet.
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

// Inbox is a subscription. What is not acknowledged by Close comes again. Only Extend is called beside other calls.
type Inbox interface {
	// Fetch waits for some seconds at most. Until it is first called, the broker hands out nothing.
	Fetch(ctx context.Context, most int) ([]Incoming, error)
	// Extend keeps fetched messages from being handed out again, as far as it can. It is called every ExtendGap while there are any.
	Extend(context.Context, []Incoming)
	// Ack may be given any of the fetched messages, in any order.
	Ack(context.Context, []Incoming) error
	// Broken reports whether it is known that what was fetched can no longer be acknowledged.
	Broken() bool
	// Oldest takes nothing. It returns when the first waiting message was sent, the present time if the broker does not say, or zero if there is none.
	Oldest(context.Context) (time.Time, error)
	CountSetAside(context.Context) (int, error)
	Close()
}

// LimitedInbox is that of a Broker which drops a message that is handed back too often, even one that was only prefetched.
type LimitedInbox interface {
	Inbox
	// Pause has the broker hand out no more until the next Fetch, and returns those that were on their way.
	Pause(context.Context) ([]Incoming, error)
}

// SetAsideSuffix makes a name that every broker allows.
const SetAsideSuffix = "-set-aside"

// ErrorHeader tells of a message why it was set aside.
const ErrorHeader = "reknock-error"

// NowIfAny is Inbox.Oldest for a broker that tells only how many messages are waiting.
func NowIfAny(waiting int, err error) (time.Time, error) {
	if waiting == 0 {
		return time.Time{}, err
	}
	return time.Now(), err
}
