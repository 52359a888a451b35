package connector

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/auth"
	"github.com/reknock/reknock/internal/catalog"
	"github.com/reknock/reknock/internal/delivery"
	"github.com/reknock/reknock/internal/limit"
	"github.com/reknock/reknock/internal/recovery"
	"github.com/reknock/reknock/internal/refuse"
)

// adoptTime is when a call stops taking more, so that it answers before a client or a proxy gives up.
const adoptTime = 10 * time.Second

// Adopter takes the dead letters of brokers in.
type Adopter struct {
	Targets  *Targets
	Catalog  *catalog.Catalog
	Recovery *recovery.Recovery
}

// adoption is one call of Adopt.
type adoption struct {
	*Adopter
	client.AdoptRequest
	client.Adopted
	who   auth.Caller
	queue string
	to    client.Destination
	link  *link
	inbox Inbox
}

// Adopt moves messages from a dead-letter queue into the DLQ of a queue that pushes to the same broker.
// The broker is acknowledged after each commit, so a call that fails has lost nothing, and may be made again.
func (a *Adopter) Adopt(ctx context.Context, who auth.Caller, queue string, request client.AdoptRequest) (client.Adopted, error) {
	run := adoption{Adopter: a, AdoptRequest: request, who: who, queue: queue}
	if err := run.open(ctx); err != nil {
		return client.Adopted{}, err
	}
	defer run.inbox.Close()
	for taken, began := 0, time.Now(); taken < request.Limit && time.Since(began) < adoptTime; {
		n, err := run.take(ctx, min(request.Limit-taken, perFetch))
		if taken, run.More = taken+n, n > 0; n == 0 || err != nil {
			return run.Adopted, err
		}
	}
	return run.Adopted, nil
}

func (a *adoption) open(ctx context.Context) error {
	_, reasonErr := refuse.UnlessReason(a.Reason)
	err := cmp.Or(a.who.NeedsEverything(), reasonErr, refuse.UnlessID("from", a.From), refuse.UnlessCount("limit", a.Limit, limit.Batch))
	if err != nil {
		return err
	}
	broker, err := a.broker(ctx)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, callTime)
	defer cancel()
	a.inbox, err = broker.OpenDLQ(ctx, Subscription{From: a.From, SetAside: broker.SetAsideName(a.From)})
	return a.explain(err)
}

func (a *adoption) broker(ctx context.Context) (broker DeadLetterBroker, _ error) {
	q, err := a.Catalog.Get(ctx, a.who, a.queue)
	if err != nil {
		return nil, err
	}
	if q.Push != nil && q.Push.Settle != client.SettleByConsumer && a.Targets.links[q.Push.Connector.Name] != nil {
		a.to, a.link = q.Push.Connector, a.Targets.links[q.Push.Connector.Name]
		broker, _ = a.link.Driver.(DeadLetterBroker)
	}
	if broker == nil {
		return nil, refuse.With(client.CodeWrongState, "queue %[1]s must push messages to RabbitMQ or SQS, or it could not redrive them; "+
			"run: reknock queue set %[1]s --connector NAME --to ORIGINAL_QUEUE --settle target", a.queue)
	} else if queueName(a.From) == queueName(a.to.To) && a.to.Exchange == "" {
		return nil, refuse.Invalid("from", "is the queue that %s pushes to; name its dead-letter queue", a.queue)
	}
	return broker, nil
}

// explain turns the broker's failure into the caller's.
func (a *adoption) explain(err error) error {
	if err == nil {
		return nil
	}
	code := client.CodeConnectorFailed
	if ClassOf(err) == ClassUnroutable {
		code = client.CodeNotFound
	}
	return refuse.With(code, "connector %s: %s; what has not been adopted is still in the broker", a.link.Name, a.link.hide(err.Error()))
}

func (a *adoption) take(ctx context.Context, most int) (int, error) {
	bounded, cancel := context.WithTimeout(ctx, callTime)
	defer cancel()
	fetched, err := a.inbox.Fetch(bounded, most)
	if len(fetched) == 0 || err != nil {
		return 0, a.explain(err)
	}
	letters := make([]recovery.Letter, len(fetched))
	for i, in := range fetched {
		letters[i] = a.read(in)
	}
	results, err := a.Recovery.Import(ctx, a.who, a.queue, "adopt", a.Reason, letters)
	if err != nil {
		return 0, err
	}
	return len(fetched), a.explain(a.settle(ctx, fetched, results))
}

// settle acknowledges all that it can, or those without an id would be adopted twice.
func (a *adoption) settle(ctx context.Context, fetched []Incoming, results []client.Imported) (err error) {
	counts := map[string]*int{client.ImportedNew: &a.New, client.ImportedAgain: &a.Again, client.ImportedKnown: &a.Known, client.ImportedLive: &a.Live}
	var done []Incoming
	for i, result := range results {
		if result.Error == nil {
			*counts[result.Result]++
		} else if asideErr := a.setAside(ctx, fetched[i], result.Error); asideErr != nil {
			err = asideErr
			continue
		}
		if result.Result != client.ImportedLive {
			done = append(done, fetched[i])
		}
	}
	return cmp.Or(err, ack(ctx, a.inbox, done))
}

func (a *adoption) setAside(ctx context.Context, in Incoming, refusal *client.Error) error {
	a.SetAsideIn = a.link.Driver.(Broker).SetAsideName(a.From)
	if err := setAside(ctx, a.inbox, in, refusal); err != nil {
		return fmt.Errorf("a message cannot be set aside in %s: %w", a.SetAsideIn, err)
	}
	a.SetAside, a.Problem = a.SetAside+1, refusal.Detail
	return nil
}

func (a *adoption) read(in Incoming) recovery.Letter {
	death := in.Death
	k := kept{Kind: a.link.Kind, Attributes: death.Attributes}
	if queueName(death.Origin) != queueName(a.to.To) || a.to.Exchange != "" { // or else it follows the queue's target
		k.Origin = death.Origin
	}
	attributes, err := json.Marshal(k)
	l := recovery.Letter{Attributes: string(attributes), Refusal: in.unfit(), DeadLetter: client.DeadLetter{
		ID: a.queue + ":" + client.NewID(), Payload: payloadOf(in.Body), Entity: asID("", in.ID), Class: death.Class,
		Error: "found in " + queueName(a.From), Attempts: death.Count, FirstFailedAt: client.Time(death.First),
		// One without a time may be a new death, and must not be dropped as one that is known.
		DiedAt: client.Time(cmp.Or(death.First, time.Now())),
	}}
	if err != nil {
		l.Refusal = refuse.With(client.CodeInvalid, "its attributes cannot be stored")
	}
	if in.ID != "" { // a publisher may use an id again, and an exchange gives the same to each copy
		l.ID = a.queue + ":" + delivery.EventDigest(fmt.Sprintf("%q %q %d %s", in.ID, death.Origin, death.First.Unix(), in.Body))
	}
	if origin := queueName(death.Origin); origin != "" {
		if l.Error = "died in " + origin + ", and was " + l.Error; origin != queueName(a.to.To) {
			l.Class += ":" + origin // so that the dead of a shared dead-letter queue can be told apart
		}
	}
	if m, own := markOn(in); own {
		l.Key, l.Round = m.key, &m.round
	}
	return l
}
