package rabbitmq

import (
	"context"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/edge/connector"
)

// straightCopy is for the default exchange, which has a routing key of its own. So the first one goes along as a header.
func straightCopy(m connector.Incoming) amqp.Publishing {
	d := m.Handle.(*amqp.Delivery)
	p := copyOf(d)
	for name, value := range wayIn(d) {
		if _, has := p.Headers[name]; !has {
			p.Headers[name] = value
		}
	}
	return p
}

// CanSend implements connector.Requeuer. RabbitMQ checks the right to publish, and heeds an alarm, before it finds that there is no such queue.
func (c *conn) CanSend(ctx context.Context) error {
	err := c.publish(ctx, publishing{key: "reknock.probe." + client.NewID()})
	if connector.ClassOf(err) == connector.ClassUnroutable {
		return nil
	}
	return err
}

// Requeue implements connector.Requeuer.
func (c *conn) Requeue(ctx context.Context, queue string, m connector.Incoming) error {
	return c.publish(ctx, publishing{key: queue, Publishing: straightCopy(m)})
}

// SetAside implements connector.BrokerConn.
func (c *conn) SetAside(ctx context.Context, queue string, m connector.Incoming, why string) error {
	defer c.driver.missing.Delete(queue)
	p := publishing{key: queue, Publishing: straightCopy(m)}
	p.Headers[connector.ErrorHeader], p.Expiration = why, ""
	if !c.fits(p.Publishing) { // what was added must not keep it from going
		p.Headers = copyOf(m.Handle.(*amqp.Delivery)).Headers
	}
	err := c.publish(ctx, p)
	if connector.ClassOf(err) != connector.ClassUnroutable {
		return err
	}
	const durable = true
	if _, err := c.declare(func(ch *amqp.Channel) (amqp.Queue, error) {
		return ch.QueueDeclare(queue, durable, false, false, false, nil)
	}); err != nil {
		return err
	}
	return c.publish(ctx, p)
}
