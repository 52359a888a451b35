package conformance

import (
	"bytes"
	"compress/gzip"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"net"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/reknock/reknock/client"
)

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
	source := r.create(t)
	r.publish(t, source, sent)
	delete(sent.Headers, "CC")
	n := start(t, r, config(t, r, pushing(r, place, "")+receiving(r, source, "queues: [out]")))
	n.Eventually("the source's", func() bool { return n.Counts("out").Delivered == 1 })
	n.Equal(n.adopt(dlq, 9), client.Adopted{New: 1})
	n.Equal(n.dead()[0].Entity, "m")
	id := n.dead()[0].ID
	n.Act("replay", id).OK()
	n.await(id, client.StateDelivered)

	both := r.get(t, place)
	for _, got := range both {
		maps.DeleteFunc(got.Headers, func(name string, _ any) bool { return strings.HasPrefix(name, "reknock-") || name == "idempotency-key" })
		n.Equal(amqp.Publishing{
			Headers: got.Headers, ContentType: got.ContentType, ContentEncoding: got.ContentEncoding, Priority: got.Priority, CorrelationId: got.CorrelationId,
			ReplyTo: got.ReplyTo, MessageId: got.MessageId, Timestamp: got.Timestamp, Type: got.Type, UserId: got.UserId, AppId: got.AppId, Body: got.Body,
		}, sent)
	}
	n.Equal([]int{len(both), len(r.get(t, bystander))}, []int{2, 2})

	shown, err := n.Client.Headers(t.Context(), id, "")
	n.Check(err)
	for name, want := range map[string]string{
		"yes": "true", "void": "", "i64": "-9223372036854775808", "f32": "0.1", "decimal": "19.99", "time": "2023-11-14T22:13:20Z",
		"bytes": `{"reknock_base64":"AP8="}`, "nested": `{"list":[1,"two",{}]}`, "amqp-reply-to": "answers", "amqp-priority": "3",
	} {
		n.Equal([]string{name, shown[name]}, []string{name, want})
	}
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

func aStreamIsRefused(t *testing.T, r *rabbit) {
	place := r.declare(t, amqp.Table{"x-queue-type": "stream"})
	n := start(t, r, config(t, r, queueIn+receiving(r, place, "topic: t")))
	n.Contains(n.awaitSource(client.SourceDown).Error, "it is a stream")
}

// asCelery writes the header big with the type L, which the library never would.
type asCelery struct{ net.Conn }

func (c asCelery) Write(p []byte) (int, error) {
	return c.Conn.Write(bytes.ReplaceAll(p, []byte("\x03bigl"), []byte("\x03bigL")))
}

func headersThatTheLibraryCannotReadStopNothing(t *testing.T, r *rabbit) {
	socket, err := tls.Dial("tcp", r.address(), r.tls(t))
	check(t, err)
	celery := &rabbit{host: r.host}
	celery.conn, err = amqp.Open(asCelery{socket}, amqp.Config{Vhost: "/", Locale: "en_US", SASL: []amqp.Authentication{&amqp.PlainAuth{Username: "reknock", Password: password}}})
	check(t, err)
	defer celery.conn.Close()

	var long []any
	for range 9000 {
		long = append(long, "needle")
	}
	for _, place := range []string{r.declare(t, nil), r.createStrict(t)} {
		celery.publish(t, place, amqp.Publishing{Body: []byte("1"), Headers: amqp.Table{"long": long}},
			amqp.Publishing{Body: []byte("2"), Headers: amqp.Table{"big": int64(1 << 40), "in": []any{amqp.Table{"big": int64(-1)}}}})
		n := start(t, r, config(t, r, queueIn+receiving(r, place, "topic: t")))
		n.Equal(n.received(1)[0].Headers, map[string]string{"big": fmt.Sprint(1 << 40), "in": `[{"big":-1}]`})
		n.Eventually("the other", func() bool { return n.source().SetAside == 1 })
		unzipped, err := gzip.NewReader(bytes.NewReader(r.get(t, n.source().SetAsideIn)[0].Headers["reknock-unreadable-headers"].([]byte)))
		check(t, err)
		table, err := io.ReadAll(unzipped)
		n.Equal([]any{bytes.Count(table, []byte("needle")), err}, []any{len(long), nil})
	}
}

func headersThatFillAFrameAreSetAside(t *testing.T, r *rabbit) {
	const frameMax = 131072
	in, out := r.create(t), r.create(t)
	r.publish(t, in, amqp.Publishing{Body: []byte("1"), Headers: amqp.Table{"full": noise(frameMax - 60)}}, amqp.Publishing{Body: []byte("2")})
	n := start(t, r, config(t, r, pushing(r, out, "")+receiving(r, in, "queues: [out]")))
	n.Equal(n.arrived(out, 1)[0].body, "2")
	n.Eventually("the other", func() bool { return n.source().SetAside == 1 })
	n.Equal(n.arrived(n.source().SetAsideIn, 1)[0].headers["full"], noise(frameMax-60))
}
