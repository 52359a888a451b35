// Package rabbitmq speaks AMQP 0-9-1 to RabbitMQ.
package rabbitmq

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/url"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/connector"
	"github.com/reknock/reknock/internal/delivery"
	"github.com/reknock/reknock/internal/limit"
	"github.com/reknock/reknock/internal/refuse"
)

type driver struct {
	connector.Endpoint
	url *url.URL
}

// New checks the settings, and does not connect yet.
func New(e connector.Endpoint) (connector.Driver, error) {
	u, err := e.Parse("amqp")
	if err != nil {
		return nil, err
	}
	if _, err := amqp.ParseURI(u.String()); err != nil {
		return nil, refuse.Invalid("url", "is wrong: %v", err)
	}
	return &driver{e, u}, e.UnlessSecure(u, "amqps")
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
	socket net.Conn
	user   string
	idle   chan *channel
	ways   sync.Map // the queues that publishAs has made an exchange for
}

func (d *driver) dial(ctx context.Context) (_ *conn, err error) {
	c := &conn{user: cmp.Or(d.Username, "guest"), idle: make(chan *channel, limit.Pushes)}
	config := amqp.Config{Properties: amqp.NewConnectionProperties()}
	config.Properties.SetClientConnectionName("reknock")
	config.SASL = []amqp.Authentication{&amqp.PlainAuth{Username: c.user, Password: cmp.Or(d.Password, "guest")}}
	if d.Username == "" && d.TLS != nil && d.TLS.Cert != "" {
		c.user, config.SASL = "", []amqp.Authentication{&amqp.ExternalAuth{}}
	}
	if config.TLSClientConfig, err = d.TLS.Config(d.url.Hostname()); err != nil {
		return nil, err
	}
	config.Dial = func(network, address string) (_ net.Conn, err error) {
		if c.socket, err = new(net.Dialer).DialContext(ctx, network, address); err != nil {
			return nil, err
		}
		deadline, _ := ctx.Deadline()
		return c.socket, c.socket.SetDeadline(deadline) // the library lifts it after the handshake
	}
	if c.Connection, err = amqp.DialConfig(d.url.String(), config); err != nil {
		if c.socket != nil {
			c.socket.Close()
		}
		return nil, judge(err)
	}
	return c, nil
}

func (c *conn) Broken() bool { return c.IsClosed() }

func (c *conn) Ping(context.Context) error {
	ch, err := c.Channel()
	if err != nil {
		return judge(err)
	}
	return judge(ch.Close())
}

func (c *conn) Close() {
	defer c.socket.Close()
	defer time.AfterFunc(time.Second, func() { c.socket.Close() }).Stop()
	c.Connection.Close()
}

// bound hangs up if ctx ends before stop is called.
func (c *conn) bound(ctx context.Context) (stop func() bool) {
	return context.AfterFunc(ctx, func() { c.socket.Close() })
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
	class := map[int]string{
		amqp.AccessRefused: connector.ClassAuth, amqp.NotAllowed: connector.ClassAuth,
		amqp.NotFound: connector.ClassUnroutable, amqp.PreconditionFailed: "refused", amqp.ResourceLocked: "refused",
	}[refusal.Code]
	if class == "" {
		return errors.New("the connection has closed: " + refusal.Reason)
	}
	return connector.Refusal(delivery.Unavailable, class, "RabbitMQ refuses: %s", refusal.Reason)
}
