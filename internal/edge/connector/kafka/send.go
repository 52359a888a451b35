package kafka

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/reknock/reknock/internal/edge/connector"
)

// attributes is all of a record but its value. Its tags are the stored format.
// The timestamp is not among them: retention goes by that, and could remove a record as soon as it was sent on.
type attributes struct {
	Key       []byte            `json:"key,omitempty"`
	Headers   []connector.Field `json:"headers,omitempty"`
	Tombstone bool              `json:"tombstone,omitzero"`
}

// tombstone is the body that stands for one.
const tombstone = "null"

// conn has a second client, for one record at a time. A broker refuses a whole batch that is too large
// or has an invalid record, so a record is only known to be at fault once it has been refused by itself.
type conn struct {
	batching, single *session
	turn             sync.Mutex
}

func (d driver) Dial(ctx context.Context) (connector.Conn, error) {
	batching, err := d.connect(ctx)
	if err != nil {
		return nil, err
	}
	single, err := d.connect(ctx, kgo.ProducerBatchMaxBytes(largest))
	if err != nil {
		batching.Close()
		return nil, err
	}
	return &conn{batching: batching, single: single}, nil
}

func (c *conn) Broken() bool { return c.batching.refused.Load() || c.single.refused.Load() }

func (c *conn) Ping(ctx context.Context) error { return judge(c.batching.Ping(ctx)) }

func (c *conn) Close() {
	c.batching.Close()
	c.single.Close()
}

func (c *conn) Send(ctx context.Context, m connector.Outgoing) error {
	var a attributes
	if err := m.ReadAttributes(&a); err != nil {
		return err
	}
	record := kgo.Record{Topic: m.To, Key: []byte(m.OrderKey), Value: append([]byte{}, m.Body...)} // not nil, which would delete the key
	if connector.AsID("", string(a.Key)) == m.OrderKey {                                           // which is a digest if the key is not text
		record.Key = a.Key
	}
	if a.Tombstone && string(m.Body) == tombstone { // unless it has been corrected
		record.Value = nil
	}
	for _, f := range m.Fields(a.Headers) {
		header := kgo.RecordHeader{Key: string(f.Name)}
		if !f.Null {
			header.Value = append([]byte{}, f.Value...)
		}
		record.Headers = append(record.Headers, header)
	}
	return c.produce(ctx, record)
}

func (c *conn) produce(ctx context.Context, record kgo.Record) error {
	err := c.batching.produce(ctx, record)
	if class := connector.ClassOf(err); class != connector.ClassTooLarge && class != connector.ClassBadPayload {
		return err
	}
	c.turn.Lock()
	defer c.turn.Unlock()
	return c.single.produce(ctx, record)
}

// SetAside implements connector.BrokerConn.
func (c *conn) SetAside(ctx context.Context, topic string, m connector.Incoming, why string) error {
	r := m.Handle.(*kgo.Record)
	headers := append(slices.Clip(r.Headers), kgo.RecordHeader{Key: connector.ErrorHeader, Value: []byte(why)})
	record := kgo.Record{Topic: topic, Key: r.Key, Value: r.Value, Headers: headers}
	err := c.produce(ctx, record)
	if connector.ClassOf(err) != connector.ClassUnroutable {
		return err
	}
	const byDefault = -1
	admin, settings := kadm.NewClient(c.single.Client), map[string]*string{"retention.ms": new("-1"), "max.message.bytes": new(strconv.Itoa(largest))}
	_, err = admin.CreateTopic(ctx, 1, byDefault, settings, topic)
	if errors.Is(err, kerr.PolicyViolation) || errors.Is(err, kerr.InvalidConfig) { // a hosted cluster has its bounds
		_, err = admin.CreateTopic(ctx, 1, byDefault, nil, topic)
	}
	if err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
		return judge(err)
	}
	return c.produce(ctx, record)
}
