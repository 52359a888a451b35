package conformance

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/testkit/servertest"
	"github.com/reknock/reknock/internal/testkit/storetest"
)

func (n node) adopt(dlq string, limit int) client.Adopted {
	n.Helper()
	return servertest.As[client.Adopted](n.Post("queue/dlq/adopt/out", fmt.Sprintf(`{"from":%q,"limit":%d,"reason":"to sort them"}`, dlq, limit)))
}

func (n node) dead() []client.Delivery {
	return servertest.All(n.Server, n.Client.DLQ(n.Context(), "out", client.Selector{}))
}

func deadLettersAreAdoptedAndRedrivenWithinTheCap(t *testing.T, r deadLetterRig) {
	for _, store := range storetest.Kinds[:2] {
		t.Run(store.Name, func(t *testing.T) {
			began := time.Now().Truncate(time.Second)
			place, dlq := r.createWithDLQ(t)
			original := message{id: "m0", group: "g0", body: "not JSON\n", headers: map[string]string{"tenant": "7", "traceparent": traceparent}}
			r.put(t, place, append([]message{original}, numbered(1, 14)...)...)
			r.reject(t, place, 14)
			n := startOn(t, r, config(t, r, strings.Replace(pushing(r, place, ""), "name: out,", "name: out, max_redrives: 2,", 1)), store.New(t))

			n.Post("queue/dlq/adopt/out", `{"from":"nowhere","limit":1,"reason":"r"}`).Refused(client.CodeNotFound, "nowhere")
			n.Post("queue/dlq/adopt/out", `{"from":"`+place+`","limit":1,"reason":"r"}`).Refused(client.CodeInvalid, "dead-letter queue")
			n.Equal(n.adopt(dlq, 1), client.Adopted{New: 1, More: true})
			d := n.dead()[0]
			n.Equal([]any{d.DeadReason, d.Class, d.Attempts, d.FirstAttemptAt.Std().Before(began)}, []any{"imported", r.traits().class, 1, false})
			headers, err := n.Client.Headers(t.Context(), d.ID, "")
			n.Equal([]any{headers["tenant"], err}, []any{"7", nil})
			n.Equal(n.adopt(dlq, 100), client.Adopted{New: 13})
			n.Equal(len(n.Audit(client.AuditFilter{Action: "adopt"})), 14)

			for round := 1; round <= 2; round++ {
				n.Equal(n.Redrive("out", `"delivery_ids":["`+d.ID+`"]`).Selected, 1)
				n.await(d.ID, client.StateDelivered)
				got := n.arrived(place, 1)[0]
				n.Equal([]string{got.body, got.headers["tenant"], got.headers["traceparent"]}, []string{original.body, "7", traceparent})
				n.Equal(got.group == "g0", r.traits().ordered)

				// A consumer passes the headers on to another message. Then that dies, and two copies of this one.
				r.put(t, place, message{body: "another", headers: got.headers}, got, got)
				r.reject(t, place, 3)
				n.Equal(n.adopt(dlq, 100), client.Adopted{New: 1, Again: 1, Known: 1})
				n.Equal([]any{n.Delivery(d.ID).State, n.Delivery(d.ID).Redrives}, []any{client.StateDead, round})
			}
			n.Equal(n.Redrive("out", `"delivery_ids":["`+d.ID+`"]`).Refused.RedriveLimit, 1)
			n.Equal(n.Outcomes(d.ID), []string{"imported", "delivered", "imported", "delivered", "imported"})
			n.Equal(n.Counts("out"), client.Counts{Dead: 16})

			successor := r.create(t)
			n.Options.Config.Queues[0].Push.Connector.To = successor
			n.Restart()
			n.Act("replay", d.ID, `"force":true`).OK()
			n.Equal(n.arrived(successor, 1)[0].headers["tenant"], "7")
		})
	}
}

func theCommandAdoptsUpToItsLimit(t *testing.T, r *rabbit) {
	place, dlq := r.createWithDLQ(t)
	r.put(t, place, numbered(0, 300)...)
	r.reject(t, place, 300)
	n := start(t, r, config(t, r, pushing(r, place, "")))
	for _, want := range []string{"Adopted 270 messages: 270 new, 0 dead again, 0 known already.\nThere may be more.\n", "Adopted 30 messages: 30 new, 0 dead again, 0 known already.\nNext:"} {
		adopt := exec.Command(os.Args[0], "adopt", "out", "--from", dlq, "--limit", "270", "--reason", "r", "--url", n.OnLoopback())
		adopt.Env = []string{"REKNOCK_TOKEN=" + servertest.Token}
		out, err := adopt.Output()
		n.Check(err)
		n.Contains(string(out), want)
	}
	n.Equal([]any{n.Counts("out"), len(r.get(t, dlq))}, []any{client.Counts{Dead: 300}, 0})
}
