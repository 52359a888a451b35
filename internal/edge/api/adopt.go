package api

import (
	"context"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/recovery"
)

func (a *api) adoptRoutes() {
	post(a, route{
		path:    "queue/dlq/adopt/{queue}",
		scope:   client.ScopeAdmin,
		summary: "Take a broker's dead letters in",
		detail: "The queue must push to RabbitMQ or SQS. Each message becomes a dead delivery, and is then removed from the broker. " +
			"A redrive sends it back to the queue that it died in. Call it again while the answer says more.",
		name:    "orders",
		example: `{"from":"orders-dlq","limit":1000,"reason":"to sort what died in the incident"}`,
	}, func(ctx context.Context, c call, in client.AdoptRequest) (client.Adopted, error) {
		return a.Adopter.Adopt(ctx, c.Who, c.name, in)
	})

	post(a, route{
		path:    "queue/dlq/import/{queue}",
		scope:   client.ScopeOperate,
		summary: "Make dead deliveries of up to 1,000 pieces of work that failed elsewhere",
		detail:  "For what the server has no connector to, such as BullMQ. The items of the answer are in the same order. Safe to repeat.",
		name:    "sms",
		example: `{"items":[{"id":"job:17","payload":{"n":17},"class":"timeout","attempts":5}],"reason":"from the old queue"}`,
	}, func(ctx context.Context, c call, in client.ImportRequest) (client.Results[client.Imported], error) {
		letters := make([]recovery.Letter, len(in.Items))
		for i, item := range in.Items {
			letters[i].DeadLetter = item
		}
		results, err := a.Recovery.Import(ctx, c.Who, c.name, "import", in.Reason, letters)
		return client.Results[client.Imported]{Items: results}, err
	})
}
