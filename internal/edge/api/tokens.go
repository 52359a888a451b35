package api

import (
	"context"

	"github.com/reknock/reknock/client"
)

func (a *api) tokenRoutes() {
	post(a, route{
		path:    "token/create",
		scope:   client.ScopeAdmin,
		summary: "Create a token",
		detail:  "The answer is the only place that shows its secret. A token that is limited to queues or tenants cannot manage tokens.",
		example: `{"name":"sms-worker","scopes":["work"],"queues":["sms"]}`,
	}, func(ctx context.Context, c call, in client.Grant) (client.NewToken, error) {
		return a.Tokens.Create(ctx, c.Who, in)
	})

	get(a, route{
		path:    "token/list",
		scope:   client.ScopeAdmin,
		summary: "List tokens",
		detail:  "By name, without their secrets. The token that the server was started with is not among them.",
		example: "limit=20",
	}, func(ctx context.Context, c call, in client.Page) (client.List[client.Token], error) {
		return a.Tokens.List(ctx, c.Who, in)
	})

	post(a, route{
		path:    "token/revoke/{name}",
		scope:   client.ScopeAdmin,
		summary: "Revoke a token",
		detail:  "It is refused on this node at once, and on the others within a second. Its name can be used again.",
		name:    "old-laptop",
		example: `{"reason":"the laptop was lost"}`,
	}, func(ctx context.Context, c call, in client.Action) (client.Token, error) {
		return a.Tokens.Revoke(ctx, c.Who, c.name, in.Reason)
	})
}
