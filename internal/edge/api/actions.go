package api

import (
	"cmp"
	"context"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/recovery"
)

// action adds a route that does something to one delivery, and answers with it.
func action[In any](a *api, r route, of func(In) recovery.Action) {
	r.scope = cmp.Or(r.scope, client.ScopeOperate)
	post(a, r, func(ctx context.Context, c call, in In) (client.Delivery, error) {
		acted, err := a.Recovery.Act(ctx, c.Who, c.name, of(in))
		return acted.Delivery, err
	})
}

func (a *api) actionRoutes() {
	const noted = " During an attempt the request is noted, and takes effect unless that attempt is acked."
	action(a, route{
		path:    "delivery/pause/{id}",
		summary: "Pause a delivery",
		detail:  "It gets no attempt until it is resumed." + noted + " If the attempt ends in a death, the delivery is dead.",
		name:    "dlv_1",
		example: `{"reason":"the customer is checking the address"}`,
	}, recovery.Pause)

	action(a, route{
		path:    "delivery/resume/{id}",
		summary: "Resume a paused delivery",
		detail:  "It is due when it would have been.",
		name:    "dlv_1",
		example: `{"reason":"the address is right"}`,
	}, recovery.Resume)

	action(a, route{
		path:    "delivery/cancel/{id}",
		summary: "Cancel a delivery",
		detail:  "For one that is waiting or paused." + noted,
		name:    "dlv_1",
		example: `{"reason":"the order was withdrawn"}`,
	}, recovery.Cancel)

	action(a, route{
		path:    "delivery/resolve/{id}",
		summary: "Record that a dead delivery did arrive",
		detail:  "For when the provider confirms it. It ends as delivered, without another attempt.",
		name:    "dlv_2",
		example: `{"reason":"the provider has it in its log"}`,
	}, recovery.Resolve)

	action(a, route{
		path:    "delivery/replay/{id}",
		scope:   client.ScopeRetry,
		summary: "Attempt a delivery now",
		detail:  "Of a dead one this is a redrive of one, with the same key. A waiting one becomes due; that and force need the scope operate.",
		name:    "dlv_2",
		example: `{"reason":"the customer is on the phone"}`,
	}, recovery.Replay)

	action(a, route{
		path:    "delivery/correct/{id}",
		summary: "Replace the payload of one delivery",
		detail:  "The event and its other deliveries stay as they are, and so does this one's state: a dead one needs a replay next.",
		name:    "dlv_2",
		example: `{"reason":"a digit was missing","payload":{"to":"+15550100"}}`,
	}, recovery.Correct)
}

func (a *api) privacyRoutes() {
	get(a, route{
		path:    "delivery/payload/{id}",
		scope:   client.ScopeReveal,
		summary: "Reveal the payload of a delivery",
		detail:  "The answer is its bytes, as corrected if they were. Each call is audited.",
		name:    "dlv_2",
		example: "reason=ticket-311",
	}, func(ctx context.Context, c call, in client.RevealQuery) (payload, error) {
		revealed, err := a.Recovery.Reveal(ctx, c.Who, c.name, in.Reason)
		return revealed.Payload, err
	})

	get(a, route{
		path:    "delivery/headers/{id}",
		scope:   client.ScopeReveal,
		summary: "Reveal the headers of a delivery",
		detail:  "They are those of its event. Each call is audited.",
		name:    "dlv_2",
		example: "reason=ticket-311",
	}, func(ctx context.Context, c call, in client.RevealQuery) (client.RevealedHeaders, error) {
		revealed, err := a.Recovery.Reveal(ctx, c.Who, c.name, in.Reason)
		return client.RevealedHeaders{Headers: revealed.Headers.Map()}, cmp.Or(err, revealed.HeadersErr)
	})

	post(a, route{
		path:    "event/erase",
		scope:   client.ScopeOperate,
		summary: "Erase the payloads of an event or an entity",
		detail: "Removes payloads, headers, corrections, results, reply excerpts and error texts for good, cancels live and dead " +
			"deliveries, and keeps the record. Safe to repeat. A token that is limited to queues cannot erase.",
		example: `{"entity":"shipment:41","reason":"privacy request 1093"}`,
	}, func(ctx context.Context, c call, in client.EraseRequest) (client.Erased, error) {
		return a.Recovery.Erase(ctx, c.Who, in)
	})
}
