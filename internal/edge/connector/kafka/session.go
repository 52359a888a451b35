package kafka

import (
	"cmp"
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/reknock/reknock/internal/edge/connector"
)

// session is a client that knows whether it has written records, and that closes without waiting for its group.
type session struct {
	*kgo.Client
	end    context.CancelFunc
	writes atomic.Int64
	// unclear counts the writes of records that got no answer, or a slow one, as from a leader that has waited for its replicas.
	unclear atomic.Int64
	// refused says that the broker would give it no producer id. The library does not ask again.
	refused atomic.Bool

	mu          sync.Mutex
	forgottenAt map[string]time.Time // by topic
}

var codecs = map[string]kgo.CompressionCodec{
	"none": kgo.NoCompression(), "gzip": kgo.GzipCompression(), "snappy": kgo.SnappyCompression(), "lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(),
}

// connect pings, since the library would wait in silence for a broker that is away, or that refuses the login.
func (d driver) connect(ctx context.Context, options ...kgo.Opt) (_ *session, err error) {
	c := &session{forgottenAt: map[string]time.Time{}}
	options = append(options, kgo.WithHooks(c),
		kgo.SeedBrokers(d.Brokers...), kgo.ClientID("reknock"), kgo.DisableClientMetrics(), kgo.MetadataMinAge(250*time.Millisecond),
		kgo.RequiredAcks(kgo.AllISRAcks()), kgo.ProducerLinger(0), kgo.AllowIdempotentProduceCancellation(),
		kgo.ProducerBatchCompression(codecs[cmp.Or(d.Compression, "snappy")], kgo.NoCompression()),
		kgo.RecordRetries(3), kgo.UnknownTopicRetries(1)) // enough to follow a partition to its new leader
	if d.TLS != nil {
		trust, err := d.TLS.Config("")
		if err != nil {
			return nil, err
		}
		options = append(options, kgo.DialTLSConfig(trust))
	}
	if s := d.SASL; s != nil {
		login := scram.Auth{User: s.Username, Pass: s.Password}
		options = append(options, kgo.SASL(map[string]sasl.Mechanism{
			"plain": plain.Auth{User: s.Username, Pass: s.Password}.AsMechanism(), "scram-sha-256": login.AsSha256Mechanism(), "scram-sha-512": login.AsSha512Mechanism(),
		}[s.Mechanism]))
	}
	life, end := context.WithCancel(context.Background())
	c.end = end
	if c.Client, err = kgo.NewClient(append(options, kgo.WithContext(life))...); err != nil {
		end()
		return nil, err
	}
	if err := c.Ping(ctx); err != nil {
		if c.Close(); errors.Is(err, io.EOF) {
			return nil, errors.New("the broker has hung up at once; check that sasl and tls are what it wants")
		}
		return nil, judge(err)
	}
	return c, nil
}

func (c *session) Close() {
	c.end()
	c.Client.Close()
}

// OnBrokerWrite implements kgo.HookBrokerWrite.
func (c *session) OnBrokerWrite(_ kgo.BrokerMetadata, key int16, bytes int, _, _ time.Duration, _ error) {
	if key == kmsg.Produce.Int16() && bytes > 0 {
		c.writes.Add(1)
	}
}

// OnBrokerE2E implements kgo.HookBrokerE2E.
func (c *session) OnBrokerE2E(_ kgo.BrokerMetadata, key int16, call kgo.BrokerE2E) {
	if key == kmsg.Produce.Int16() && call.BytesWritten > 0 && (call.Err() != nil || call.ReadWait > time.Second) {
		c.unclear.Add(1)
	}
}

// produce doubts a failure if anything was written meanwhile, unless the broker has refused the record before it could append
// it. The library shows only the last of its tries, so even then there is doubt if one of those may have gone otherwise.
func (c *session) produce(ctx context.Context, record kgo.Record) error {
	writes, unclear := c.writes.Load(), c.unclear.Load()
	err := c.produceToLatest(ctx, record)
	switch connector.ClassOf(judge(err)) {
	case "", connector.ClassTooLarge, connector.ClassUnroutable, connector.ClassAuth, connector.ClassBadPayload:
		return judge(err)
	}
	if ctx.Err() != nil || c.unclear.Load() > unclear || c.writes.Load() > writes && !beforeAppend(err) { // with ctx, a write may be going on still
		return connector.MaybeSent(judge(err))
	}
	return judge(err)
}

func beforeAppend(err error) bool {
	answer, answered := errors.AsType[*kerr.Error](err)
	return answered && (answer == kerr.NotEnoughReplicas || !answer.Retriable && answer != kerr.UnknownServerError)
}

// produceToLatest follows a topic that has been deleted and made again. The library would keep to the old one's id for good.
func (c *session) produceToLatest(ctx context.Context, record kgo.Record) error {
	began, again := time.Now(), record
	err := c.ProduceSync(ctx, &record).FirstErr()
	if errors.Is(err, kerr.UnknownTopicID) {
		c.forget(record.Topic, began)
		err = c.ProduceSync(ctx, &again).FirstErr()
	}
	if connector.Answered(judge(err)) {
		if _, _, idErr := c.ProducerID(ctx); connector.Answered(judge(idErr)) {
			c.refused.Store(true)
		}
	}
	return err
}

// forget acts once for all pushes that were under way together, since it fails whatever else is being sent to the topic.
func (c *session) forget(topic string, began time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.forgottenAt[topic].Before(began) {
		c.PurgeTopicsFromProducing(topic)
		c.forgottenAt[topic] = time.Now()
	}
}
