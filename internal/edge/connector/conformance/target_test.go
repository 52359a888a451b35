package conformance

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/testkit/servertest"
)

const traceparent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"

// pushing declares queue out. A mail server is told the place by each payload.
func pushing(r rig, place, more string) string {
	if _, isBroker := r.(brokerRig); !isBroker {
		place = ""
	}
	return fmt.Sprintf("queues: [{name: out, retry: {base: 50ms, max: 200ms, max_attempts: 1000}, push: {connector: {name: c, to: %q, timeout: 5s}%s}}]\n", place, more)
}

// note is a payload that any target takes, with bytes that a parser would change.
func note(place, text string) string {
	return fmt.Sprintf(`{"to": %q, "subject":"s", "text":%q, "n":1.10}`, place, text)
}

func (n node) send(payload string, more ...string) string {
	n.Helper()
	return n.Publish(`{"queues":["out"],` + strings.Join(append(more, `"payload":`+payload), ",") + `}`).Deliveries[0].ID
}

func (n node) await(id string, state client.State) (d client.DeliveryRecord) {
	n.Helper()
	n.Eventually(id+" to be "+string(state), func() bool { d = n.Delivery(id); return d.State == state })
	return d
}

func (n node) firstFailure(id string) (a client.Attempt) {
	n.Helper()
	n.Eventually("an attempt at "+id, func() bool {
		if history := n.Delivery(id).History; len(history) > 0 {
			a = history[0]
		}
		return a.Outcome != ""
	})
	return a
}

func (n node) awaitConnector(state string) (c client.Connector) {
	n.Helper()
	n.Eventually("the connector to be "+state, func() bool {
		c = servertest.All(n.Server, n.Client.Connectors(n.Context()))[0]
		return c.State == state
	})
	return c
}

func aPushArrivesWithItsKey(t *testing.T, r rig) {
	place := r.create(t)
	n := start(t, r, config(t, r, pushing(r, place, "")))
	d := n.await(n.send(note(place, "hello"), `"id":"é 1"`, `"order_key":"ordre é"`, `"traceparent":"`+traceparent+`"`, `"tracestate":"a=b"`), client.StateDelivered)
	got := n.arrived(place, 1)[0]
	n.Equal([]any{got.headers["idempotency-key"], d.Attempts}, []any{d.Key, 1})
	if _, isBroker := r.(brokerRig); isBroker {
		n.Equal(got.body, note(place, "hello"))
		n.Equal([]string{got.headers["traceparent"], got.headers["tracestate"], got.headers["reknock-event-id"]}, []string{traceparent, "a=b", "%C3%A9%201"})
		n.Equal(got.group != "", r.traits().ordered)
	}
	n.Equal(n.awaitConnector(client.SourceHealthy).Kind, r.traits().kind)
	n.Equal(n.Metric(`reknock_connector_up{connector="c"}`), 1.0)
}

// noise does not compress.
func noise(size int) string {
	random, text := rand.New(rand.NewPCG(1, 2)), make([]byte, size)
	for i := range text {
		text[i] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"[random.IntN(64)]
	}
	return string(text)
}

func whatIsTooLargeDiesAlone(t *testing.T, r rig) {
	place := r.create(t)
	n := start(t, r, config(t, r, pushing(r, place, "")))
	n.Post("queue/pause/out", `{"reason":"so that all go together"}`).OK()
	large := n.send(note(place, noise(tooLarge)), `"id":"large"`)
	for range 8 {
		n.send(note(place, noise(tooLarge/4)))
	}
	n.Post("queue/resume/out", `{"reason":"r"}`).OK()
	want := client.Counts{Delivered: 9}
	if r.traits().small {
		d := n.await(large, client.StateDead)
		n.Equal([]any{d.DeadReason, d.Class, d.MaybeSent}, []any{"permanent", "too_large", false})
		want = client.Counts{Delivered: 8, Dead: 1}
	}
	n.Eventually("the others", func() bool { return n.Counts("out") == want })
	n.Equal(len(n.arrived(place, want.Delivered)), want.Delivered)
}

func aMissingDestinationIsUnavailable(t *testing.T, r brokerRig) {
	n := start(t, r, config(t, r, pushing(r, "nowhere", "")))
	a := n.firstFailure(n.send("1"))
	if r.traits().makesPlaces {
		n.Equal(a.Outcome, client.OutcomeDelivered)
		return
	}
	n.Equal([]any{a.Outcome, a.Class, a.MaybeSent}, []any{client.Outcome(client.Unavailable), "unroutable", false})
	n.Contains(n.awaitConnector(client.SourceDown).Error, "no push is getting through")
}

func aWrongLoginIsUnavailable(t *testing.T, r rig) {
	place, want := r.create(t), []any{client.Outcome(client.Unavailable), r.traits().wrongLogin, false}
	n := start(t, r, configWith(t, r, r.connector("not-"+password, r.files().trust()), pushing(r, place, "")))
	id := n.send(note(place, "hello"))
	if r.traits().wrongLogin == "" {
		want = []any{client.OutcomeDelivered, "", false}
	} else {
		n.awaitConnector(client.SourceDown)
	}
	a := n.firstFailure(id)
	n.Equal([]any{a.Outcome, a.Class, a.MaybeSent}, want)
	shown := n.Logged() + n.Metrics() + n.Get("connector/list").Body + n.Get("queue/list").Body + n.Get("delivery/get/"+id).Body + n.Get("audit/list").Body
	n.Lacks(shown, "s3cret")
}

func aStrangeCertificateIsRefused(t *testing.T, r rig) {
	place := r.create(t)
	n := start(t, r, configWith(t, r, r.connector(password, "{}"), pushing(r, place, "")))
	a := n.firstFailure(n.send(note(place, "hello")))
	n.Equal([]any{a.Outcome, a.Class, a.MaybeSent}, []any{client.Outcome(client.Unavailable), "tls", false})
	n.Contains(n.awaitConnector(client.SourceDown).Error, "certificate")
}

// aRestartLosesNothing kills the broker under traffic in both directions, and starts a second node while it is away.
func aRestartLosesNothing(t *testing.T, r rig, out, in string) {
	var more string
	broker, isBroker := r.(brokerRig)
	if isBroker {
		more = receiving(r, in, "queues: [in]")
	}
	n := start(t, r, config(t, r, pushing(r, out, "")+more))
	n.Set(`{"name":"in"}`)
	_, err := n.Client.SetQueue(n.Context(), client.QueueSettings{Name: "away", Retry: client.Retry{MaxAttempts: 1}, Push: n.Options.Config.Queues[0].Push})
	n.Check(err)
	n.await(n.send(note(out, "first")), client.StateDelivered)
	const total = 60
	if isBroker {
		broker.put(t, in, numbered(0, total/2)...)
	}
	for i := 1; i < total; i++ {
		if n.send(note(out, fmt.Sprint(i))); i == total/2 {
			r.stop()
		}
	}
	n.awaitConnector(client.SourceDown)
	a := n.firstFailure(n.Publish(`{"queues":["away"],"payload":` + note(out, "x") + `}`).Deliveries[0].ID)
	n.Equal([]any{a.Class, a.MaybeSent}, []any{"connection", false})
	late := start(t, r, config(t, r, ""))
	late.awaitConnector(client.SourceDown)
	late.Do(http.MethodGet, "/readyz", "", "").OK()

	r.start(t)
	if isBroker {
		broker.put(t, in, numbered(total/2, total)...)
		n.Eventually("all events", func() bool { return n.Counts("in").Pending >= total })
		n.Equal(n.Counts("in").Pending, total)
	}
	n.Eventually("all pushes", func() bool {
		n.Post("provider/probe/out", `{"reason":"it is back"}`)
		return n.Counts("out") == client.Counts{Delivered: total}
	})
	keys := map[string]bool{}
	n.Eventually("a message for each push", func() bool {
		for _, m := range r.take(t, out) {
			keys[m.headers["idempotency-key"]] = true
		}
		return len(keys) == total
	})
	late.awaitConnector(client.SourceHealthy)
}

func wakeUpsRunEachAttemptOnce(t *testing.T, r brokerRig) {
	place := r.create(t)
	n := start(t, r, config(t, r, strings.Replace(pushing(r, place, ", settle: consumer"), "name: out,", "name: out, lease: 5s,", 1)))
	id, runs := n.send(`{"phone":"+12025550142"}`, `"headers":{"phone":"+12025550142"}`), []int{}
	wake := func(m message, outcome error) bool {
		w, err := client.ReadWakeUp([]byte(m.body))
		n.Check(err)
		ran, err := n.Client.Wake(n.Context(), w.Queue, w.Receipt, func(_ context.Context, work *client.Work) error {
			n.Contains(string(work.Payload), work.Headers["phone"], "phone")
			runs = append(runs, work.Attempt)
			return outcome
		}, client.WakeOptions{Log: slog.New(slog.DiscardHandler)})
		n.Check(err)
		return ran
	}
	lost := n.arrived(place, 1)[0]
	n.Lacks(fmt.Sprint(lost), "phone")
	second := n.arrived(place, 1)[0]
	n.Equal([]bool{wake(lost, nil), wake(second, errors.New("not yet")), wake(second, nil)}, []bool{false, true, false})
	third := n.arrived(place, 1)[0]
	n.Equal([]bool{wake(third, nil), wake(third, nil)}, []bool{true, false})
	n.Equal(runs, []int{2, 3})
	n.Equal(n.Outcomes(id), []string{"lease_expired", "transient", "delivered"})
}
