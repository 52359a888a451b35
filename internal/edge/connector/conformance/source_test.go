package conformance

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/server"
	"github.com/reknock/reknock/internal/testkit/servertest"
	"github.com/reknock/reknock/internal/testkit/storetest"
)

// receiving declares a source that is named like its place, and so has a group to itself.
func receiving(r rig, place, more string) string {
	return fmt.Sprintf("sources: [{name: %s, broker: {connector: c, from: %[1]s, %s %s}}]\n", place, r.traits().source, more)
}

const queueIn = "queues: [{name: in, topics: [t]}]\n"

func numbered(from, to int) (list []message) {
	for i := from; i < to; i++ {
		list = append(list, message{id: fmt.Sprint("m", i), body: fmt.Sprint(i)})
	}
	return list
}

// received acks the deliveries of queue in until there have been so many.
func (n node) received(count int) (leases []client.Lease) {
	n.Helper()
	n.Eventually(fmt.Sprint(count, " events"), func() bool {
		for _, lease := range n.Due("in") {
			n.Ack(lease)
			leases = append(leases, lease)
		}
		return len(leases) >= count
	})
	return leases
}

func (n node) source() client.Source {
	return servertest.All(n.Server, n.Client.Sources(n.Context()))[0]
}

func messagesBecomeEvents(t *testing.T, r brokerRig) {
	place := r.create(t)
	named := message{body: `{"a": 1.10}`, group: "g", headers: map[string]string{"X-Id": "7", "about": "order:1", "shop": "acme", "rank": "2", "traceparent": traceparent}}
	twin := message{body: `"twin"`, group: "g"}
	r.put(t, place, named, named, twin, twin, message{id: "own", body: "2", group: "g", headers: map[string]string{"x-id": strings.Repeat("long", 100)}})
	n := start(t, r, config(t, r, queueIn+receiving(r, place, "topic: t, id_header: x-id, entity_header: about, tenant_header: shop, priority_header: rank")))

	leases := n.received(4)
	n.Equal([]any{leases[0].Tenant, leases[0].Priority, leases[1].Tenant}, []any{"acme", 2, ""})
	var payloads []string
	for _, lease := range leases {
		payloads = append(payloads, string(lease.Payload))
	}
	n.Equal(payloads, []string{named.body, twin.body, twin.body, "2"})
	n.Equal([]string{leases[0].EventID, leases[0].Entity, leases[0].Topic, leases[0].Traceparent}, []string{place + ":7", "order:1", "t", traceparent})
	n.Equal(n.Delivery(leases[0].DeliveryID).OrderKey == "g", r.traits().ordered)
	n.Equal(strings.HasPrefix(leases[1].EventID, place+":"), !r.traits().publishedID)
	n.Eventually("health", func() bool { return n.source().State == client.SourceHealthy })
	n.Equal(n.source().SetAside, 0)
}

func anyBodyComesOutAsItWentIn(t *testing.T, r brokerRig) {
	bodies := []string{
		" {\"b\":1, \"a\":1e400, \"a\":\"\\u00e9\"}\r\n", "plain <text> é\n", `{"cut":`, "\ufeff1", `{"reknock_text":"a look-alike"}`,
		strings.Repeat("[", 600) + strings.Repeat("]", 600),
	}
	if !r.traits().textOnly {
		bodies = append(bodies, "", "\x00\xff\xfe", "\"\xff\"", strings.Repeat("\x01", 500))
	}
	in, out := r.create(t), r.create(t)
	for _, body := range bodies {
		r.put(t, in, message{body: body})
	}
	n := start(t, r, config(t, r, pushing(r, out, "")+receiving(r, in, "queues: [out]")))
	var got []string
	for _, m := range n.arrived(out, len(bodies)) {
		got = append(got, m.body)
	}
	n.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(bodies)))
}

func whatIsRefusedIsSetAside(t *testing.T, r brokerRig) {
	place, sameID := r.create(t), map[string]string{"id": "1"}
	r.put(t, place, message{body: "1", headers: sameID}, message{body: "another", headers: sameID}, message{body: "3"})
	n := start(t, r, config(t, r, queueIn+receiving(r, place, "topic: t, id_header: id")))
	n.Equal(string(n.received(2)[1].Payload), "3")
	n.Eventually("the count", func() bool { return n.source().SetAside == 1 })
	aside := n.arrived(n.source().SetAsideIn, 1)[0]
	n.Equal([]string{aside.body, aside.headers["id"]}, []string{"another", "1"})
	n.Contains(aside.headers["reknock-error"], "event_conflict")
	n.Contains(n.Logged(), "message set aside")
	n.Lacks(n.Logged(), `\"another\"`)
}

// eachSourceOfALogGetsAllFromItsOwnStart has one more, which holds a message that nobody subscribes to.
func eachSourceOfALogGetsAllFromItsOwnStart(t *testing.T, r brokerRig) {
	place := r.create(t)
	r.put(t, place, message{body: "1"})
	since := time.Now().Truncate(time.Millisecond).Add(2 * time.Millisecond)
	source := func(name, more string) string {
		return fmt.Sprintf("{name: %s-%s, broker: {connector: c, from: %[1]s, %[3]s %s}}", place, name, r.traits().source, more)
	}
	file := config(t, r, "queues: [{name: all}, {name: in}]\nsources: ["+source("a", "queues: [in], since: "+client.Time(since).String())+", "+
		source("b", "queues: [all]")+", "+source("c", "topic: unheard")+"]")
	n := start(t, r, file)
	n.Eventually("the first source", func() bool { return n.source().State == client.SourceHealthy && time.Now().After(since) })
	n.Stop()
	r.put(t, place, message{body: "2"})
	n.Start()
	n.Equal(string(n.received(1)[0].Payload), "2")
	n.Eventually("both", func() bool { return n.Counts("all").Pending == 2 })
}

// aKillBeforeTheAckLosesNothing has one process die before its commit, and the next one after.
func aKillBeforeTheAckLosesNothing(t *testing.T, r brokerRig) {
	place, db := r.create(t), storetest.SQLite.New(t)
	file := config(t, r, queueIn+receiving(r, place, "topic: t"))
	r.put(t, place, numbered(0, 25)...)
	for _, moment := range []string{"received", "published"} {
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
		out, err := exec.CommandContext(ctx, os.Args[0], dieCommand, file, db, moment).CombinedOutput()
		if cancel(); string(out) != moment {
			t.Fatalf("the process did not get to %s (%v): %s", moment, err, out)
		}
	}
	n := startOn(t, r, file, db)
	// Those that were committed may come again in several batches, and after all the others.
	n.Eventually("all to come again", func() bool {
		lines := regexp.MustCompile(`"published","event_id":"[^"]+"`).FindAllString(n.Logged(), -1)
		return len(slices.Compact(slices.Sorted(slices.Values(lines)))) == 25
	})
	n.Equal(strings.Contains(n.Logged(), `"duplicate":true`), true)
	n.Equal(len(n.received(25)), 25)
	n.Stop()

	// All has been acknowledged, so another store gets none of it.
	r.put(t, place, message{body: `"last"`})
	n.Equal(string(start(t, r, file).received(1)[0].Payload), `"last"`)
}

const dieCommand = "die"

// serveUntilKilled is a process of its own, which kills itself as the server logs a message.
func serveUntilKilled(configFile, db, message string) {
	log := slog.New(slog.NewTextHandler(io.Discard, &slog.HandlerOptions{Level: slog.LevelDebug, ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
		if a.Key == slog.MessageKey && a.Value.String() == message {
			fmt.Print(message)
			self, _ := os.FindProcess(os.Getpid())
			_ = self.Kill()
			select {}
		}
		return a
	}}))
	config, configErr := server.LoadConfig(configFile, nil)
	listener, listenErr := net.Listen("tcp", "127.0.0.1:0")
	s, err := server.Open(context.Background(), server.Options{DB: db, Token: servertest.Token, Config: config, Log: log})
	if err = cmp.Or(configErr, listenErr, err); err == nil {
		err = s.Serve(context.Background(), listener)
	}
	panic(err)
}
