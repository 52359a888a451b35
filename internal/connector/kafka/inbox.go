package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/reknock/reknock/internal/connector"
)

const (
	pollTime = 2 * time.Second
	// sessionTime is how long the partitions of a node that was killed go unread. Brokers allow no less by default.
	sessionTime = 6 * time.Second
)

type inbox struct {
	client   *session
	admin    *kadm.Client
	setAside string
}

func (d driver) Subscribe(ctx context.Context, s connector.Subscription) (connector.Inbox, error) {
	start := kgo.NewOffset().AtStart()
	if !s.Since.IsZero() {
		start = kgo.NewOffset().AfterMilli(s.Since.Std().UnixMilli())
	}
	c, err := d.connect(ctx,
		kgo.ConsumerGroup(s.Group), kgo.ConsumeTopics(s.From), kgo.ConsumeStartOffset(start),
		kgo.DisableAutoCommit(), kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.SessionTimeout(sessionTime), kgo.HeartbeatInterval(sessionTime/4), kgo.FetchMaxWait(pollTime/2), kgo.ProducerBatchMaxBytes(largest))
	if err != nil {
		return nil, err
	}
	in := &inbox{client: c, admin: kadm.NewClient(c.Client), setAside: s.SetAside}
	if topics, err := in.admin.ListTopics(ctx, s.From); cmp.Or(err, topics.Error()) != nil {
		in.Close()
		return nil, fmt.Errorf("topic %s: %w", s.From, judge(cmp.Or(err, topics.Error())))
	}
	return in, nil
}

func (in *inbox) Fetch(ctx context.Context, most int) (fetched []connector.Incoming, err error) {
	poll, cancel := context.WithTimeout(ctx, pollTime)
	defer cancel()
	fetches := in.client.PollRecords(poll, most)
	for record := range fetches.RecordsAll() {
		fetched = append(fetched, incoming(record))
	}
	if len(fetched) > 0 { // an error that lasts will come again
		return fetched, nil
	}
	if err := fetches.Err(); err != nil && !errors.Is(err, context.DeadlineExceeded) {
		return nil, judge(err)
	}
	return nil, judge(in.client.Ping(ctx))
}

// incoming has the time in the id, since a topic that is made again counts its offsets afresh.
func incoming(r *kgo.Record) connector.Incoming {
	m := connector.Incoming{
		ID:       fmt.Sprintf("%s:%d:%d:%d", r.Topic, r.Partition, r.Offset, r.Timestamp.UnixMilli()),
		OrderKey: string(r.Key), Body: r.Value, SentAt: r.Timestamp, Headers: map[string]string{}, Handle: r,
	}
	if r.Value == nil { // a tombstone
		m.Body = []byte("null")
	}
	for _, h := range r.Headers {
		m.Headers[h.Key] = string(h.Value)
	}
	return m
}

// Ack lets a rebalance overtake it. Whoever has the partition then reads these records again, and their ids make that
// harmless. To hold the rebalance up instead would have a source that waits for the store stop its whole group.
func (in *inbox) Ack(ctx context.Context, all []connector.Incoming) error {
	records := make([]*kgo.Record, len(all))
	for i, m := range all {
		records[i] = m.Handle.(*kgo.Record)
	}
	err := in.client.CommitRecords(ctx, records...)
	if errors.Is(err, kerr.RebalanceInProgress) || errors.Is(err, kerr.IllegalGeneration) || errors.Is(err, kerr.UnknownMemberID) {
		return nil
	}
	return judge(err)
}

func (in *inbox) SetAside(ctx context.Context, m connector.Incoming, why string) error {
	r := m.Handle.(*kgo.Record)
	headers := append(slices.Clip(r.Headers), kgo.RecordHeader{Key: connector.ErrorHeader, Value: []byte(why)})
	record := kgo.Record{Topic: in.setAside, Key: r.Key, Value: r.Value, Headers: headers}
	err := in.client.produce(ctx, record)
	if connector.ClassOf(err) != connector.ClassUnroutable {
		return err
	}
	const byDefault = -1
	settings := map[string]*string{"retention.ms": new("-1"), "max.message.bytes": new(strconv.Itoa(largest))}
	_, err = in.admin.CreateTopic(ctx, 1, byDefault, settings, in.setAside)
	if errors.Is(err, kerr.PolicyViolation) || errors.Is(err, kerr.InvalidConfig) { // a hosted cluster has its bounds
		_, err = in.admin.CreateTopic(ctx, 1, byDefault, nil, in.setAside)
	}
	if err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
		return judge(err)
	}
	return in.client.produce(ctx, record)
}

func (in *inbox) CountSetAside(ctx context.Context) (n int, _ error) {
	starts, startErr := in.admin.ListStartOffsets(ctx, in.setAside)
	ends, endErr := in.admin.ListEndOffsets(ctx, in.setAside)
	ends.Each(func(end kadm.ListedOffset) {
		if start, found := starts.Lookup(end.Topic, end.Partition); found && cmp.Or(start.Err, end.Err) == nil {
			n += int(end.Offset - start.Offset)
		}
	})
	return n, cmp.Or(startErr, endErr)
}

// Close leaves the group, so that other nodes need not wait for the session to end. It does not wait long for that.
func (in *inbox) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = in.client.LeaveGroupContext(ctx)
	in.client.Close()
}
