package connector

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/app/catalog"
	"github.com/reknock/reknock/internal/app/dispatch"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/rules/delivery"
)

// Connector is a Driver under its name in the config.
type Connector struct {
	Name, Kind string
	Driver
}

func (c Connector) hasDeadLetters() bool {
	_, has := c.Driver.(DeadLetterBroker)
	return has
}

// Webhooks is the targets that are called over HTTP, PagerDuty among them. They need no declaring.
type Webhooks interface {
	Sender
	catalog.Targets
	Close()
}

// Targets is all that queues can push to. It implements Sender and catalog.Targets.
type Targets struct {
	Webhooks
	links map[string]*link
}

// NewTargets connects to nothing yet.
func NewTargets(webhooks Webhooks, connectors []Connector, log *slog.Logger) *Targets {
	t := &Targets{Webhooks: webhooks, links: map[string]*link{}}
	for _, c := range connectors {
		t.links[c.Name] = newLink(c, log)
	}
	return t
}

// Run keeps the health of the connectors up to date until ctx ends.
func (t *Targets) Run(ctx context.Context) {
	var work sync.WaitGroup
	for _, l := range t.links {
		work.Go(func() { l.watch(ctx) })
	}
	work.Wait()
}

// Close hangs up on all.
func (t *Targets) Close() {
	t.Webhooks.Close()
	for _, l := range t.links {
		l.close()
	}
}

// Health returns how each connector stands, by name.
func (t *Targets) Health(who auth.Caller) (list []client.Connector) {
	for _, name := range slices.Sorted(maps.Keys(t.links)) {
		now := t.links[name].get()
		list = append(list, client.Connector{Name: name, Kind: t.links[name].Kind, State: now.state, Since: now.since, Error: who.Sees(now.problem)})
	}
	return list
}

// List is a page of Health.
func (t *Targets) List(who auth.Caller, page client.Page) (client.List[client.Connector], error) {
	return pageOf(who, t.Health(who), page, func(c client.Connector) string { return c.Name })
}

func (t *Targets) link(field, name string) (*link, error) {
	if t.links[name] == nil {
		return nil, refuse.Invalid(field, "is %.128q, and this server's config file declares no such connector", name)
	}
	return t.links[name], nil
}

// Check implements catalog.Targets.
func (t *Targets) Check(target client.Push) error {
	to := target.Connector
	if to.Name == "" && target.Webhook.URL == "" && target.PagerDuty == (client.PagerDuty{}) {
		return refuse.Invalid("push", "needs a webhook with a url, or a connector with a name, or pagerduty with a routing_key")
	} else if to.Name == "" {
		return t.Webhooks.Check(target)
	}
	l, err := t.link("push.connector.name", to.Name)
	if err != nil {
		return err
	}
	if _, isBroker := l.Driver.(Broker); !isBroker && target.Settle == client.SettleByConsumer {
		return refuse.Invalid("push.settle", "is consumer, and %s has none; leave it out", l.Kind)
	}
	return refuse.Below("push.connector", cmp.Or(refuse.UnlessID("to", to.To), refuse.UnlessID("exchange", to.Exchange), l.Check(to)))
}

// Send implements Sender.
func (t *Targets) Send(ctx context.Context, push dispatch.Push) Result {
	to := push.Target.Connector
	if to.Name == "" {
		return t.Webhooks.Send(ctx, push)
	}
	l, err := t.link("its connector", to.Name)
	if err != nil { // the queue is from another node, or from an earlier config
		return Result{Failure: &delivery.Failure{Kind: delivery.Unavailable, Class: "no_connector", Error: refuse.As(err).Detail}}
	}
	failure := l.send(ctx, push)
	return Result{Failure: failure, Handed: failure == nil && push.Target.Settle == client.SettleByConsumer}
}

// UnlessPlain refuses a destination that is not just the name of a queue, a stream or a topic.
func UnlessPlain(to client.Destination, noun string) error {
	if to.Exchange != "" {
		return refuse.Invalid("exchange", "is for RabbitMQ only; leave it out")
	} else if to.To == "" {
		return refuse.Invalid("to", "is required: name the %s", noun)
	}
	return nil
}

// UnlessQueue refuses the options of a subscription that only a log has.
func UnlessQueue(s Subscription) error {
	if s.Group != "" || !s.Since.IsZero() {
		return refuse.Invalid("group", "and since are for Redis and Kafka only; leave them out")
	}
	return UnlessWholeBody(s)
}

// UnlessWholeBody refuses a body_field, for a broker whose messages have a body.
func UnlessWholeBody(s Subscription) error {
	if s.BodyField != "" {
		return refuse.Invalid("body_field", "is for Redis only; leave it out")
	}
	return nil
}
