package rabbitmq

import (
	"context"
	"errors"
	"fmt"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/edge/connector"
)

const (
	// prefetch has the next batch on its way while one is being committed.
	prefetch = 200
	pollTime = time.Second
	// streamProbe is an argument of a consumer that only a stream refuses. At 0, its default, it changes nothing.
	streamProbe = "x-priority"
)

// inbox never publishes, so RabbitMQ goes on reading its acks during an alarm.
type inbox struct {
	*conn
	connector.Subscription
	dlq        bool
	ch         *amqp.Channel
	consumer   string
	deliveries <-chan amqp.Delivery // while it is taking
	ackedUpTo  uint64
}

func (d *driver) Subscribe(ctx context.Context, s connector.Subscription) (connector.Inbox, error) {
	return d.open(ctx, s, false)
}

func (d *driver) OpenDLQ(ctx context.Context, s connector.Subscription) (connector.Inbox, error) {
	return d.open(ctx, s, true)
}

func (d *driver) open(ctx context.Context, s connector.Subscription, dlq bool) (connector.Inbox, error) {
	c, err := d.dial(ctx)
	if err != nil {
		return nil, err
	}
	defer c.bound()()
	d.missing.Delete(s.SetAside)
	in := &inbox{conn: c, Subscription: s, dlq: dlq}
	if in.ch, err = c.Channel(); err != nil {
		c.Close()
		return nil, judge(err)
	}
	return in, nil
}

func (in *inbox) Fetch(ctx context.Context, most int) ([]connector.Incoming, error) {
	if in.dlq {
		return in.fetchDead(ctx, most)
	}
	if in.deliveries == nil {
		if err := in.consume(prefetch); err != nil {
			return nil, err
		}
	}
	return in.gather(ctx, most, time.Millisecond)
}

// gather waits pollTime for the first message, and patience for each further one.
func (in *inbox) gather(ctx context.Context, most int, patience time.Duration) (fetched []connector.Incoming, _ error) {
	for wait := pollTime; len(fetched) < most; wait = patience {
		select {
		case d, open := <-in.deliveries:
			if !open {
				return nil, errors.New("the subscription has ended: the connection was lost, or the queue deleted")
			}
			fetched = append(fetched, in.read(&d))
		case <-time.After(wait):
			return fetched, nil
		case <-ctx.Done():
			return fetched, nil
		}
	}
	return fetched, nil
}

func (in *inbox) read(d *amqp.Delivery) connector.Incoming {
	if in.dlq {
		return deadLetter(d)
	}
	return incoming(d, nil)
}

// fetchDead returns nothing only if the queue is empty. A busy broker may take longer than pollTime to hand a message out.
func (in *inbox) fetchDead(ctx context.Context, most int) ([]connector.Incoming, error) {
	for {
		waiting, err := in.count(in.From)
		if waiting == 0 {
			return nil, err
		}
		if ctx.Err() != nil {
			return nil, fmt.Errorf("%s has %d messages, but %w", in.From, waiting, connector.ErrWithheld)
		}
		if fetched, err := in.take(ctx, min(most, waiting)); len(fetched) > 0 || err != nil {
			return fetched, err
		}
	}
}

// take subscribes for just as many as are wanted, since to hand one back counts against its delivery limit.
// basic.get would be simpler, but a quorum queue's channel holds back all acks of those beyond 32, and forgets them as it closes.
func (in *inbox) take(ctx context.Context, most int) ([]connector.Incoming, error) {
	if err := in.consume(most); err != nil {
		return nil, err
	}
	fetched, err := in.gather(ctx, most, pollTime)
	if err != nil {
		return nil, err
	}
	late, err := in.Pause(ctx)
	return append(fetched, late...), err
}

func (in *inbox) consume(unacked int) (err error) {
	defer in.bound()()
	if err := in.ch.Qos(unacked, 0, false); err != nil {
		return judge(err)
	}
	in.consumer = client.NewID()
	in.deliveries, err = in.ch.Consume(in.From, in.consumer, false, false, false, false, amqp.Table{streamProbe: int32(0)})
	return judge(err)
}

// Pause implements connector.LimitedInbox.
func (in *inbox) Pause(context.Context) (late []connector.Incoming, _ error) {
	if in.deliveries == nil {
		return nil, nil
	}
	defer in.bound()()
	if err := in.ch.Cancel(in.consumer, false); err != nil {
		return nil, judge(err)
	}
	for d := range in.deliveries {
		late = append(late, in.read(&d))
	}
	in.deliveries = nil
	return late, nil
}

// Extend has nothing to do. A message stays with its channel, until RabbitMQ closes that at its consumer timeout.
func (*inbox) Extend(context.Context, []connector.Incoming) {}

func (in *inbox) Broken() bool { return in.ch.IsClosed() }

// Ack sends one ack for all, unless an earlier message has been left.
func (in *inbox) Ack(_ context.Context, all []connector.Incoming) (err error) {
	defer in.bound()()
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

func (in *inbox) count(queue string) (int, error) {
	defer in.bound()()
	q, err := in.declare(func(ch *amqp.Channel) (amqp.Queue, error) {
		return ch.QueueDeclarePassive(queue, false, false, false, false, nil)
	})
	return q.Messages, err
}

func (in *inbox) Oldest(context.Context) (time.Time, error) {
	return connector.NowIfAny(in.count(in.From))
}

func (in *inbox) CountSetAside(context.Context) (int, error) {
	if _, known := in.driver.missing.LoadOrStore(in.Subscription.SetAside, true); known {
		return 0, nil
	}
	n, err := in.count(in.Subscription.SetAside)
	if connector.ClassOf(err) == connector.ClassUnroutable {
		return 0, nil
	}
	in.driver.missing.Delete(in.Subscription.SetAside)
	return n, err
}

// Close ends the channel first. Acks that are followed at once by the end of the connection may not be acted on.
func (in *inbox) Close() {
	defer time.AfterFunc(time.Second, func() { in.socket.Close() }).Stop()
	in.ch.Close()
	in.conn.Close()
}
