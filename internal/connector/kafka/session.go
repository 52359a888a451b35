package kafka

import (
	"context"
	"errors"
	"io"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/reknock/reknock/internal/connector"
)

// session is a client that knows whether it has written records, and that closes without waiting for its group.
type session struct {
	*kgo.Client
	end    context.CancelFunc
	writes atomic.Int64
}

// connect pings, since the library would wait in silence for a broker that is away, or that refuses the login.
func (d driver) connect(ctx context.Context, options ...kgo.Opt) (_ *session, err error) {
	c := &session{}
	options = append(options, kgo.WithHooks(c),
		kgo.SeedBrokers(d.Brokers...), kgo.ClientID("reknock"), kgo.DisableClientMetrics(), kgo.MetadataMinAge(250*time.Millisecond),
		kgo.RequiredAcks(kgo.AllISRAcks()), kgo.ProducerLinger(0), kgo.AllowIdempotentProduceCancellation(),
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

// produce doubts a failure if anything was written meanwhile. Even a leader that answers with an error may have the record.
func (c *session) produce(ctx context.Context, record kgo.Record) error {
	before := c.writes.Load()
	err := judge(c.ProduceSync(ctx, &record).FirstErr())
	switch connector.ClassOf(err) {
	case "", connector.ClassTooLarge, connector.ClassUnroutable, connector.ClassAuth, connector.ClassBadPayload:
		return err
	}
	if c.writes.Load() > before || ctx.Err() != nil { // a write may be going on still
		return connector.MaybeSent(err)
	}
	return err
}
