package main

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/reknock/reknock/internal/testkit/sandbox"
)

const prefetch = 1000

// rabbit is a quorum queue, which flushes before it confirms.
type rabbit struct {
	publishers [4]*amqp.Channel
	consumer   *amqp.Channel
	acked      atomic.Int64
}

func (b *bench) openRabbitMQ(_ context.Context, c *cleanup) (queue, error) {
	url, err := startRabbitMQ(c)
	if err != nil {
		return nil, err
	}
	// One connection each way, so that flow control of the publishers does not hold up the acks.
	var conns [2]*amqp.Connection
	for i := range conns {
		if conns[i], err = amqp.Dial(url); err != nil {
			return nil, err
		}
		c.add(func() { _ = conns[i].Close() })
	}
	b.versions["RabbitMQ"] = fmt.Sprint(conns[0].Properties["version"])
	r := &rabbit{}
	return r, r.setUp(conns[0], conns[1])
}

func startRabbitMQ(c *cleanup) (url string, _ error) {
	program, err := sandbox.RabbitMQ.Find()
	if err != nil {
		return "", err
	}
	p, err := newProcess(c)
	if err != nil {
		return "", err
	}
	command, err := p.RabbitMQ(program, "listeners.tcp.default = "+p.address())
	if err != nil {
		return "", err
	}
	url = "amqp://" + p.address()
	return url, p.start("RabbitMQ", command, "KILL", func(context.Context) error {
		conn, err := amqp.Dial(url)
		if err != nil {
			return err
		}
		return conn.Close()
	})
}

func (r *rabbit) setUp(publishing, consuming *amqp.Connection) (err error) {
	for i := range r.publishers {
		if r.publishers[i], err = publishing.Channel(); err != nil {
			return err
		} else if err := r.publishers[i].Confirm(false); err != nil {
			return err
		}
	}
	if r.consumer, err = consuming.Channel(); err != nil {
		return err
	}
	if _, err := r.consumer.QueueDeclare(queueName, true, false, false, false, amqp.Table{"x-queue-type": "quorum"}); err != nil {
		return err
	}
	return r.consumer.Qos(prefetch, 0, false)
}

func (r *rabbit) publish(ctx context.Context, producer int, payloads [][]byte) (err error) {
	channel, confirms := r.publishers[producer%len(r.publishers)], make([]*amqp.DeferredConfirmation, len(payloads))
	for i, payload := range payloads {
		if confirms[i], err = channel.PublishWithDeferredConfirm("", queueName, false, false, amqp.Publishing{DeliveryMode: amqp.Persistent, Body: payload}); err != nil {
			return err
		}
	}
	for _, confirm := range confirms {
		if accepted, err := confirm.WaitContext(ctx); err != nil {
			return err
		} else if !accepted {
			return errors.New("a message was refused")
		}
	}
	return nil
}

func (r *rabbit) work(ctx context.Context, handle func([]byte)) error {
	messages, err := r.consumer.ConsumeWithContext(ctx, queueName, "", false, false, false, false, nil)
	if err != nil {
		return err
	}
	for message := range messages {
		handle(message.Body)
		if err := message.Ack(false); err != nil {
			return err
		}
		r.acked.Add(1)
	}
	return nil
}

// completed counts the acks that were sent, since none is answered. The broker sends more only
// as it commits them, so this is ahead by no more than the prefetch, at both ends of a window.
func (r *rabbit) completed(context.Context) (int, error) { return int(r.acked.Load()), nil }
