package rabbitmq

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/reknock/reknock/internal/edge/connector"
	"github.com/reknock/reknock/internal/rules/delivery"
)

// channel carries one message at a time. A return, or an error that closes it, can then only be about that one.
type channel struct {
	*amqp.Channel
	returned chan amqp.Return
	closed   chan *amqp.Error
}

// publishing is a message with its address.
type publishing struct {
	amqp.Publishing
	exchange, key string
	patience      func(*connector.Fault) context.Context // or nil
}

func (c *conn) Send(ctx context.Context, m connector.Outgoing) error {
	var a attributes
	if err := m.ReadAttributes(&a); err != nil {
		return err
	}
	p := publishing{a.publishing(), m.Exchange, m.To, m.Patience}
	p.Body = m.Body
	if m.Attributes == nil && m.JSON {
		p.ContentType = "application/json"
	}
	if !m.Adopted {
		p.MessageId = cmp.Or(p.MessageId, m.ID)
	}
	addHeaders(p.Headers, m)
	if a.RoutingKey != nil && *a.RoutingKey != m.To && m.Exchange == "" {
		p.key = *a.RoutingKey
		return c.publishTo(ctx, m.To, p)
	}
	return c.publish(ctx, p)
}

func addHeaders(table amqp.Table, m connector.Outgoing) {
	maps.DeleteFunc(table, func(name string, _ any) bool { return m.Reserved(name) })
	for _, h := range m.Headers {
		if sendsOn(h.Name) {
			table[h.Name] = h.Value
		}
	}
	for _, h := range m.Own {
		if _, has := table[h.Name]; !has {
			table[h.Name] = h.Value
		}
	}
}

// publishTo reaches one queue under any routing key, by way of an exchange that leads there alone. Consumers may dispatch
// on that key, and a dead-letter exchange routes by it. The message's first exchange would give other queues a second copy.
func (c *conn) publishTo(ctx context.Context, queue string, p publishing) error {
	p.exchange = "reknock.redrive." + delivery.EventDigest(queue)
	if _, made := c.ways.Load(queue); !made {
		_, err := c.declare(func(ch *amqp.Channel) (none amqp.Queue, _ error) {
			const durable, goesWithQueue = true, true
			if _, err := ch.QueueDeclarePassive(queue, false, false, false, false, nil); err != nil {
				return none, err
			} else if err := ch.ExchangeDeclare(p.exchange, amqp.ExchangeFanout, durable, goesWithQueue, false, false, nil); err != nil {
				return none, err
			}
			return none, ch.QueueBind(queue, "", p.exchange, false, nil)
		})
		if err != nil {
			return err
		}
		c.ways.Store(queue, true)
	}
	err := c.publish(ctx, p)
	if err != nil {
		c.ways.Delete(queue)
	}
	return err
}

func (c *conn) publish(ctx context.Context, p publishing) error {
	p.DeliveryMode = amqp.Persistent
	if p.UserId != "" && p.UserId != c.user { // RabbitMQ refuses another's
		p.Headers[connector.OwnPrefix+"user-id"], p.UserId = p.UserId, ""
	}
	if !c.fits(p.Publishing) {
		return connector.Refusal(delivery.Permanent, connector.ClassTooLarge, "its headers do not fit into RabbitMQ's frame_max of %d bytes", c.Config.FrameSize)
	}
	alarm := c.alarm.next()
	if alarm.Err() != nil {
		return context.Cause(alarm)
	}
	ch, err := c.channel()
	if err != nil {
		return judge(err)
	}
	limit, stop := p.limit(ctx, alarm)
	defer stop()
	const mandatory, immediate = true, false
	confirm, err := ch.PublishWithDeferredConfirmWithContext(ctx, p.exchange, p.key, mandatory, immediate, p.Publishing)
	if errors.Is(err, amqp.ErrClosed) || err != nil && ctx.Err() != nil {
		c.keep(ch)
		return judge(err)
	} else if err != nil {
		return connector.MaybeSent(judge(err))
	}
	acked, err := confirm.WaitContext(limit)
	if err != nil {
		go ch.Close()
		return connector.MaybeSent(cmp.Or(context.Cause(alarm), context.Cause(limit)))
	}
	defer c.keep(ch)
	return ch.verdict(acked)
}

// limit ends with ctx or at an alarm. A push sits the alarm out instead: RabbitMQ takes the message once that
// is over, so a retry would be a copy. The limit is made before the write, since even that may block.
func (p *publishing) limit(ctx, alarm context.Context) (_ context.Context, stop func() bool) {
	limit, end := context.WithCancelCause(context.Background())
	endWith := func(other context.Context) func() bool {
		return context.AfterFunc(other, func() { end(context.Cause(other)) })
	}
	inTime := endWith(ctx)
	return limit, context.AfterFunc(alarm, func() {
		fault, _ := errors.AsType[*connector.Fault](context.Cause(alarm))
		if p.patience != nil && inTime() {
			endWith(p.patience(fault))
		} else {
			end(fault)
		}
	})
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
