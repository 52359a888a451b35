package redis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/redis/go-redis/v9"

	"github.com/reknock/reknock/internal/edge/connector"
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
	*conn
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
	in := &inbox{conn: c, Subscription: s, claimFrom: "0-0"}
	// At maxmemory Redis refuses before it looks whether the group is there. It still lets a group that is there read.
	if err := c.client.XGroupCreateMkStream(ctx, s.From, s.Group, start).Err(); err != nil && !redis.HasErrorPrefix(err, "BUSYGROUP") {
		if !redis.HasErrorPrefix(err, "OOM") || redis.HasErrorPrefix(c.client.XPending(ctx, s.From, s.Group).Err(), "NOGROUP") {
			c.Close()
			return nil, judge(err)
		}
	}
	return in, nil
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
	in.claimFrom, _ = at(reply, 0).(string)
	if in.claimFrom == "0-0" {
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
	m := connector.Incoming{ID: in.From + ":" + id, SentAt: timeOf(id), Handle: entry{id, fields}}
	var a attributes
	for i := 0; i+1 < len(fields); i += 2 {
		a.Fields = append(a.Fields, connector.Field{Name: fmt.Append(nil, fields[i]), Value: fmt.Append(nil, fields[i+1])})
	}
	if in.BodyField == "" {
		m.Headers, m.HeadersInBody = connector.LastOfEach(a.Fields), true
		m.Body, m.Unfit = object(fields)
		return m
	}
	m.Unfit = "it has no field " + in.BodyField
	for i, f := range slices.Backward(a.Fields) {
		if string(f.Name) == in.BodyField {
			m.Body, m.Unfit, a.Fields = f.Value, "", slices.Delete(a.Fields, i, i+1)
			break
		}
	}
	m.Headers = connector.LastOfEach(a.Fields)
	m.Attributes, _ = json.Marshal(a) // bytes always encode
	return m
}

// timeOf returns zero for what is no id of an entry.
func timeOf(id string) time.Time {
	sent, _, _ := strings.Cut(id, "-")
	millis, err := strconv.ParseInt(sent, 10, 64)
	if err != nil {
		return time.Time{}
	}
	return time.UnixMilli(millis)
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

// Extend has nothing to do. Another node may claim an entry, but Redis drops none for that.
func (*inbox) Extend(context.Context, []connector.Incoming) {}

// Oldest looks among the pending entries, and then at the first that the group has not read.
func (in *inbox) Oldest(ctx context.Context) (time.Time, error) {
	pending, err := in.client.XPending(ctx, in.From, in.Group).Result()
	if err != nil || pending.Count > 0 {
		return timeOf(cmp.Or(pending, &redis.XPending{}).Lower), judge(err)
	}
	groups, err := in.client.XInfoGroups(ctx, in.From).Result()
	i := slices.IndexFunc(groups, func(g redis.XInfoGroup) bool { return g.Name == in.Group })
	if i < 0 {
		return time.Time{}, judge(err)
	}
	unread, err := in.client.XRangeN(ctx, in.From, "("+groups[i].LastDeliveredID, "+", 1).Result()
	if len(unread) == 0 {
		return time.Time{}, judge(err)
	}
	return timeOf(unread[0].ID), nil
}

func (in *inbox) CountSetAside(ctx context.Context) (int, error) {
	n, err := in.client.XLen(ctx, in.Subscription.SetAside).Result()
	return int(n), judge(err)
}
