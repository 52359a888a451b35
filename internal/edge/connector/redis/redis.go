// Package redis speaks to the streams of Redis.
package redis

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/edge/connector"
	"github.com/reknock/reknock/internal/rules/delivery"
)

// The library would write to stderr what it also returns.
func init() { logging.Disable() }

type driver struct {
	connector.Endpoint
	url *url.URL
}

// New checks the settings, and does not connect yet.
func New(e connector.Endpoint) (connector.Driver, error) {
	u, err := e.Parse("redis")
	if err != nil {
		return nil, err
	}
	if _, err := redis.ParseURL(u.String()); err != nil || u.RawQuery != "" {
		return nil, refuse.Invalid("url", "may have only the number of a database after its host")
	}
	return &driver{e, u}, e.UnlessSecure(u, "rediss")
}

func (*driver) Check(to client.Destination) error { return connector.UnlessPlain(to, "stream") }

func (*driver) CheckSubscription(s connector.Subscription) error {
	return cmp.Or(refuse.UnlessID("group", s.Group), refuse.UnlessID("body_field", s.BodyField))
}

func (*driver) SetAsideName(from string) string { return from + connector.SetAsideSuffix }

func (d *driver) Dial(ctx context.Context) (connector.Conn, error) { return d.dial(ctx) }

type conn struct {
	client *redis.Client
	// askAgain is when to find out whether a Redis that did not flush still does not, in Unix milliseconds. It is 0 while it does.
	askAgain atomic.Int64
}

func (d *driver) dial(ctx context.Context) (*conn, error) {
	o, err := redis.ParseURL(d.url.String())
	if err == nil && o.TLSConfig != nil {
		o.TLSConfig, err = d.TLS.Config(d.url.Hostname())
	}
	if err != nil {
		return nil, err
	}
	const none = -1
	o.Username, o.Password, o.Protocol, o.DisableIdentity = d.Username, d.Password, 2, true
	o.MaxRetries, o.DialerRetries, o.PoolSize = none, 1, limit.AllPushes
	o.ReadTimeout, o.WriteTimeout, o.ContextTimeoutEnabled = none, none, true
	c := &conn{client: redis.NewClient(o)}
	if err := c.Ping(ctx); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (*conn) Broken() bool { return false }

func (c *conn) Close() { c.client.Close() }

func (c *conn) Ping(ctx context.Context) error { return judge(c.client.Ping(ctx).Err()) }

func answered(err error) bool {
	_, is := errors.AsType[redis.Error](err)
	return is
}

// judge reads the word that an error of Redis begins with.
func judge(err error) error {
	answer, answered := errors.AsType[redis.Error](err)
	if !answered {
		return err
	}
	word, rest, _ := strings.Cut(answer.Error(), " ")
	class := strings.ToLower(word)
	switch {
	case word == "NOAUTH" || word == "WRONGPASS" || word == "NOPERM" || strings.HasPrefix(rest, "AUTH "):
		class = connector.ClassAuth
	case word == "MOVED" || word == "ASK":
		rest = "this is a cluster, and the connector speaks to one server"
	case word == "ERR":
		class = "refused"
		rest, _, _ = strings.Cut(rest, ", with args") // which are the message
	}
	return connector.Refusal(delivery.Unavailable, class, "Redis answers %s %s", word, rest)
}
