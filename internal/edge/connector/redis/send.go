package redis

import (
	"cmp"
	"context"
	"errors"
	"net"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/reknock/reknock/internal/edge/connector"
	"github.com/reknock/reknock/internal/rules/delivery"
)

// bodyField is that of an entry that Reknock adds. The others are its headers.
const bodyField = "body"

const (
	// flushTime is twice what appendfsync everysec needs.
	flushTime = 2 * time.Second
	askGap    = time.Minute
)

// attributes is the fields of an entry but its body. Its tags are the stored format.
type attributes struct {
	Fields []connector.Field `json:"fields"`
}

func (c *conn) Send(ctx context.Context, m connector.Outgoing) error {
	var a attributes
	if err := m.ReadAttributes(&a); err != nil {
		return err
	}
	fields := []any{bodyField, m.Body}
	for _, f := range m.Fields(a.Fields) {
		if string(f.Name) == bodyField { // most clients would read it in the place of the body
			f.Name = []byte("header-" + bodyField)
		}
		fields = append(fields, f.Name, f.Value)
	}
	return c.add(ctx, m.To, fields, m.Patience)
}

// SetAside implements connector.BrokerConn.
func (c *conn) SetAside(ctx context.Context, stream string, m connector.Incoming, why string) error {
	fields := slices.Concat(m.Handle.(entry).fields, []any{connector.ErrorHeader, why})
	return c.add(ctx, stream, fields, func(*connector.Fault) context.Context { return ctx })
}

// add waits until the entry is in the append-only file, if Redis is going to put it there.
func (c *conn) add(ctx context.Context, stream string, fields []any, patience func(*connector.Fault) context.Context) error {
	one := c.client.Conn() // WAITAOF is about what its own connection has written
	defer one.Close()
	err := one.XAdd(ctx, &redis.XAddArgs{Stream: stream, Values: fields}).Err()
	if op, _ := errors.AsType[*net.OpError](err); answered(err) || connector.IsTLS(err) || errors.Is(err, redis.ErrClosed) || op != nil && op.Op == "dial" {
		return judge(err)
	}
	if err == nil && c.expectsFlush() {
		err = c.awaitFlush(ctx, one, patience)
	}
	if err != nil {
		return connector.MaybeSent(err)
	}
	return nil
}

// expectsFlush is true for one caller in each askGap while Redis is known not to flush.
func (c *conn) expectsFlush() bool {
	due, now := c.askAgain.Load(), time.Now()
	return due == 0 || now.UnixMilli() > due && c.askAgain.CompareAndSwap(due, now.Add(askGap).UnixMilli())
}

// awaitFlush fails only if the entry may yet be lost to a slow disk or a crash. Consumers see it already, so a retry makes a copy.
//
// A Redis before 7.2, or without that file, refuses WAITAOF. One with appendfsync no lets it run out, with no flush under way.
// The answer to XADD is then all the confirm that there is. CONFIG would tell sooner, but few users may run that.
func (c *conn) awaitFlush(ctx context.Context, one *redis.Conn, patience func(*connector.Fault) context.Context) error {
	for {
		wait := flushTime
		if deadline, bounded := ctx.Deadline(); bounded {
			wait = min(wait, time.Until(deadline)/2)
		}
		reply, err := one.Do(ctx, "WAITAOF", 1, 0, max(wait.Milliseconds(), 1)).Result()
		switch {
		case err != nil && !answered(err):
			return err
		case err != nil || at(reply, 0) != int64(0):
			c.askAgain.Store(0)
			return nil
		case cmp.Or(one.InfoMap(ctx, "persistence").Item("Persistence", "aof_pending_bio_fsync"), "0") == "0":
			c.askAgain.Store(time.Now().Add(askGap).UnixMilli())
			return nil
		}
		ctx = patience(connector.Refusal(delivery.Unavailable, "not_flushed", "Redis is slow to flush; check its disk"))
	}
}
