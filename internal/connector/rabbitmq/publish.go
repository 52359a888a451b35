package rabbitmq

import (
	"cmp"
	"context"
	"errors"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/reknock/reknock/internal/connector"
	"github.com/reknock/reknock/internal/delivery"
)

// channel carries one message at a time. A return, or an error that closes it, can then only be about that one.
type channel struct {
	*amqp.Channel
	returned chan amqp.Return
	closed   chan *amqp.Error
}

func (c *conn) Send(ctx context.Context, m connector.Outgoing) error {
	p := amqp.Publishing{MessageId: m.ID, Headers: amqp.Table{}}
	if m.JSON {
		p.ContentType = "application/json"
	}
	var routingKey *string
	if m.Attributes != nil {
		var err error
		if p, routingKey, err = decode(m.Attributes); err != nil {
			return connector.Refusal(delivery.Permanent, connector.ClassBadPayload, "its stored attributes cannot be read")
		}
	}
	for _, h := range m.Headers {
		if _, has := p.Headers[h.Name]; !has {
			p.Headers[h.Name] = h.Value
		}
	}
	if p.Body = m.Body; routingKey != nil && *routingKey != m.To && m.Exchange == "" {
		return c.publishAs(ctx, m.To, *routingKey, p)
	}
	return c.publish(ctx, m.Exchange, m.To, p)
}

// publishAs reaches one queue under any routing key, by way of an exchange that leads there alone. Consumers may dispatch
// on that key, and a dead-letter exchange routes by it. The message's first exchange would give other queues a second copy.
func (c *conn) publishAs(ctx context.Context, queue, routingKey string, p amqp.Publishing) error {
	exchange := "reknock.redrive." + delivery.EventDigest(queue)
	if _, made := c.ways.Load(queue); !made {
		_, err := c.declare(func(ch *amqp.Channel) (none amqp.Queue, _ error) {
			const durable, goesWithQueue = true, true
			if _, err := ch.QueueDeclarePassive(queue, false, false, false, false, nil); err != nil {
				return none, err
			} else if err := ch.ExchangeDeclare(exchange, amqp.ExchangeFanout, durable, goesWithQueue, false, false, nil); err != nil {
				return none, err
			}
			return none, ch.QueueBind(queue, "", exchange, false, nil)
		})
		if err != nil {
			return err
		}
		c.ways.Store(queue, true)
	}
	err := c.publish(ctx, exchange, routingKey, p)
	if err != nil {
		c.ways.Delete(queue)
	}
	return err
}

func (c *conn) publish(ctx context.Context, exchange, key string, p amqp.Publishing) error {
	if p.DeliveryMode = amqp.Persistent; p.UserId != "" && p.UserId != c.user { // RabbitMQ refuses another's
		p.Headers[connector.OwnPrefix+"user-id"], p.UserId = p.UserId, ""
	}
	ch, err := c.channel()
	if err != nil {
		return judge(err)
	}
	const mandatory, immediate = true, false
	confirm, err := ch.PublishWithDeferredConfirmWithContext(ctx, exchange, key, mandatory, immediate, p)
	if errors.Is(err, amqp.ErrClosed) || err != nil && ctx.Err() != nil {
		c.keep(ch)
		return judge(err)
	} else if err != nil {
		return connector.MaybeSent(judge(err))
	}
	select {
	case <-confirm.Done():
		defer c.keep(ch)
		return ch.verdict(confirm.Acked())
	case <-ctx.Done():
		go ch.Close()
		return connector.MaybeSent(ctx.Err())
	}
}

// verdict relies on the protocol's order: a return comes before the confirm of its message.
func (ch *channel) verdict(acked bool) error {
	switch {
	case acked && len(ch.returned) > 0:
		r := <-ch.returned
		return connector.Refusal(delivery.Unavailable, connector.ClassUnroutable, "no queue gets what is sent to %q on exchange %q", r.RoutingKey, r.Exchange)
	case acked:
		return nil
	case !ch.IsClosed():
		for len(ch.returned) > 0 {
			<-ch.returned
		}
		// One of several queues may have taken it, and so may a quorum queue that was changing its leader.
		return connector.MaybeSent(connector.Refusal(delivery.Unavailable, "nacked", "RabbitMQ did not take it: the queue is full, or has failed"))
	}
	cause := cmp.Or(<-ch.closed, amqp.ErrClosed)
	if cause.Code == amqp.PreconditionFailed && strings.Contains(cause.Reason, "message size") {
		return connector.Refusal(delivery.Permanent, connector.ClassTooLarge, "RabbitMQ refuses: %s", cause.Reason)
	}
	if refusal, answered := errors.AsType[*connector.Fault](judge(cause)); answered {
		return refusal
	}
	return connector.MaybeSent(judge(cause))
}

func (c *conn) channel() (*channel, error) {
	select {
	case ch := <-c.idle:
		return ch, nil
	default:
	}
	ch, err := c.Channel()
	if err != nil {
		return nil, err
	}
	return &channel{ch, ch.NotifyReturn(make(chan amqp.Return, 1)), ch.NotifyClose(make(chan *amqp.Error, 1))}, ch.Confirm(false)
}

func (c *conn) keep(ch *channel) {
	if ch.IsClosed() {
		return
	}
	select {
	case c.idle <- ch:
	default:
		go ch.Close()
	}
}
