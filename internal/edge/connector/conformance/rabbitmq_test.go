package conformance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/reknock/reknock/internal/testkit/sandbox"
)

type rabbit struct {
	*host
	command []string
	conn    *amqp.Connection
	dlqs    sync.Map // by queue
}

func startRabbitMQ(t *testing.T) rig {
	program := sandbox.RabbitMQ.OrSkip(t)
	r := &rabbit{host: newHost(t)}
	var err error
	r.command, err = r.RabbitMQ(program, fmt.Sprintf("listeners.tcp = none\nlisteners.ssl.default = %s\nssl_options.certfile = %s\nssl_options.keyfile = %s\n"+
		"ssl_options.verify = verify_none\ndefault_user = reknock\ndefault_pass = %s\nmax_message_size = %d",
		r.address(), r.file("cert.pem"), r.file("key.pem"), password, tooLarge))
	check(t, err)
	r.start(t)
	return r
}

func (r *rabbit) start(t *testing.T) {
	r.run(t, func(context.Context) (err error) {
		r.conn, err = amqp.DialConfig("amqps://"+r.address(), amqp.Config{
			TLSClientConfig: r.tls(t), SASL: []amqp.Authentication{&amqp.PlainAuth{Username: "reknock", Password: password}},
		})
		return err
	}, r.command...)
}

func (*rabbit) traits() traits {
	return traits{kind: "rabbitmq", wrongLogin: "auth", small: true, publishedID: true, class: "rejected"}
}

func (r *rabbit) connector(password, trust string) string {
	return fmt.Sprintf("{url: 'amqps://%s', username: reknock, password: %q, tls: %s}", r.address(), password, trust)
}

func (r *rabbit) with(t *testing.T, use func(*amqp.Channel) error) {
	t.Helper()
	ch, err := r.conn.Channel()
	check(t, err)
	defer ch.Close()
	check(t, use(ch))
}

func (r *rabbit) declare(t *testing.T, arguments amqp.Table) (name string) {
	name = r.newName()
	r.dlqs.Store(name, arguments["x-dead-letter-routing-key"])
	r.with(t, func(ch *amqp.Channel) error {
		_, err := ch.QueueDeclare(name, true, false, false, false, arguments)
		return err
	})
	return name
}

func (r *rabbit) create(t *testing.T) string {
	return r.declare(t, amqp.Table{"x-queue-type": "quorum"})
}

func (r *rabbit) createStrict(t *testing.T) string {
	return r.declare(t, amqp.Table{"x-queue-type": "quorum", "x-delivery-limit": int32(0)})
}

func (r *rabbit) remake(t *testing.T, place string) {
	r.with(t, func(ch *amqp.Channel) error {
		_, deleteErr := ch.QueueDelete(place, false, false, false)
		_, err := ch.QueueDeclare(place, true, false, false, false, nil)
		return cmp.Or(deleteErr, err)
	})
}

func (r *rabbit) control(t *testing.T, args ...string) {
	command := append(sandbox.RabbitMQControl(r.command), args...)
	check(t, r.Run(command[0], command[1:]...))
}

// refuseAll raises a memory alarm.
func (r *rabbit) refuseAll(t *testing.T) func() {
	r.control(t, "set_vm_memory_high_watermark", "0")
	return func() { r.control(t, "set_vm_memory_high_watermark", "0.6") }
}

func deadTo(queue string) amqp.Table {
	return amqp.Table{"x-dead-letter-exchange": "", "x-dead-letter-routing-key": queue}
}

func (r *rabbit) createWithDLQ(t *testing.T) (place, dlq string) {
	dlq = r.create(t)
	return r.declare(t, deadTo(dlq)), dlq
}

func (r *rabbit) publish(t *testing.T, place string, all ...amqp.Publishing) {
	r.with(t, func(ch *amqp.Channel) error {
		check(t, ch.Confirm(false))
		for _, p := range all {
			p.DeliveryMode = amqp.Persistent
			confirm, err := ch.PublishWithDeferredConfirm("", place, false, false, p)
			if check(t, err); !confirm.Wait() {
				t.Fatal("RabbitMQ has refused a message")
			}
		}
		return nil
	})
}

func (r *rabbit) put(t *testing.T, place string, messages ...message) {
	var all []amqp.Publishing
	for _, m := range messages {
		p := amqp.Publishing{MessageId: m.id, Body: []byte(m.body), Headers: amqp.Table{}}
		for name, value := range m.headers {
			p.Headers[name] = value
		}
		all = append(all, p)
	}
	r.publish(t, place, all...)
}

func (r *rabbit) get(t *testing.T, place string) (all []amqp.Delivery) {
	r.with(t, func(ch *amqp.Channel) error {
		for {
			d, found, err := ch.Get(place, true)
			if !found {
				return err
			}
			all = append(all, d)
		}
	})
	return all
}

func (r *rabbit) take(t *testing.T, place string) (all []message) {
	for _, d := range r.get(t, place) {
		m := message{id: d.MessageId, body: string(d.Body), headers: map[string]string{}}
		for name, value := range d.Headers {
			if text, isText := value.(string); isText {
				m.headers[name] = text
			}
		}
		if all = append(all, m); d.DeliveryMode != amqp.Persistent {
			t.Error("a message is not persistent")
		}
	}
	return all
}

func (r *rabbit) reject(t *testing.T, place string, n int) {
	dlq, _ := r.dlqs.Load(place)
	r.with(t, func(ch *amqp.Channel) error {
		size := func() int {
			q, err := ch.QueueDeclarePassive(dlq.(string), false, false, false, false, nil)
			check(t, err)
			return q.Messages
		}
		want := size() + n
		for range n {
			d, _, err := ch.Get(place, false)
			check(t, cmp.Or(err, d.Reject(false)))
		}
		return r.Await("the dead-lettering", func(context.Context) error {
			return map[bool]error{true: errors.New("not all have arrived")}[size() < want]
		})
	})
}
