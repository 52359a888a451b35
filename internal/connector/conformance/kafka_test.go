package conformance

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

// fakeKafka is kfake, a stand-in that runs in this process. It keeps its logs on disk.
type fakeKafka struct {
	*host
	options []kgo.Opt
	taken   sync.Map // offsets, by topic
}

func startKafka(t *testing.T) rig {
	r := &fakeKafka{host: newHost(t)}
	r.options = []kgo.Opt{kgo.SeedBrokers(r.address()), kgo.DialTLSConfig(r.tls(t)), kgo.SASL(scram.Auth{User: "reknock", Pass: password}.AsSha512Mechanism())}
	r.start(t)
	return r
}

func (r *fakeKafka) start(t *testing.T) {
	cluster, err := kfake.NewCluster(kfake.Ports(r.port), kfake.TLS(r.tls(t)), kfake.DataDir(r.file("data")),
		kfake.EnableSASL(), kfake.Superuser("SCRAM-SHA-512", "reknock", password))
	check(t, err)
	r.halt = sync.OnceFunc(cluster.Close)
}

func (*fakeKafka) traits() traits {
	return traits{kind: "kafka", small: true, ordered: true, log: true, wrongLogin: "connection"} // it hangs up, where Kafka answers
}

func (r *fakeKafka) connector(password, trust string) string {
	return fmt.Sprintf("{brokers: ['%s'], sasl: {mechanism: scram-sha-512, username: reknock, password: %q}, tls: %s}", r.address(), password, trust)
}

func (r *fakeKafka) client(t *testing.T, more ...kgo.Opt) *kgo.Client {
	c, err := kgo.NewClient(append(more, r.options...)...)
	check(t, err)
	return c
}

func (r *fakeKafka) create(t *testing.T) string {
	c, name := r.client(t), r.newName()
	defer c.Close()
	_, err := kadm.NewClient(c).CreateTopic(t.Context(), 1, 1, map[string]*string{"max.message.bytes": new(fmt.Sprint(tooLarge))}, name)
	check(t, err)
	return name
}

func (r *fakeKafka) put(t *testing.T, place string, messages ...message) {
	c := r.client(t)
	defer c.Close()
	for _, m := range messages {
		record := &kgo.Record{Topic: place, Key: []byte(m.group), Value: append([]byte{}, m.body...)}
		for name, value := range m.headers {
			record.Headers = append(record.Headers, kgo.RecordHeader{Key: name, Value: []byte(value)})
		}
		check(t, c.ProduceSync(t.Context(), record).FirstErr())
	}
}

func (r *fakeKafka) take(t *testing.T, place string) (all []message) {
	offset, _ := r.taken.LoadOrStore(place, int64(0))
	c := r.client(t, kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{place: {0: kgo.NewOffset().At(offset.(int64))}}))
	defer c.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
	defer cancel()
	for record := range c.PollFetches(ctx).RecordsAll() {
		m := message{group: string(record.Key), body: string(record.Value), headers: map[string]string{}}
		for _, h := range record.Headers {
			m.headers[h.Key] = string(h.Value)
		}
		all = append(all, m)
		r.taken.Store(place, record.Offset+1)
	}
	return all
}
