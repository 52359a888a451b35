// Package redis speaks to the streams of Redis.
package redis

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/url"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/connector"
	"github.com/reknock/reknock/internal/delivery"
	"github.com/reknock/reknock/internal/limit"
	"github.com/reknock/reknock/internal/refuse"
)

// bodyField is that of an entry that Reknock adds. The others are its headers.
const bodyField = "body"

const flushTime = 5 * time.Second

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
	client       *redis.Client
	neverFlushes bool
}

func (d *driver) dial(ctx context.Context) (c conn, _ error) {
	o, err := redis.ParseURL(d.url.String())
	if err == nil && o.TLSConfig != nil {
		o.TLSConfig, err = d.TLS.Config(d.url.Hostname())
	}
	if err != nil {
		return c, err
	}
	const none = -1
	o.Username, o.Password, o.Protocol, o.DisableIdentity = d.Username, d.Password, 2, true
	o.MaxRetries, o.DialerRetries, o.PoolSize = none, 1, limit.AllPushes
	o.ReadTimeout, o.WriteTimeout, o.ContextTimeoutEnabled = none, none, true
	c.client = redis.NewClient(o)
	if err := c.Ping(ctx); err != nil {
		c.Close()
		return c, err
	}
	c.neverFlushes = c.client.ConfigGet(ctx, "appendfsync").Val()["appendfsync"] == "no" // a hosted one may not say
	return c, nil
}

func (conn) Broken() bool { return false }

func (c conn) Close() { c.client.Close() }

func (c conn) Ping(ctx context.Context) error { return judge(c.client.Ping(ctx).Err()) }

func (c conn) Send(ctx context.Context, m connector.Outgoing) error {
	fields := []any{bodyField, m.Body}
	for _, h := range m.Headers {
		fields = append(fields, h.Name, h.Value)
	}
	return c.add(ctx, m.To, fields)
}

// add waits until the entry is in the append-only file. A Redis before 7.2, or without that file,
// refuses WAITAOF, and the answer to XADD is then all the confirm that there is.
func (c conn) add(ctx context.Context, stream string, fields []any) error {
	both := c.client.Pipeline()
	added := both.XAdd(ctx, &redis.XAddArgs{Stream: stream, Values: fields})
	files := map[bool]int{false: 1, true: 0}[c.neverFlushes]
	flushed := both.Do(ctx, "WAITAOF", files, 0, flushTime.Milliseconds())
	_, err := both.Exec(ctx)
	if added.Val() != "" && files > 0 && at(flushed.Val(), 0) == int64(0) {
		return connector.MaybeSent(connector.Refusal(delivery.Unavailable, "not_flushed", "Redis has not flushed it in %s; check its disk, and appendfsync", flushTime))
	} else if added.Val() != "" && (flushed.Err() == nil || answered(flushed.Err())) {
		return nil
	}
	err = cmp.Or(added.Err(), err)
	if op, _ := errors.AsType[*net.OpError](err); answered(err) || connector.IsTLS(err) || errors.Is(err, redis.ErrClosed) || op != nil && op.Op == "dial" {
		return judge(err)
	}
	return connector.MaybeSent(err)
}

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
