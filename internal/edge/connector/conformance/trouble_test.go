package conformance

import (
	"fmt"
	"strings"
	"testing"

	"github.com/reknock/reknock/client"
)

// The cases of this file are about a broker that answers, while work is not getting through.

// aFaultOfAllKillsNothingAndIsNotHealthy has the default timeout, so that a push may wait for its confirm.
func aFaultOfAllKillsNothingAndIsNotHealthy(t *testing.T, r rig) {
	const total = 12
	place := r.create(t)
	n := start(t, r, config(t, r, strings.NewReplacer(", timeout: 5s", "", "base: 50ms, max: 200ms", "base: 1s, max: 1s").Replace(pushing(r, place, ""))))
	n.awaitConnector(client.SourceHealthy)
	mend := r.refuseAll(t)
	n.Post("queue/pause/out", `{"reason":"so that all go together"}`).OK()
	for i := range total {
		n.send(note(place, fmt.Sprint(i)))
	}
	n.Post("queue/resume/out", `{"reason":"r"}`).OK()
	down := n.awaitConnector(client.SourceDown)
	n.Eventually("the provider to be down", func() bool {
		n.send(note(place, "later"), `"id":"later `+fmt.Sprint(min(n.Counts("out").Retrying, 4))+`"`)
		return strings.Contains(n.Get("provider/get/out").Body, `"state":"down"`)
	})
	n.Equal(n.awaitConnector(client.SourceDown).Since, down.Since)

	mend()
	var counts client.Counts
	n.Eventually("all pushes", func() bool {
		n.Post("provider/probe/out", `{"reason":"it is mended"}`)
		counts = n.Counts("out")
		return counts.Pending+counts.Retrying+counts.Leased == 0
	})
	n.Equal([]int{counts.Dead, len(n.arrived(place, counts.Delivered))}, []int{0, counts.Delivered})
	n.awaitConnector(client.SourceHealthy)
}

// aSourceDrainsABrokerThatTakesNothing has a message that it cannot set aside meanwhile, and a restart.
func aSourceDrainsABrokerThatTakesNothing(t *testing.T, r brokerRig) {
	place, sameID := r.create(t), map[string]string{"id": "1"}
	n := start(t, r, config(t, r, receiving(r, place, "topic: t")))
	n.awaitSource(client.SourceDown) // it has made its group
	n.Publish(`{"id":"` + place + `:1","topic":"t","allow_unrouted":true,"payload":0}`)
	n.Stop()
	r.put(t, place, message{body: "1"}, message{body: "another", headers: sameID}, message{body: "3"})
	mend := r.refuseAll(t)
	n = startOn(t, r, config(t, r, queueIn+receiving(r, place, "topic: t, id_header: id")), n.Options.DB)
	n.received(2)
	n.Contains(n.awaitSource(client.SourceDown).Error, "cannot be set aside")
	n.stuckFor(0)
	n.Stop()

	mend()
	n.Start()
	n.Eventually("the count", func() bool { return n.source().SetAside > 0 })
	aside := n.arrived(n.source().SetAsideIn, 1)
	n.Equal([]any{len(aside), aside[0].body}, []any{1, "another"})
	n.awaitSource(client.SourceHealthy)
}

// placesThatAreMadeAgainAreFound remakes one at a time. kfake panics at a request for two topics that it no longer has.
func placesThatAreMadeAgainAreFound(t *testing.T, r brokerRig) {
	in, out, aside := r.create(t), r.create(t), r.create(t)
	n := start(t, r, config(t, r, pushing(r, out, "")+receiving(r, in, "queues: [out], id_header: id, set_aside: "+aside)))
	for round, remade := range []string{"", out, aside, in} {
		if remade != "" {
			r.remake(t, remade)
		}
		sameID := map[string]string{"id": fmt.Sprint(round)}
		r.put(t, in, message{body: fmt.Sprint(round), headers: sameID}, message{body: "another", headers: sameID})
		n.Equal([]string{n.arrived(out, 1)[0].body, n.arrived(aside, 1)[0].body}, []string{fmt.Sprint(round), "another"})
		n.Eventually("the end of the round", func() bool {
			return n.Counts("out").Delivered == round+1 && n.source().State == client.SourceHealthy && n.source().OldestAge == 0
		})
	}
}
