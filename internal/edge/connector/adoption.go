package connector

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/app/recovery"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/rules/delivery"
)

// adoptTime is when a call stops taking more, so that it answers before a client or a proxy gives up.
const adoptTime = 10 * time.Second

// adoption is one call of Adopt.
type adoption struct {
	client.AdoptRequest
	client.Adopted
	adopter  *Adopter
	who      auth.Caller
	queue    string
	to       client.Destination
	link     *link
	holder   *holder // or nil
	storeErr error   // the first since the holder was last called
	problem  string  // as last logged
}

func (a *adoption) route() route { return route{dlq{a.link, queueName(a.From)}, a.queue} }

func (a *adoption) run(ctx context.Context) error {
	if err := a.open(ctx); err != nil {
		return err
	}
	for taken, began := 0, time.Now(); taken < a.Limit && time.Since(began) < adoptTime && len(a.holder.held) < limit.Batch; {
		bounded, cancel := context.WithTimeout(context.WithoutCancel(ctx), callTime) // a caller who hangs up must not cut a fetch short
		n, err := a.holder.fetch(bounded, a.Limit-taken)
		cancel()
		taken, a.More = taken+n, n > 0
		if n == 0 {
			return a.explain(err)
		}
		if err := a.settle(ctx); err != nil {
			return err
		}
	}
	return nil
}

// open first deals with what an earlier call has left.
func (a *adoption) open(ctx context.Context) (err error) {
	if a.holder != nil {
		a.holder.keeper = a
		if err := a.settle(ctx); !a.holder.spent() {
			return err
		}
		a.holder.close()
	}
	broker := a.link.Driver.(DeadLetterBroker)
	h := &holder{Subscription: Subscription{From: a.From, SetAside: broker.SetAsideName(a.From)}, keeper: a, stalls: a.adopter.stalls, link: a.link}
	a.holder, err = h.open(ctx, broker.OpenDLQ)
	return a.explain(err)
}

// explain turns the broker's failure into the caller's, and leaves the store's as it is.
func (a *adoption) explain(err error) error {
	if err == nil || errors.Is(err, a.storeErr) {
		return err
	}
	code := client.CodeConnectorFailed
	if ClassOf(err) == ClassUnroutable {
		code = client.CodeNotFound
	}
	return refuse.With(code, "connector %s: %s; what has not been adopted is still in the broker", a.link.Name, a.link.hide(err.Error()))
}

func (a *adoption) settle(ctx context.Context) error {
	a.storeErr = nil
	err := a.explain(a.holder.settle(ctx))
	a.Live = len(a.holder.at(toStore))
	return err
}

// retry is settle with no caller to tell.
func (a *adoption) retry(ctx context.Context) {
	err, problem := a.settle(ctx), ""
	if err != nil && ctx.Err() == nil {
		problem = err.Error()
	}
	if problem != "" && problem != a.problem {
		a.link.log.Warn("dead letters are held, and will be tried again", "queue", a.queue, "from", a.From, "count", len(a.holder.held), "error", problem)
	}
	a.problem = problem
}

func (a *adoption) ready(ctx context.Context) error {
	a.storeErr = a.adopter.recovery.ReadyToImport(ctx)
	return a.storeErr
}

// keep leaves undecided a message whose delivery has yet to end.
func (a *adoption) keep(ctx context.Context, all []*taken, _ bool) error {
	letters := make([]recovery.Letter, len(all))
	for i, t := range all {
		letters[i] = a.read(t)
	}
	results, err := a.adopter.recovery.Import(ctx, a.who, a.queue, "adopt", a.Reason, letters)
	if err != nil {
		a.storeErr = cmp.Or(a.storeErr, err)
		return a.storeErr
	}
	counts := map[string]*int{client.ImportedNew: &a.New, client.ImportedAgain: &a.Again, client.ImportedKnown: &a.Known}
	for i, result := range results {
		switch {
		case result.Result == client.ImportedLive:
			continue
		case result.Error != nil:
			a.SetAside, a.SetAsideIn, a.Problem = a.SetAside+1, a.holder.SetAside, result.Error.Detail
		default:
			*counts[result.Result]++
		}
		all[i].decide(result.Error)
	}
	return nil
}

func (a *adoption) read(t *taken) recovery.Letter {
	death := t.Death
	k := kept{Kind: a.link.Kind, Attributes: t.Attributes}
	if queueName(death.Origin) != queueName(a.to.To) || a.to.Exchange != "" { // or else it follows the queue's target
		k.Origin = death.Origin
	}
	attributes, err := k.encode()
	l := recovery.Letter{Attributes: attributes, Refusal: cmp.Or(t.unfit(), err), DeadLetter: client.DeadLetter{
		ID: a.queue + ":" + t.freshID, Payload: PayloadOf(t.Body), Headers: t.eventHeaders(), Entity: AsID("", t.ID), Class: death.Class,
		Error: "found in " + queueName(a.From), Attempts: death.Count, FirstFailedAt: client.Time(death.First),
		// One without a time may be a new death, and must not be dropped as one that is known.
		DiedAt: client.Time(cmp.Or(death.First, t.at)),
	}}
	if t.ID != "" { // a publisher may use an id again, and an exchange gives the same to each copy
		l.ID = a.queue + ":" + delivery.EventDigest(fmt.Sprintf("%q %q %d %s", t.ID, death.Origin, death.First.Unix(), t.Body))
	}
	if origin := queueName(death.Origin); origin != "" {
		l.Error = "died in " + origin + ", and was " + l.Error
		if origin != queueName(a.to.To) {
			l.Class += ":" + origin // so that the dead of a shared dead-letter queue can be told apart
		}
	}
	if m, own := markOn(t.Incoming); own {
		l.Key, l.Round = m.key, &m.round
	}
	return l
}
