package connector

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/clean"
	"github.com/reknock/reknock/internal/delivery"
	"github.com/reknock/reknock/internal/limit"
	"github.com/reknock/reknock/internal/publish"
	"github.com/reknock/reknock/internal/refuse"
)

const (
	// perFetch keeps one commit to a bearable size, however large the payloads.
	perFetch = 100
	// fetchTime is for a broker that has gone silent. It is well over the longest poll of any.
	fetchTime = 40 * time.Second
	countGap  = 5 * time.Second
)

// BrokerSettings are those of a source that receives through a connector.
type BrokerSettings struct {
	Connector string `json:"connector" doc:"The name of one."`
	Subscription
	Topic          string   `json:"topic,omitzero" doc:"Finds the subscribers of the events."`
	Queues         []string `json:"queues,omitzero" minItems:"1" doc:"Names the subscribers outright."`
	IDHeader       string   `json:"id_header,omitzero" doc:"A header with the message's id. Default, and where that is missing: the broker's own id."`
	IDPrefix       *string  `json:"id_prefix,omitzero" doc:"Goes before the id, to make the event's. Default: the source's name and ':'."`
	EntityHeader   string   `json:"entity_header,omitzero" doc:"A header with the event's entity."`
	OrderKeyHeader string   `json:"order_key_header,omitzero" doc:"A header with the event's order key. Default: the group of a FIFO queue, or the key of a Kafka record."`
}

// Source returns the source of that name and those settings. It connects to nothing yet.
func (t *Targets) Source(name string, s BrokerSettings) (Source, error) {
	l, err := t.link("connector", s.Connector)
	if err != nil {
		return Source{}, err
	}
	broker, isBroker := l.Driver.(Broker)
	if !isBroker {
		return Source{}, refuse.Invalid("connector", "is %s, and %s cannot be received from", l.Name, l.Kind)
	}
	s.SetAside, s.IDPrefix = cmp.Or(s.SetAside, broker.SetAsideName(s.From)), cmp.Or(s.IDPrefix, new(name+":"))
	err = cmp.Or(s.check(), broker.CheckSubscription(s.Subscription))
	s.Group = cmp.Or(s.Group, "reknock-"+name) // two sources in one group would each get half
	return Source{Name: name, Kind: l.Kind, SetAsideIn: s.SetAside, Secrets: l.Secrets(), Receiver: &brokerSource{BrokerSettings: s, broker: broker}}, err
}

func (s BrokerSettings) check() error {
	if s.SetAside == s.From {
		return refuse.Invalid("set_aside", "is the same as from, so what is set aside would come again")
	} else if len(*s.IDPrefix) > limit.Name+1 {
		return refuse.Invalid("id_prefix", "may be %d bytes at most", limit.Name+1)
	}
	return cmp.Or(refuse.UnlessID("from", s.From), refuse.UnlessID("set_aside", s.SetAside), refuse.UnlessID("id_prefix", *s.IDPrefix),
		publish.CheckRoute(client.Event{Topic: s.Topic, Queues: s.Queues}))
}

// brokerSource is the Receiver of every Broker.
//
// While Reknock cannot take messages it holds on to them, and hangs up only if the broker is at fault. A broker counts
// how often it has handed a message out, and after twenty times a quorum queue of RabbitMQ drops it.
type brokerSource struct {
	BrokerSettings
	broker Broker
	inbox  Inbox

	held     []Incoming
	messages []Message       // of those held, until they are accepted
	refusals []*client.Error // of those held, until they are set aside

	backlog   Backlog
	countedAt time.Time
}

func (b *brokerSource) Close() {
	if b.inbox != nil {
		b.inbox.Close()
	}
	b.inbox, b.held, b.messages = nil, nil, nil
}

func (b *brokerSource) Receive(ctx context.Context, accept Accept) (_ Backlog, err error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTime)
	defer cancel()
	if b.inbox == nil {
		if err := b.subscribe(ctx); err != nil {
			return b.backlog, err
		}
	}
	if len(b.held) == 0 {
		if err := b.fetch(ctx); err != nil {
			b.Close()
			return b.backlog, err
		}
	}
	if len(b.messages) > 0 {
		if b.refusals, err = accept(ctx, b.messages); err != nil {
			return b.backlog, err
		}
		b.messages = nil
	}
	if err := b.settle(ctx); err != nil {
		return b.backlog, err
	}
	b.count(ctx)
	return b.backlog, nil
}

func (b *brokerSource) subscribe(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, callTime)
	defer cancel()
	inbox, err := b.broker.Subscribe(ctx, b.Subscription)
	if err == nil {
		b.inbox = inbox
	}
	return err
}

func (b *brokerSource) fetch(ctx context.Context) (err error) {
	b.held, err = b.inbox.Fetch(ctx, perFetch)
	b.refusals, b.backlog.OldestAge = nil, 0
	for _, in := range b.held {
		if b.messages = append(b.messages, b.read(in)); !in.SentAt.IsZero() {
			b.backlog.OldestAge = max(b.backlog.OldestAge, time.Since(in.SentAt).Truncate(time.Millisecond))
		}
	}
	return err
}

// settle goes ahead in a shutdown, or messages without an id would be published twice.
func (b *brokerSource) settle(ctx context.Context) error {
	if len(b.held) == 0 {
		return nil
	}
	for i, refusal := range b.refusals {
		if refusal == nil {
			continue
		}
		if err := setAside(ctx, b.inbox, b.held[i], refusal); err != nil {
			if !faultOf(err).Answered {
				b.Close()
			}
			return fmt.Errorf("a message cannot be set aside in %s: %w", b.SetAside, err)
		}
		b.refusals[i], b.countedAt = nil, time.Time{}
	}
	err := ack(ctx, b.inbox, b.held)
	if b.held = nil; err != nil {
		b.Close()
	}
	return err
}

func setAside(ctx context.Context, inbox Inbox, in Incoming, refusal *client.Error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), callTime)
	defer cancel()
	return inbox.SetAside(ctx, in, clean.Line(string(refusal.Code)+": "+refusal.Detail, limit.Excerpt))
}

func ack(ctx context.Context, inbox Inbox, all []Incoming) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), callTime)
	defer cancel()
	return inbox.Ack(ctx, all)
}

// count is a courtesy that the broker may not allow, and so never fails.
func (b *brokerSource) count(ctx context.Context) {
	if time.Since(b.countedAt) < countGap {
		return
	}
	if n, err := b.inbox.CountSetAside(ctx); err == nil {
		b.backlog.SetAside = min(n, limit.Counted)
	}
	b.countedAt = time.Now()
}

func (b *brokerSource) read(in Incoming) Message {
	e := client.Event{
		ID: client.NewID(), Topic: b.Topic, Queues: b.Queues, Payload: payloadOf(in.Body),
		Entity: asID("", in.header(b.EntityHeader)), OrderKey: asID("", cmp.Or(in.header(b.OrderKeyHeader), in.OrderKey)),
	}
	id := cmp.Or(in.header(b.IDHeader), in.ID)
	if id != "" {
		e.ID = asID(*b.IDPrefix, id)
	}
	e.Traceparent, e.Tracestate = delivery.NewTrace(in.header("traceparent"), in.header("tracestate")).Parts()
	return Message{Ref: "event " + e.ID, Event: e, Refusal: in.unfit(), FixedRoute: true}
}

func (in Incoming) unfit() error {
	if in.Unfit != "" {
		return refuse.With(client.CodeInvalid, "%s", in.Unfit)
	}
	return nil
}

// header ignores case, unless the name is there as it is given.
func (in Incoming) header(name string) string {
	value, exact := in.Headers[name]
	if name == "" {
		return ""
	}
	for other := range in.Headers {
		if !exact && strings.EqualFold(other, name) {
			value = max(value, in.Headers[other])
		}
	}
	return value
}

// asID stands in a digest for a name that is too long or is not text.
func asID(prefix, name string) string {
	if refuse.UnlessID("", prefix+name) != nil {
		return prefix + "sha256-" + delivery.EventDigest(name)
	}
	return prefix + name
}
