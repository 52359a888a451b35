// Package rabbitmq speaks AMQP 0-9-1 to RabbitMQ.
package rabbitmq

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/edge/connector"
	"github.com/reknock/reknock/internal/rules/delivery"
)

type driver struct {
	connector.Endpoint
	url    *url.URL // without TLS, which dial sees to
	secure bool
	// missing has the set-aside queues that are known not to be there. To ask after one is an error in RabbitMQ's log.
	missing sync.Map
}

// New checks the settings, and does not connect yet.
func New(e connector.Endpoint) (connector.Driver, error) {
	u, err := e.Parse("amqp")
	if err != nil {
		return nil, err
	}
	uri, err := amqp.ParseURI(u.String())
	if err != nil {
		return nil, refuse.Invalid("url", "is wrong: %v", err)
	}
	plain := *u
	plain.Scheme, plain.Host = "amqp", net.JoinHostPort(uri.Host, strconv.Itoa(uri.Port))
	return &driver{Endpoint: e, url: &plain, secure: u.Scheme == "amqps"}, e.UnlessSecure(u, "amqps")
}

func (*driver) Check(to client.Destination) error {
	if to.To == "" && to.Exchange == "" {
		return refuse.Invalid("to", "is required: name the queue, or else an exchange")
	}
	return nil
}

func (*driver) CheckSubscription(s connector.Subscription) error { return connector.UnlessQueue(s) }

func (*driver) SetAsideName(from string) string { return from + connector.SetAsideSuffix }

func (d *driver) Dial(ctx context.Context) (connector.Conn, error) { return d.dial(ctx) }

// conn has its socket at hand, since the library takes no context, and to close that is the only way to end a call.
type conn struct {
	*amqp.Connection
	driver *driver
	socket net.Conn
	alarm  *alarm
	user   string
	idle   chan *channel
	ways   sync.Map // the queues that publishTo has made an exchange for
}

func (d *driver) dial(ctx context.Context) (_ *conn, err error) {
	c := &conn{driver: d, user: cmp.Or(d.Username, "guest"), idle: make(chan *channel, limit.Pushes)}
	config := amqp.Config{Properties: amqp.NewConnectionProperties()}
	config.Properties.SetClientConnectionName("reknock")
	config.SASL = []amqp.Authentication{&amqp.PlainAuth{Username: c.user, Password: cmp.Or(d.Password, "guest")}}
	if d.Username == "" && d.TLS != nil && d.TLS.Cert != "" {
		c.user, config.SASL = "", []amqp.Authentication{&amqp.ExternalAuth{}}
	}
	filter := &frameFilter{}
	config.Dial = func(network, address string) (_ net.Conn, err error) {
		c.socket, filter.Conn, err = d.connect(ctx, network, address)
		return filter, err
	}
	if c.Connection, err = amqp.DialConfig(d.url.String(), config); err != nil {
		if c.socket != nil {
			c.socket.Close()
		}
		return nil, judge(err)
	}
	filter.frameMax.Store(int64(c.Config.FrameSize))
	c.alarm = watchAlarm(c.Connection)
	return c, nil
}

// connect does the TLS itself, so that a frameFilter can sit between that and the library.
func (d *driver) connect(ctx context.Context, network, address string) (socket, stream net.Conn, _ error) {
	trust, err := d.TLS.Config(d.url.Hostname())
	if err != nil {
		return nil, nil, err
	}
	if socket, err = new(net.Dialer).DialContext(ctx, network, address); err != nil {
		return nil, nil, err
	}
	deadline, _ := ctx.Deadline()
	if err := socket.SetDeadline(deadline); err != nil || !d.secure { // the library lifts it after the handshake
		return socket, socket, err
	}
	secured := tls.Client(socket, trust)
	return socket, secured, secured.HandshakeContext(ctx)
}

func (c *conn) Broken() bool { return c.IsClosed() }

// Ping does not wait for a broker that has stopped reading. That one is there, and to hang up would cut off the pushes that wait for it.
func (c *conn) Ping(context.Context) error {
	alarm := c.alarm.next()
	if alarm.Err() != nil {
		return context.Cause(alarm)
	}
	answer := make(chan error, 1)
	go func() {
		_, err := c.declare(func(*amqp.Channel) (none amqp.Queue, _ error) { return none, nil })
		answer <- err
	}()
	select {
	case err := <-answer:
		return err
	case <-alarm.Done():
		return context.Cause(alarm)
	}
}

func (c *conn) Close() {
	defer c.socket.Close()
	defer time.AfterFunc(time.Second, func() { c.socket.Close() }).Stop()
	c.Connection.Close()
}

// bound hangs up unless stop is called in time. It heeds no context, or a shutdown would hand back what could yet be stored.
func (c *conn) bound() (stop func() bool) {
	const callTime = 10 * time.Second
	return time.AfterFunc(callTime, func() { c.socket.Close() }).Stop
}

// declare takes a channel of its own, which a refusal closes.
func (c *conn) declare(call func(*amqp.Channel) (amqp.Queue, error)) (amqp.Queue, error) {
	ch, err := c.Channel()
	if err != nil {
		return amqp.Queue{}, judge(err)
	}
	defer ch.Close()
	q, err := call(ch)
	return q, judge(err)
}

// judge reads the reply codes of AMQP. Those that it passes on are the connection's.
func judge(err error) error {
	refusal, _ := errors.AsType[*amqp.Error](err)
	if refusal == nil {
		return err
	}
	if refusal.Code == amqp.PreconditionFailed && strings.Contains(refusal.Reason, streamProbe) {
		return connector.Refusal(delivery.Unavailable, "refused", "it is a stream, where an ack keeps no position, so messages would be missed; bind a quorum queue to the same exchange, and receive from that")
	}
	class := map[int]string{
		amqp.AccessRefused: connector.ClassAuth, amqp.NotAllowed: connector.ClassAuth,
		amqp.NotFound: connector.ClassUnroutable, amqp.PreconditionFailed: "refused", amqp.ResourceLocked: "refused",
	}[refusal.Code]
	if class == "" {
		return errors.New("the connection has closed: " + refusal.Reason)
	}
	return connector.Refusal(delivery.Unavailable, class, "RabbitMQ refuses: %s", refusal.Reason)
}
