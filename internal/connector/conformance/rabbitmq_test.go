package conformance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"strings"
	"sync"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/sandbox"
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

func aPropertyOfAnyTypeComesBack(t *testing.T, r *rabbit) {
	place, dlq := r.createWithDLQ(t)
	bystander, at := r.create(t), time.Unix(1_700_000_000, 0)
	sent := amqp.Publishing{
		ContentType: "application/x-protobuf", ContentEncoding: "gzip", Priority: 3, CorrelationId: "\xff\x00", ReplyTo: "answers", MessageId: "m",
		Timestamp: at, Type: "order", UserId: "reknock", AppId: "shop", Body: []byte("\x1f\x8b\x00"),
		Headers: amqp.Table{
			"yes": true, "no": false, "void": nil, "i8": int8(-8), "u8": uint8(8), "i16": int16(-16), "i32": int32(-32), "i64": int64(math.MinInt64),
			"f32": float32(0.1), "f64": -0.1, "decimal": amqp.Decimal{Scale: 2, Value: 1999}, "time": at, "text": "\xffé", "bytes": []byte{0, 255},
			"nested": amqp.Table{"list": []any{int32(1), "two", amqp.Table{}}}, "CC": []any{bystander},
		},
	}
	r.publish(t, place, sent)
	r.reject(t, place, 1)
	n := start(t, r, config(t, r, pushing(r, place, "")))
	n.Equal(n.adopt(dlq, 9), client.Adopted{New: 1})
	n.Equal(n.dead()[0].Entity, "m")
	id := n.dead()[0].ID
	n.Act("replay", id).OK()
	n.await(id, client.StateDelivered)

	got := r.get(t, place)[0]
	delete(sent.Headers, "CC")
	maps.DeleteFunc(got.Headers, func(name string, _ any) bool { return strings.HasPrefix(name, "reknock-") || name == "idempotency-key" })
	n.Equal(amqp.Publishing{
		Headers: got.Headers, ContentType: got.ContentType, ContentEncoding: got.ContentEncoding, Priority: got.Priority, CorrelationId: got.CorrelationId,
		ReplyTo: got.ReplyTo, MessageId: got.MessageId, Timestamp: got.Timestamp, Type: got.Type, UserId: got.UserId, AppId: got.AppId, Body: got.Body,
	}, sent)
	n.Equal(len(r.get(t, bystander)), 1)
}

func aSharedDLQGoesBackToEachQueue(t *testing.T, r *rabbit) {
	place, dlq := r.createWithDLQ(t)
	other := r.declare(t, deadTo(dlq))
	for _, queue := range []string{place, other} {
		r.put(t, queue, message{id: "one id", body: "1"})
		r.reject(t, queue, 1)
	}
	r.put(t, dlq, message{body: "parked by hand"}, message{body: "parked by hand"}, message{headers: map[string]string{"huge": noise(70_000)}})
	n := start(t, r, config(t, r, pushing(r, place, "")))
	adopted := n.adopt(dlq, 9)
	n.Equal([]any{adopted.New, adopted.SetAside, len(r.get(t, adopted.SetAsideIn))}, []any{4, 1, 1})

	n.Equal(n.Redrive("out", `"limit":9,"class":"rejected:`+other+`"`).Selected, 1)
	n.Equal(n.arrived(other, 1)[0].id, "one id")
	n.Equal(n.Redrive("out", `"limit":9`).Selected, 3)
	n.Equal(len(n.arrived(place, 3)), 3)
}

func aFullQueueIsNoSuccess(t *testing.T, r *rabbit) {
	place := r.declare(t, amqp.Table{"x-max-length": int32(1), "x-overflow": "reject-publish"})
	r.put(t, place, message{})
	n := start(t, r, config(t, r, pushing(r, place, "")))
	id := n.send("1")
	n.Equal(n.firstFailure(id).Class, "nacked")
	r.get(t, place)
	n.await(id, client.StateDelivered)
}

// aRedriveKeepsItsRoutingKeyAndReachesOneQueue has a dead-letter exchange that routes by that key.
func aRedriveKeepsItsRoutingKeyAndReachesOneQueue(t *testing.T, r *rabbit) {
	shop, dead, dlq, sibling := r.newName(), r.newName(), r.create(t), r.create(t)
	place := r.declare(t, amqp.Table{"x-dead-letter-exchange": dead})
	r.dlqs.Store(place, dlq)
	r.with(t, func(ch *amqp.Channel) error {
		return errors.Join(
			ch.ExchangeDeclare(shop, "topic", true, false, false, false, nil), ch.ExchangeDeclare(dead, "topic", true, false, false, false, nil),
			ch.QueueBind(place, "order.*", shop, false, nil), ch.QueueBind(sibling, "order.*", shop, false, nil), ch.QueueBind(dlq, "order.*", dead, false, nil))
	})
	n := start(t, r, config(t, r, "queues: [{name: out, push: {connector: {name: c, exchange: "+shop+", to: order.created}}}]"))
	n.await(n.send("1"), client.StateDelivered)
	r.reject(t, place, 1)
	n.Equal(n.adopt(dlq, 9), client.Adopted{New: 1}) // one copy of several is work of its own
	id := n.dead()[0].ID

	n.Act("replay", id).OK()
	n.await(id, client.StateDelivered)
	r.reject(t, place, 1)
	n.Equal(n.adopt(dlq, 9), client.Adopted{Again: 1})
	n.Act("replay", id).OK()
	n.await(id, client.StateDelivered)
	n.Equal([]any{r.get(t, place)[0].RoutingKey, len(r.get(t, sibling))}, []any{"order.created", 1})
}

// whatIsParkedAgainIsDeadAgain has a consumer that publishes its failures itself, and drops their headers.
func whatIsParkedAgainIsDeadAgain(t *testing.T, r *rabbit) {
	place, dlq := r.createWithDLQ(t)
	n := start(t, r, config(t, r, pushing(r, place, "")))
	r.put(t, dlq, message{id: "m", body: "1"})
	n.Equal(n.adopt(dlq, 9), client.Adopted{New: 1})
	id := n.dead()[0].ID
	n.Act("replay", id).OK()
	n.await(id, client.StateDelivered)
	r.put(t, dlq, message{id: "m", body: "1"})
	n.Equal(n.adopt(dlq, 9), client.Adopted{Again: 1})
}
