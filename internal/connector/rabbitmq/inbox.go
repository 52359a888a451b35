package rabbitmq

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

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

	noneSetAside bool
}

func (d *driver) Subscribe(ctx context.Context, s connector.Subscription) (connector.Inbox, error) {
	return d.open(ctx, s, func(in *inbox) (err error) {
		if err = in.ch.Qos(prefetch, 0, false); err == nil {
			in.deliveries, err = in.ch.Consume(s.From, "", false, false, false, false, nil)
		}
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

func (in *inbox) Fetch(ctx context.Context, most int) (fetched []connector.Incoming, _ error) {
	if in.deliveries == nil {
		return in.get(ctx, most)
	}
	for wait := pollTime; len(fetched) < most; wait = time.Millisecond {
		select {
		case d, open := <-in.deliveries:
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

// get asks for each message. A subscription would be sent more than is wanted, and never hear that the queue is empty.
func (in *inbox) get(ctx context.Context, most int) (fetched []connector.Incoming, _ error) {
	defer in.bound(ctx)()
	for began := time.Now(); len(fetched) < most && time.Since(began) < pollTime; {
		d, found, err := in.ch.Get(in.From, false)
		if !found || err != nil {
			return fetched, judge(err)
		}
		m := incoming(&d)
		if m.Death, err = deathOf(&d); err != nil {
			m.Unfit = "its headers cannot be stored: " + err.Error()
		}
		fetched = append(fetched, m)
	}
	return fetched, nil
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

func (in *inbox) Ack(ctx context.Context, all []connector.Incoming) error {
	defer in.bound(ctx)()
	for _, m := range all {
		if err := m.Handle.(*amqp.Delivery).Ack(false); err != nil {
			return judge(err)
		}
	}
	return nil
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

// declare takes a channel of its own, which a refusal closes.
func (in *inbox) declare(call func(*amqp.Channel) (amqp.Queue, error)) (amqp.Queue, error) {
	ch, err := in.Channel()
	if err != nil {
		return amqp.Queue{}, judge(err)
	}
	defer ch.Close()
	q, err := call(ch)
	return q, judge(err)
}

// Close ends the channel first. Acks that are followed at once by the end of the connection may not be acted on.
func (in *inbox) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	defer in.bound(ctx)()
	in.ch.Close()
	in.conn.Close()
}
