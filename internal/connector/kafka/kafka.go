// Package kafka speaks to Kafka.
package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/connector"
	"github.com/reknock/reknock/internal/delivery"
	"github.com/reknock/reknock/internal/refuse"
)

// largest is a little under the largest request that a broker takes by default.
const largest = 96 << 20

// Settings are those of the config file. Without TLS, it speaks in the clear.
type Settings struct {
	Brokers []string       `json:"brokers" minItems:"1"`
	SASL    *SASL          `json:"sasl,omitzero"`
	TLS     *connector.TLS `json:"tls,omitzero"`
}

// SASL is a login.
type SASL struct {
	Mechanism string `json:"mechanism" enum:"plain,scram-sha-256,scram-sha-512"`
	Username  string `json:"username" minLength:"1"`
	Password  string `json:"password" minLength:"1"`
}

type driver struct{ Settings }

// New checks the settings, and does not connect yet.
func New(s Settings) (connector.Driver, error) {
	for i, broker := range s.Brokers {
		if _, _, err := net.SplitHostPort(broker); err != nil || strings.ContainsAny(broker, "/@") {
			return nil, refuse.Invalid(fmt.Sprintf("brokers[%d]", i), "must be like HOST:PORT")
		}
	}
	_, err := s.TLS.Config("")
	return driver{s}, err
}

func (d driver) Secrets() []string { return []string{cmp.Or(d.SASL, &SASL{}).Password} }

func (driver) Check(to client.Destination) error {
	return cmp.Or(connector.UnlessPlain(to, "topic"), unlessTopic("to", to.To))
}

func (driver) CheckSubscription(s connector.Subscription) error {
	return cmp.Or(unlessTopic("from", s.From), unlessTopic("set_aside", s.SetAside), refuse.UnlessID("group", s.Group), connector.UnlessWholeBody(s))
}

var topicForm = regexp.MustCompile(`^[\w.-]{1,249}$`)

func unlessTopic(field, name string) error {
	if !topicForm.MatchString(name) {
		return refuse.Invalid(field, "must be 1 to 249 letters, digits, '.', '_' or '-'")
	}
	return nil
}

func (driver) SetAsideName(from string) string { return from + connector.SetAsideSuffix }

// client pings, since the library would wait in silence for a broker that is away, or that refuses the login.
func (d driver) client(ctx context.Context, options ...kgo.Opt) (*kgo.Client, error) {
	options = append(options,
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
	c, err := kgo.NewClient(options...)
	if err != nil {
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

// conn has a second client, for one record at a time. A broker refuses a whole batch that is too
// large, so a record is only known to be that once it has been refused by itself.
type conn struct {
	batching, single *kgo.Client
	turn             sync.Mutex
}

func (d driver) Dial(ctx context.Context) (connector.Conn, error) {
	batching, err := d.client(ctx)
	if err != nil {
		return nil, err
	}
	single, err := d.client(ctx, kgo.ProducerBatchMaxBytes(largest))
	if err != nil {
		batching.Close()
		return nil, err
	}
	return &conn{batching: batching, single: single}, nil
}

func (*conn) Broken() bool { return false }

func (c *conn) Ping(ctx context.Context) error { return judge(c.batching.Ping(ctx)) }

func (c *conn) Close() {
	c.batching.Close()
	c.single.Close()
}

func (c *conn) Send(ctx context.Context, m connector.Outgoing) error {
	record := kgo.Record{Topic: m.To, Key: []byte(m.OrderKey), Value: append([]byte{}, m.Body...)} // never nil, which would delete the key
	for _, h := range m.Headers {
		record.Headers = append(record.Headers, kgo.RecordHeader{Key: h.Name, Value: []byte(h.Value)})
	}
	err := produce(ctx, c.batching, record)
	if connector.ClassOf(err) != connector.ClassTooLarge {
		return err
	}
	c.turn.Lock()
	defer c.turn.Unlock()
	return produce(ctx, c.single, record)
}

func produce(ctx context.Context, via *kgo.Client, record kgo.Record) error {
	err := judge(via.ProduceSync(ctx, &record).FirstErr())
	switch connector.ClassOf(err) {
	case "", connector.ClassTooLarge, connector.ClassUnroutable, connector.ClassAuth, connector.ClassBadPayload:
		return err
	}
	return connector.MaybeSent(err) // the leader may have written it, and only its replicas have not
}

// judge reads the error codes of Kafka.
func judge(err error) error {
	answer, answered := errors.AsType[*kerr.Error](err)
	if !answered {
		return err
	}
	kind, class := delivery.Unavailable, strings.ToLower(answer.Message)
	switch answer {
	case kerr.MessageTooLarge, kerr.RecordListTooLarge:
		kind, class = delivery.Permanent, connector.ClassTooLarge
	case kerr.UnknownTopicOrPartition, kerr.UnknownTopicID, kerr.InvalidTopicException:
		class = connector.ClassUnroutable
	case kerr.InvalidRecord: // it may be another of its batch that is
		kind, class = delivery.Transient, connector.ClassBadPayload
	case kerr.ThrottlingQuotaExceeded:
		kind = delivery.Throttled
	}
	if strings.Contains(answer.Message, "AUTH") || strings.Contains(answer.Message, "SASL") {
		class = connector.ClassAuth
	}
	return connector.Refusal(kind, class, "Kafka answers %v", answer)
}
