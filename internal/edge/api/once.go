package api

import (
	"context"

	"github.com/reknock/reknock/client"
)

func (a *api) onceRoutes() {
	post(a, route{
		path:    "once/begin",
		scope:   client.ScopeWork,
		summary: "Ask to begin an effect",
		detail: "An effect has a key of the worker's choosing within its queue, and one holder at a time. It is kept " +
			"for as long as any delivery that has asked for it. Safe to repeat.",
		example: `{"key":"charge:42",` + exampleReceipt + `}`,
	}, func(ctx context.Context, c call, in client.BeginRequest) (client.Effect, error) {
		return a.Dispatcher.Begin(ctx, c.Who, in)
	})

	post(a, route{
		path:    "once/finish",
		scope:   client.ScopeWork,
		summary: "Report whether an effect has happened",
		detail: "That it has is accepted from any receipt that began it, even a stale one, and the first result stands. " +
			"That it has not makes it fresh again if the holder says so, and otherwise changes nothing. Safe to repeat.",
		example: `{"key":"charge:42",` + exampleReceipt + `,"applied":true,"result":{"charge":"ch_1"}}`,
	}, func(ctx context.Context, c call, in client.FinishRequest) (client.Finished, error) {
		return a.Dispatcher.Finish(ctx, c.Who, in)
	})
}
