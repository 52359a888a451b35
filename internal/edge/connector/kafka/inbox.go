package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/reknock/reknock/internal/edge/connector"
	"github.com/reknock/reknock/internal/rules/delivery"
)

const (
	pollTime = 2 * time.Second
	// sessionTime is how long the partitions of a node that was killed go unread. Brokers allow no less by default.
	sessionTime = 6 * time.Second
)

type inbox struct {
	connector.Subscription
	client *session
	admin  *kadm.Client

	topicID  kadm.TopicID
	replaced bool // the topic is no longer that one
	joined   bool
	// uncommitted has the fetched records in order, until a commit covers them. acked has those of them that are dealt with.
	uncommitted []*kgo.Record
	acked       map[*kgo.Record]bool
}

func (d driver) Subscribe(ctx context.Context, s connector.Subscription) (connector.Inbox, error) {
	start := kgo.NewOffset().AtStart()
	if !s.Since.IsZero() {
		start = kgo.NewOffset().AfterMilli(s.Since.Std().UnixMilli())
	}
	c, err := d.connect(ctx,
		kgo.ConsumerGroup(s.Group), kgo.ConsumeStartOffset(start),
		kgo.ConsumeResetOffset(kgo.NewOffset().AtStart()), // where the log has lost its place, the library's default may skip records
		kgo.DisableAutoCommit(), kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.SessionTimeout(sessionTime), kgo.HeartbeatInterval(sessionTime/4), kgo.FetchMaxWait(pollTime/2))
	if err != nil {
		return nil, err
	}
	in := &inbox{Subscription: s, client: c, admin: kadm.NewClient(c.Client), acked: map[*kgo.Record]bool{}}
	topic, err := in.describe(ctx)
	if err != nil {
		in.Close()
		return nil, err
	}
	in.topicID = topic.ID
	return in, nil
}

func (in *inbox) describe(ctx context.Context) (kadm.TopicDetail, error) {
	topics, err := in.admin.ListTopics(ctx, in.From)
	if err = cmp.Or(err, topics.Error()); err != nil {
		return kadm.TopicDetail{}, fmt.Errorf("topic %s: %w", in.From, judge(err))
	}
	return topics[in.From], nil
}

// checkTopic fails if the topic has been deleted. The library would wait for it in silence, and an offset of the old one would skip records of a new one.
func (in *inbox) checkTopic(ctx context.Context) error {
	topic, err := in.describe(ctx)
	if err == nil && topic.ID != in.topicID {
		err = connector.Refusal(delivery.Unavailable, connector.ClassUnroutable, "topic %s has been deleted and made again", in.From)
	}
	in.replaced = in.replaced || connector.ClassOf(err) == connector.ClassUnroutable
	return err
}

func (in *inbox) Broken() bool { return in.replaced }

func (in *inbox) Fetch(ctx context.Context, most int) (fetched []connector.Incoming, err error) {
	if !in.joined {
		in.client.AddConsumeTopics(in.From)
		in.joined = true
	}
	poll, cancel := context.WithTimeout(ctx, pollTime)
	defer cancel()
	fetches := in.client.PollRecords(poll, most)
	for record := range fetches.RecordsAll() {
		fetched, in.uncommitted = append(fetched, incoming(record)), append(in.uncommitted, record)
	}
	if len(fetched) > 0 { // an error that lasts will come again
		return fetched, nil
	}
	if err := fetches.Err(); err != nil && !errors.Is(err, context.DeadlineExceeded) {
		return nil, judge(err)
	}
	return nil, in.checkIdle(ctx)
}

// checkIdle tells a topic with no records from one that cannot be read. The library hides errors that may pass, for however long they last.
func (in *inbox) checkIdle(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 2*pollTime)
	defer cancel()
	if err := in.checkTopic(ctx); err != nil {
		return err
	}
	ends, err := in.admin.ListEndOffsets(ctx, in.From)
	if err = cmp.Or(err, ends.Error()); err != nil {
		return fmt.Errorf("a partition of topic %s cannot be read: %w", in.From, judge(err))
	}
	return nil
}

// incoming has the time in the id, since a topic that is made again counts its offsets afresh.
func incoming(r *kgo.Record) connector.Incoming {
	a := attributes{Key: r.Key, Tombstone: r.Value == nil}
	for _, h := range r.Headers {
		a.Headers = append(a.Headers, connector.Field{Name: []byte(h.Key), Value: h.Value, Null: h.Value == nil})
	}
	m := connector.Incoming{
		ID:       fmt.Sprintf("%s:%d:%d:%d", r.Topic, r.Partition, r.Offset, r.Timestamp.UnixMilli()),
		OrderKey: string(r.Key), Body: r.Value, SentAt: r.Timestamp, Headers: connector.LastOfEach(a.Headers), Handle: r,
	}
	if a.Tombstone {
		m.Body = []byte(tombstone)
	}
	m.Attributes, _ = json.Marshal(a) // bytes always encode
	return m
}

// Extend has nothing to do. Kafka counts no deliveries.
func (*inbox) Extend(context.Context, []connector.Incoming) {}

// Ack commits each partition up to its first record that is not acknowledged.
//
// It lets a rebalance overtake it. Whoever has the partition then reads these records again, and their ids make that
// harmless. To hold the rebalance up instead would have a source that waits for the store stop its whole group.
func (in *inbox) Ack(ctx context.Context, all []connector.Incoming) error {
	for _, m := range all {
		in.acked[m.Handle.(*kgo.Record)] = true
	}
	if err := in.checkTopic(ctx); err != nil {
		return err
	}
	ready, rest := in.split()
	err := in.client.CommitRecords(ctx, ready...)
	if err != nil && !errors.Is(err, kerr.RebalanceInProgress) && !errors.Is(err, kerr.IllegalGeneration) && !errors.Is(err, kerr.UnknownMemberID) {
		return judge(err)
	}
	for _, r := range ready {
		delete(in.acked, r)
	}
	in.uncommitted = rest
	return nil
}

// split returns the records that a commit may cover, and the others.
func (in *inbox) split() (ready, rest []*kgo.Record) {
	heldUp := map[int32]bool{}
	for _, r := range in.uncommitted {
		if heldUp[r.Partition] || !in.acked[r] {
			heldUp[r.Partition], rest = true, append(rest, r)
		} else {
			ready = append(ready, r)
		}
	}
	return ready, rest
}

func (in *inbox) Oldest(ctx context.Context) (time.Time, error) {
	commits, err := in.admin.FetchOffsets(ctx, in.Group)
	if err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return time.Time{}, judge(err)
	}
	return connector.NowIfAny(in.count(ctx, in.From, commits))
}

func (in *inbox) CountSetAside(ctx context.Context) (int, error) {
	return in.count(ctx, in.SetAside, nil)
}

// count returns how many records of a topic lie beyond a group's commits.
func (in *inbox) count(ctx context.Context, topic string, commits kadm.OffsetResponses) (n int, _ error) {
	starts, startErr := in.admin.ListStartOffsets(ctx, topic)
	ends, endErr := in.admin.ListEndOffsets(ctx, topic)
	ends.Each(func(end kadm.ListedOffset) {
		commit, _ := commits.Lookup(topic, end.Partition)
		if start, found := starts.Lookup(topic, end.Partition); found && cmp.Or(start.Err, end.Err) == nil {
			n += int(max(end.Offset-max(start.Offset, commit.At), 0))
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
