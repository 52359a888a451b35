package rabbitmq

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/connector"
)

const (
	// prefetch has the next batch on its way while one is being committed.
	prefetch = 200
	pollTime = time.Second
)

type inbox struct {
	*conn
	connector.Subscription
	ch         *amqp.Channel
	deliveries <-chan amqp.Delivery // nil for a dead-letter queue

	ackedUpTo    uint64
	noneSetAside bool
}

func (d *driver) Subscribe(ctx context.Context, s connector.Subscription) (connector.Inbox, error) {
	return d.open(ctx, s, func(in *inbox) (err error) {
		in.deliveries, err = in.consume("", prefetch)
		return err
	})
}

func (d *driver) OpenDLQ(ctx context.Context, s connector.Subscription) (connector.Inbox, error) {
	return d.open(ctx, s, func(*inbox) error { return nil })
}

func (d *driver) open(ctx context.Context, s connector.Subscription, begin func(*inbox) error) (connector.Inbox, error) {
	c, err := d.dial(ctx)
	if err != nil {
		return nil, err
	}
	defer c.bound(ctx)()
	in := &inbox{conn: c, Subscription: s}
	if in.ch, err = c.Channel(); err == nil {
		err = begin(in)
	}
	if err != nil {
		c.Close()
		return nil, judge(err)
	}
	return in, nil
}

func (in *inbox) Fetch(ctx context.Context, most int) ([]connector.Incoming, error) {
	if in.deliveries == nil {
		return in.fetchDead(ctx, most)
	}
	return gather(ctx, in.deliveries, most, time.Millisecond)
}

// gather waits pollTime for the first message, and patience for each further one.
func gather(ctx context.Context, deliveries <-chan amqp.Delivery, most int, patience time.Duration) (fetched []connector.Incoming, _ error) {
	for wait := pollTime; len(fetched) < most; wait = patience {
		select {
		case d, open := <-deliveries:
			if !open {
				return nil, errors.New("the subscription has ended: the connection was lost, or the queue deleted")
			}
			fetched = append(fetched, incoming(&d))
		case <-time.After(wait):
			return fetched, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return fetched, nil
}

// fetchDead subscribes for just as many as are wanted, since to hand one back counts against its delivery limit.
// basic.get would be simpler, but a quorum queue's channel holds back all acks of those beyond 32, and forgets them as it closes.
func (in *inbox) fetchDead(ctx context.Context, most int) ([]connector.Incoming, error) {
	defer in.bound(ctx)()
	q, err := in.ch.QueueDeclarePassive(in.From, false, false, false, false, nil)
	if most = min(most, q.Messages); most == 0 {
		return nil, judge(err)
	}
	name := client.NewID()
	deliveries, err := in.consume(name, most)
	if err != nil {
		return nil, judge(err)
	}
	fetched, err := gather(ctx, deliveries, most, pollTime)
	if err = cmp.Or(err, in.ch.Cancel(name, false)); err != nil {
		return nil, judge(err)
	}
	for late := range deliveries {
		fetched = append(fetched, incoming(&late))
	}
	for i := range fetched {
		if fetched[i].Death, err = deathOf(fetched[i].Handle.(*amqp.Delivery)); err != nil {
			fetched[i].Unfit = "its headers cannot be stored: " + err.Error()
		}
	}
	return fetched, nil
}

func (in *inbox) consume(name string, unacked int) (<-chan amqp.Delivery, error) {
	if err := in.ch.Qos(unacked, 0, false); err != nil {
		return nil, err
	}
	return in.ch.Consume(in.From, name, false, false, false, false, nil)
}

func incoming(d *amqp.Delivery) connector.Incoming {
	m := connector.Incoming{ID: d.MessageId, Body: d.Body, SentAt: d.Timestamp, Headers: map[string]string{}, Handle: d}
	for name, value := range d.Headers {
		switch value := value.(type) {
		case []byte:
			m.Headers[name] = string(value)
		case string, int8, uint8, int16, uint16, int32, uint32, int64:
			m.Headers[name] = fmt.Sprint(value)
		case float64: // how a client in JavaScript may send a whole number
			m.Headers[name] = strconv.FormatFloat(value, 'f', -1, 64)
		}
	}
	return m
}

// Ack sends one ack for all, unless an earlier message has been left.
func (in *inbox) Ack(ctx context.Context, all []connector.Incoming) (err error) {
	defer in.bound(ctx)()
	tag := func(m connector.Incoming) uint64 { return m.Handle.(*amqp.Delivery).DeliveryTag }
	before := in.ackedUpTo
	for ; len(all) > 0 && tag(all[0]) == in.ackedUpTo+1; all = all[1:] {
		in.ackedUpTo++
	}
	if in.ackedUpTo > before {
		err = in.ch.Ack(in.ackedUpTo, true)
	}
	for i := 0; i < len(all) && err == nil; i++ {
		err = in.ch.Ack(tag(all[i]), false)
	}
	return judge(err)
}

func (in *inbox) SetAside(ctx context.Context, m connector.Incoming, why string) error {
	defer in.bound(ctx)()
	in.noneSetAside = false
	p := copyOf(m.Handle.(*amqp.Delivery))
	p.Headers[connector.ErrorHeader], p.Expiration = why, ""
	err := in.publish(ctx, "", in.Subscription.SetAside, p)
	if connector.ClassOf(err) != connector.ClassUnroutable {
		return err
	}
	const durable = true
	if _, err := in.declare(func(ch *amqp.Channel) (amqp.Queue, error) {
		return ch.QueueDeclare(in.Subscription.SetAside, durable, false, false, false, nil)
	}); err != nil {
		return err
	}
	return in.publish(ctx, "", in.Subscription.SetAside, p)
}

func (in *inbox) CountSetAside(ctx context.Context) (int, error) {
	defer in.bound(ctx)()
	// To ask after a queue that is not there is an error in RabbitMQ's log.
	if in.noneSetAside {
		return 0, nil
	}
	q, err := in.declare(func(ch *amqp.Channel) (amqp.Queue, error) {
		return ch.QueueDeclarePassive(in.Subscription.SetAside, false, false, false, false, nil)
	})
	if in.noneSetAside = connector.ClassOf(err) == connector.ClassUnroutable; in.noneSetAside {
		return 0, nil
	}
	return q.Messages, err
}

// Close ends the channel first. Acks that are followed at once by the end of the connection may not be acted on.
func (in *inbox) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	defer in.bound(ctx)()
	in.ch.Close()
	in.conn.Close()
}
