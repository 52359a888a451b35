package connector

import (
	"cmp"
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/publish"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/rules/fair"
)

const (
	// fetchTime is for a broker that has gone silent. It is well over the longest poll of any.
	fetchTime = 40 * time.Second
	surveyGap = 5 * time.Second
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
	TenantHeader   string   `json:"tenant_header,omitzero" doc:"A header with the event's tenant."`
	PriorityHeader string   `json:"priority_header,omitzero" doc:"A header with the event's priority, from 1 to 5. Any other value counts as 3."`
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
	return Source{Name: name, Kind: l.Kind, SetAsideIn: s.SetAside, Secrets: l.Secrets(), Receiver: &brokerSource{BrokerSettings: s, link: l, broker: broker}}, err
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
type brokerSource struct {
	BrokerSettings
	link   *link
	broker Broker
	sink   Sink
	holder *holder // or nil

	backlog    Backlog
	surveyedAt time.Time
}

func (b *brokerSource) Close() {
	if b.holder != nil {
		b.holder.close()
		b.holder = nil
	}
}

func (b *brokerSource) Receive(ctx context.Context, sink Sink) (err error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTime)
	defer cancel()
	if b.holder == nil {
		b.sink = sink
		if b.holder, err = (&holder{Subscription: b.Subscription, keeper: b, stalls: sink, link: b.link}).open(ctx, b.broker.Subscribe); err != nil {
			return err
		}
	}
	err = b.round(ctx)
	if b.holder.spent() {
		b.Close()
	}
	return err
}

func (b *brokerSource) round(ctx context.Context) error {
	if len(b.holder.held) == 0 {
		if _, err := b.holder.fetch(ctx, perFetch); err != nil {
			b.survey(ctx, true)
			return err
		}
		b.noteHeld()
	}
	b.survey(ctx, false)
	err := b.holder.settle(ctx)
	if err == nil {
		b.backlog.Oldest = time.Time{} // shown after the next fetch, so that the age of a backlog does not flicker
	}
	return err
}

func (b *brokerSource) noteHeld() {
	if len(b.holder.held) == 0 {
		b.backlog.Oldest = time.Time{}
	}
	for _, t := range b.holder.held {
		b.noteWaiting(t.SentAt)
		b.noteWaiting(t.at)
	}
}

// noteWaiting passes over a time that is missing, and one that a publisher has made up, such as that of a Redis id 1-1.
func (b *brokerSource) noteWaiting(since time.Time) {
	if since.UTC().Year() >= 2000 && (b.backlog.Oldest.IsZero() || since.Before(b.backlog.Oldest)) {
		b.backlog.Oldest = since
	}
}

// survey shows the backlog. What it asks the broker is a courtesy that may not be allowed, and so it never fails.
func (b *brokerSource) survey(ctx context.Context, stopped bool) {
	if time.Since(b.surveyedAt) >= surveyGap && ctx.Err() == nil {
		ctx, cancel := context.WithTimeout(ctx, callTime)
		defer cancel()
		if n, err := b.holder.inbox.CountSetAside(ctx); err == nil {
			b.backlog.SetAside = min(n, limit.Counted)
		}
		if stopped {
			b.askOldest(ctx)
		}
		b.surveyedAt = time.Now()
	}
	b.sink.Show(b.backlog)
}

func (b *brokerSource) askOldest(ctx context.Context) {
	switch oldest, err := b.holder.inbox.Oldest(ctx); {
	case err != nil:
	case oldest.IsZero():
		b.backlog.Oldest = oldest
	default:
		b.noteWaiting(oldest)
		b.noteWaiting(time.Now())
	}
}

func (b *brokerSource) ready(ctx context.Context) error {
	return b.sink.Ready(ctx, client.Event{Topic: b.Topic, Queues: b.Queues})
}

func (b *brokerSource) keep(ctx context.Context, all []*taken, overfill bool) error {
	messages := make([]Message, len(all))
	for i, t := range all {
		messages[i] = b.read(t)
		messages[i].Overfill = overfill
	}
	refusals, err := b.sink.Accept(ctx, messages)
	for i, refusal := range refusals {
		all[i].decide(refusal)
		if refusal != nil {
			b.surveyedAt = time.Time{}
		}
	}
	return err
}

func (b *brokerSource) read(t *taken) Message {
	e := client.Event{
		ID: t.freshID, Topic: b.Topic, Queues: b.Queues, Payload: PayloadOf(t.Body), Headers: t.eventHeaders(),
		Entity: AsID("", t.header(b.EntityHeader)), OrderKey: AsID("", cmp.Or(t.header(b.OrderKeyHeader), t.OrderKey)),
		Tenant: AsID("", t.header(b.TenantHeader)),
	}
	if priority, _ := strconv.Atoi(strings.TrimSpace(t.header(b.PriorityHeader))); priority >= fair.First && priority <= fair.Last {
		e.Priority = priority
	}
	if id := cmp.Or(t.header(b.IDHeader), t.ID); id != "" {
		e.ID = AsID(*b.IDPrefix, id)
	}
	e.Traceparent, e.Tracestate = delivery.NewTrace(t.header("traceparent"), t.header("tracestate")).Parts()
	attributes, err := KeepAttributes(b.link.Kind, t.Attributes)
	return Message{Ref: "event " + e.ID, Relayed: publish.Relayed{Event: e, Attributes: attributes}, Refusal: cmp.Or(t.unfit(), err), FixedRoute: true}
}
