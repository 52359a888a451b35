package conformance

import (
	"testing"

	"github.com/reknock/reknock/client"
)

// forged would pass for Reknock's own headers, or for the body.
func forged() map[string]string {
	return map[string]string{"Idempotency-Key": "forged", "reknock-attempt": "forged", "Reknock-Receipt": "forged"}
}

func (n node) checkOwnHeaders(got message, key string) {
	n.Helper()
	n.Equal([]string{got.headers["idempotency-key"], got.headers["reknock-attempt"]}, []string{key, "1"})
	for name, value := range got.headers {
		if value == "forged" {
			n.Error(name, "has been forged")
		}
	}
}

func attributesReachWorkersAndTargets(t *testing.T, r brokerRig) {
	in, out, headers := r.create(t), r.create(t), forged()
	headers["locale"], headers["trace"] = "de-CH é", "private\nlines"
	r.put(t, in, message{body: "1", headers: headers})
	n := start(t, r, config(t, r, pushing(r, out, "")))
	n.Set(`{"name":"in"}`)
	n.Stop()
	n = startOn(t, r, config(t, r, pushing(r, out, "")+receiving(r, in, "queues: [in, out]")), n.Options.DB)

	lease, got := n.received(1)[0], n.arrived(out, 1)[0]
	n.Equal(lease.Headers, headers)
	n.Equal([]string{got.headers["locale"], got.headers["trace"]}, []string{headers["locale"], headers["trace"]})
	event, err := n.Client.Event(t.Context(), lease.EventID)
	n.Check(err)
	n.checkOwnHeaders(got, event.Deliveries[1].Key)
	n.Lacks(n.Logged(), "private")
}

func publishedHeadersGoWithThePayload(t *testing.T, r brokerRig) {
	place, bystander := r.create(t), r.create(t)
	n := start(t, r, config(t, r, pushing(r, place, "")))
	d := n.await(n.send("1", `"headers":{"locale":"de","idempotency-key":"forged","REKNOCK-ATTEMPT":"forged","body":"2","CC":"`+bystander+`"}`), client.StateDelivered)
	got := n.arrived(place, 1)[0]
	n.Equal([]string{got.body, got.headers["locale"]}, []string{"1", "de"})
	n.checkOwnHeaders(got, d.Key)
}
