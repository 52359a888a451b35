package conformance

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/reknock/reknock/client"
)

// fakeKafka is kfake, a stand-in that runs in this process. It keeps its logs on disk.
type fakeKafka struct {
	*host
	cluster *kfake.Cluster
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
	r.cluster, r.halt = cluster, sync.OnceFunc(cluster.Close)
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

func (r *fakeKafka) createStrict(t *testing.T) string { return r.create(t) }

func (r *fakeKafka) remake(t *testing.T, place string) {
	c := r.client(t)
	defer c.Close()
	_, deleteErr := kadm.NewClient(c).DeleteTopic(t.Context(), place)
	_, err := kadm.NewClient(c).CreateTopic(t.Context(), 1, 1, nil, place)
	check(t, cmp.Or(deleteErr, err))
	r.taken.Delete(place)
}

func (r *fakeKafka) fail(key kmsg.Key, topic string, err *kerr.Error) (mend func()) {
	fault := r.cluster.Fault(kfake.Fault{Keys: []kmsg.Key{key}, Topic: topic, Err: err, Count: -1})
	return func() { fault.Remove() }
}

// refuseAll is as a broker that checks records against a schema which none fits.
func (r *fakeKafka) refuseAll(*testing.T) func() { return r.fail(kmsg.Produce, "", kerr.InvalidRecord) }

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

func aRecordComesOutWithItsKeyAndHeaders(t *testing.T, r *fakeKafka) {
	in, out := r.create(t), r.create(t)
	c := r.client(t, kgo.ConsumeTopics(out))
	defer c.Close()
	headers := []kgo.RecordHeader{{Key: "z", Value: []byte("1")}, {Key: "", Value: []byte{}}, {Key: "null"}, {Key: "z", Value: []byte("\xff")}}
	check(t, c.ProduceSync(t.Context(), &kgo.Record{Topic: in, Key: []byte("\x00\xff"), Headers: headers}).FirstErr())
	n := start(t, r, config(t, r, pushing(r, out, "")+receiving(r, in, "queues: [out]")))
	n.Eventually("the push", func() bool { return n.Counts("out").Delivered == 1 })
	got := c.PollFetches(t.Context()).Records()[0]
	n.Equal([]any{got.Key, got.Value == nil, got.Headers[:4]}, []any{[]byte("\x00\xff"), true, headers})
}

func aPartitionThatCannotBeReadIsNotHealthy(t *testing.T, r *fakeKafka) {
	place := r.create(t)
	n := start(t, r, config(t, r, queueIn+receiving(r, place, "topic: t")))
	n.awaitSource(client.SourceHealthy)
	mendFetch, mendList := r.fail(kmsg.Fetch, place, kerr.NotLeaderForPartition), r.fail(kmsg.ListOffsets, place, kerr.NotLeaderForPartition)
	n.Contains(n.awaitSource(client.SourceDown).Error, "cannot be read")
	mendFetch()
	mendList()
	r.put(t, place, message{body: "1"})
	n.received(1)
}

func TestAKafkaThatTakesNoCompressionHasASetting(t *testing.T) {
	t.Parallel()
	r := startKafka(t).(*fakeKafka)
	r.cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.UnsupportedForMessageFormat, Count: -1, When: func(request kmsg.Request) bool {
		var batch kmsg.RecordBatch
		const codecBits = 7
		return batch.ReadFrom(request.(*kmsg.ProduceRequest).Topics[0].Partitions[0].Records) != nil || batch.Attributes&codecBits != 0
	}})
	place, payload := r.create(t), `"`+strings.Repeat("a", 1000)+`"`
	n := start(t, r, config(t, r, pushing(r, place, "")))
	a := n.firstFailure(n.send(payload))
	n.Equal([]any{a.Outcome, a.MaybeSent}, []any{client.Outcome(client.Unavailable), false})
	n.Contains(a.Error, "set kafka.compression to none")

	n = start(t, r, configWith(t, r, "{compression: none, "+r.connector(password, r.trust())[1:], pushing(r, place, "")))
	n.Equal(n.firstFailure(n.send(payload)).Outcome, client.OutcomeDelivered)
}

func TestAKafkaThatHasRefusedAProducerIDIsAskedAgain(t *testing.T) {
	t.Parallel()
	r := startKafka(t).(*fakeKafka)
	fault := r.cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.InitProducerID}, TopLevel: true, Err: kerr.ClusterAuthorizationFailed, Count: -1})
	n := start(t, r, config(t, r, pushing(r, r.create(t), "")))
	id := n.send("1")
	n.Equal(n.firstFailure(id).Class, "auth")
	fault.Remove()
	n.await(id, client.StateDelivered)
}

func onlyARefusalAfterTheAppendLeavesDoubt(t *testing.T, r *fakeKafka) {
	for refusal, doubt := range map[*kerr.Error]bool{kerr.NotEnoughReplicas: false, kerr.PolicyViolation: false, kerr.NotEnoughReplicasAfterAppend: true} {
		place := r.create(t)
		r.fail(kmsg.Produce, place, refusal)
		n := start(t, r, config(t, r, pushing(r, place, "")))
		a := n.firstFailure(n.send("1"))
		n.Equal([]any{refusal, a.Outcome, a.MaybeSent}, []any{refusal, client.Outcome(client.Unavailable), doubt})
		n.Stop()
	}
}
