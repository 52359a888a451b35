package redis

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/redis/go-redis/v9"

	"github.com/reknock/reknock/internal/connector"
)

const (
	// consumer is one name for all nodes, so that whichever starts next finds what one that died had received.
	// If that one is alive, both publish those entries, and their ids make that harmless.
	consumer = "reknock"
	pollTime = time.Second
	// abandoned is how long an entry may be with another consumer of the group, or with a node that does not come back.
	abandoned = 30 * time.Second
)

type inbox struct {
	conn
	connector.Subscription
	caughtUp  bool // with what was pending at the start
	claimFrom string
	claimedAt time.Time
}

func (d *driver) Subscribe(ctx context.Context, s connector.Subscription) (connector.Inbox, error) {
	c, err := d.dial(ctx)
	if err != nil {
		return nil, err
	}
	start := "0"
	if before := s.Since.Std().UnixMilli() - 1; before > 0 {
		start = fmt.Sprintf("%d-%d", before, uint64(math.MaxUint64))
	}
	if err := c.client.XGroupCreateMkStream(ctx, s.From, s.Group, start).Err(); err != nil && !redis.HasErrorPrefix(err, "BUSYGROUP") {
		c.Close()
		return nil, judge(err)
	}
	return &inbox{conn: c, Subscription: s, claimFrom: "0-0"}, nil
}

// Fetch reads the replies itself. The library would make a map of each entry, and lose the order of its fields.
func (in *inbox) Fetch(ctx context.Context, most int) (fetched []connector.Incoming, err error) {
	defer context.AfterFunc(ctx, in.Close)()
	var entries []any
	switch {
	case !in.caughtUp:
		entries, err = in.read(ctx, most, "0")
		in.caughtUp = len(entries) == 0
	case time.Since(in.claimedAt) > abandoned/2:
		entries, err = in.claim(ctx, most)
	default:
		entries, err = in.read(ctx, most, ">")
	}
	for _, e := range entries {
		id, fields := fmt.Sprint(at(e, 0)), list(at(e, 1))
		if fields != nil {
			fetched = append(fetched, in.incoming(id, fields))
		} else if e != nil && err == nil { // it was deleted while it was pending
			err = in.client.XAck(ctx, in.From, in.Group, id).Err()
		}
	}
	return fetched, judge(err)
}

func (in *inbox) read(ctx context.Context, most int, after string) ([]any, error) {
	reply, err := in.client.Do(ctx, "XREADGROUP", "GROUP", in.Group, consumer, "COUNT", most, "BLOCK", pollTime.Milliseconds(), "STREAMS", in.From, after).Result()
	if errors.Is(err, redis.Nil) {
		return nil, nil
	}
	return list(at(at(reply, 0), 1)), err
}

func (in *inbox) claim(ctx context.Context, most int) ([]any, error) {
	reply, err := in.client.Do(ctx, "XAUTOCLAIM", in.From, in.Group, consumer, abandoned.Milliseconds(), in.claimFrom, "COUNT", most).Result()
	if in.claimFrom, _ = at(reply, 0).(string); in.claimFrom == "0-0" {
		in.claimedAt = time.Now()
	}
	return list(at(reply, 1)), err
}

func list(reply any) []any {
	items, _ := reply.([]any)
	return items
}

func at(reply any, i int) any {
	if items := list(reply); i < len(items) {
		return items[i]
	}
	return nil
}

type entry struct {
	id     string
	fields []any
}

func (in *inbox) incoming(id string, fields []any) connector.Incoming {
	m := connector.Incoming{ID: in.From + ":" + id, Headers: map[string]string{}, Handle: entry{id, fields}}
	sent, _, _ := strings.Cut(id, "-")
	if millis, err := strconv.ParseInt(sent, 10, 64); err == nil {
		m.SentAt = time.UnixMilli(millis)
	}
	for i := 0; i+1 < len(fields); i += 2 {
		m.Headers[fmt.Sprint(fields[i])] = fmt.Sprint(fields[i+1])
	}
	body, has := m.Headers[in.BodyField]
	switch {
	case in.BodyField == "":
		m.Body, m.Unfit = object(fields)
	case !has:
		m.Unfit = "it has no field " + in.BodyField
	default:
		m.Body = []byte(body)
	}
	return m
}

// object writes an entry as JSON, with its fields in order, even one that comes twice.
func object(fields []any) (body []byte, unfit string) {
	body = []byte("{")
	for i, field := range fields {
		text, isName := fmt.Sprint(field), i%2 == 0
		if i > 0 {
			body = append(body, map[bool]byte{true: ',', false: ':'}[isName])
		}
		switch {
		case utf8.ValidString(text):
			body, _ = jsontext.AppendQuote(body, text) // only other text fails
		case isName:
			return nil, "the name of one of its fields is not UTF-8"
		default:
			body = append(body, connector.Wrap([]byte(text))...)
		}
	}
	return append(body, '}'), ""
}

// Ack leaves the entries in the stream, where other groups may be reading them.
func (in *inbox) Ack(ctx context.Context, all []connector.Incoming) error {
	ids := make([]string, len(all))
	for i, m := range all {
		ids[i] = m.Handle.(entry).id
	}
	return judge(in.client.XAck(ctx, in.From, in.Group, ids...).Err())
}

func (in *inbox) SetAside(ctx context.Context, m connector.Incoming, why string) error {
	return in.add(ctx, in.Subscription.SetAside, append(m.Handle.(entry).fields, connector.ErrorHeader, why))
}

func (in *inbox) CountSetAside(ctx context.Context) (int, error) {
	n, err := in.client.XLen(ctx, in.Subscription.SetAside).Result()
	return int(n), judge(err)
}
