package conformance

import (
	"context"
	"fmt"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/testkit/sandbox"
)

// streams also wants a client certificate.
type streams struct {
	*host
	program string
	client  *redis.Client
}

func startRedis(t *testing.T) rig {
	r := &streams{program: sandbox.Redis.OrSkip(t), host: newHost(t)}
	r.client = redis.NewClient(&redis.Options{Addr: r.address(), Password: password, DB: 2, TLSConfig: r.tls(t)})
	t.Cleanup(func() { r.client.Close() })
	r.start(t)
	return r
}

func (r *streams) start(t *testing.T) {
	r.run(t, func(ctx context.Context) error { return r.client.Ping(ctx).Err() },
		r.program, "--bind", "127.0.0.1", "--port", "0", "--tls-port", fmt.Sprint(r.port), "--requirepass", password,
		"--tls-cert-file", "cert.pem", "--tls-key-file", "key.pem", "--tls-ca-cert-file", "cert.pem", "--appendonly", "yes", "--appendfsync", "always")
}

func (*streams) traits() traits {
	return traits{kind: "redis", wrongLogin: "auth", source: "body_field: body,", makesPlaces: true, log: true}
}

func (r *streams) connector(password, trust string) string {
	return fmt.Sprintf("{url: 'rediss://%s/2', password: %q, tls: %s}", r.address(), password, trust)
}

func (r *streams) create(*testing.T) string { return r.newName() }

func (r *streams) createStrict(t *testing.T) string { return r.create(t) }

func (r *streams) remake(t *testing.T, place string) {
	check(t, r.client.Del(t.Context(), place).Err())
}

func (r *streams) refuseAll(t *testing.T) func() {
	limit := func(bytes string) { check(t, r.client.ConfigSet(t.Context(), "maxmemory", bytes).Err()) }
	limit("1")
	return func() { limit("0") }
}

func (r *streams) add(t *testing.T, place string, fields ...string) {
	check(t, r.client.XAdd(t.Context(), &redis.XAddArgs{Stream: place, Values: fields}).Err())
}

func (r *streams) put(t *testing.T, place string, messages ...message) {
	for _, m := range messages {
		fields := []string{"body", m.body}
		for name, value := range m.headers {
			fields = append(fields, name, value)
		}
		r.add(t, place, fields...)
	}
}

func (r *streams) take(t *testing.T, place string) (all []message) {
	entries, err := r.client.XRange(t.Context(), place, "-", "+").Result()
	check(t, err)
	for _, entry := range entries {
		m := message{body: entry.Values["body"].(string), headers: map[string]string{}}
		for name, value := range entry.Values {
			m.headers[name] = value.(string)
		}
		all = append(all, m)
		check(t, r.client.XDel(t.Context(), place, entry.ID).Err())
	}
	return all
}

// anEntryIsAnObjectOfItsFields also takes over a group, in which another consumer has left an entry for long.
func anEntryIsAnObjectOfItsFields(t *testing.T, r *streams) {
	place, ctx := r.create(t), t.Context()
	r.add(t, place, "n", "done long ago")
	check(t, r.client.XGroupCreate(ctx, place, "app", "$").Err())
	r.add(t, place, "z", "1", "a", "\xff", "z", "\"")
	read, err := r.client.XReadGroup(ctx, &redis.XReadGroupArgs{Group: "app", Consumer: "old", Streams: []string{place, ">"}}).Result()
	check(t, err)
	check(t, r.client.Do(ctx, "XCLAIM", place, "app", "old", 0, read[0].Messages[0].ID, "IDLE", 3_600_000).Err())

	n := start(t, r, config(t, r, queueIn+"sources: [{name: s, broker: {connector: c, from: "+place+", group: app, topic: t}}]"))
	n.Equal(string(n.received(1)[0].Payload), `{"z":"1","a":{"reknock_base64":"/w=="},"z":"\""}`)
	n.Eventually("the ack", func() bool { return r.client.XPending(ctx, place, "app").Val().Count == 0 })
}

func fieldsComeOutInTheirOrder(t *testing.T, r *streams) {
	in, out := r.create(t), r.create(t)
	r.add(t, in, "z", "1", "data", "text", "\xff", "\xfe", "body", "not the body", "z", "2")
	n := start(t, r, config(t, r, pushing(r, out, "")+"sources: [{name: s, broker: {connector: c, from: "+in+", body_field: data, queues: [out]}}]"))
	n.Eventually("the push", func() bool { return n.Counts("out").Delivered == 1 })
	entries, err := r.client.Do(t.Context(), "XRANGE", out, "-", "+").Slice()
	check(t, err)
	n.Equal(entries[0].([]any)[1].([]any)[:10], []any{"body", "text", "z", "1", "\xff", "\xfe", "header-body", "not the body", "z", "2"})
}

func TestARedisThatNeverFlushesGetsOneEntry(t *testing.T) {
	t.Parallel()
	r := startRedis(t).(*streams)
	check(t, r.client.ConfigSet(t.Context(), "appendfsync", "no").Err())
	check(t, r.client.Do(t.Context(), "ACL", "SETUSER", "default", "-config").Err())
	n := start(t, r, config(t, r, pushing(r, "place", "")))
	for range 3 {
		n.Equal(n.firstFailure(n.send("1")).Outcome, client.OutcomeDelivered)
	}
	n.Equal(len(r.take(t, "place")), 3)
}
