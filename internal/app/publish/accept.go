package publish

import (
	"cmp"
	"maps"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/app/catalog"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/store"
)

// accept is the store.Command that publishes. It decides on as many of its drafts, from the front, as its group has room for.
type accept struct {
	who      auth.Caller
	drafts   []draft
	whenFull whenFull
	before   turnedAway // by earlier commits of the same batch

	set        *store.WorkingSet
	queues     catalog.Loaded
	planned    int
	turnedAway turnedAway
	results    []client.PublishResult
}

func (a *accept) size() store.Size {
	size := store.Size{Rows: len(a.drafts)}
	for i := range a.drafts {
		size.Bytes += len(a.drafts[i].Payload) + a.drafts[i].metadata.MetadataSize()
	}
	return size
}

func (a *accept) Keys(k *store.Keys) {
	for i := range a.drafts {
		d := &a.drafts[i]
		if d.refusal != nil {
			continue
		}
		if !d.generatedID {
			k.EventDigests = append(k.EventDigests, d.digest)
		}
		k.Queues = append(k.Queues, d.Queues...)
		if d.Tenant != "" {
			k.Tenants = append(k.Tenants, d.Tenant)
		}
		if d.ReplaceKey != "" {
			k.ReplaceKeys = append(k.ReplaceKeys, d.ReplaceKey)
		}
		if len(d.Queues) == 0 {
			k.Topics = append(k.Topics, d.Topic)
		}
	}
}

func (a *accept) Plan(set *store.WorkingSet) {
	a.set, a.queues = set, catalog.Of(set)
	for a.planned = 0; a.planned < len(a.drafts) && set.MayPlanEvent(); a.planned++ {
		a.plan(&a.drafts[a.planned])
	}
}

func (a *accept) plan(d *draft) {
	if d.refusal != nil {
		return
	} else if earlier := a.set.Event(d.ID); earlier != nil && d.own == nil {
		a.set.PlanSummaries(earlier)
		return
	}
	queues, err := a.subscribers(d)
	if err != nil {
		return
	}
	a.set.PlanEvent(queues, d.OrderKey, d.Debounce == nil && !d.timing().Due(a.set.Now).After(a.set.Now))
	if d.Debounce != nil {
		a.set.PlanDebounce(d.Debounce.Key)
	}
	for i := 0; i < len(queues) && d.ReplaceKey != ""; i++ {
		a.set.PlanReplace(queues[i], d.ReplaceKey)
	}
	a.planKey(d)
	a.planBacklogs(queues)
}

func (a *accept) Decide(*store.WorkingSet) error {
	if a.planned == 0 {
		return store.ErrGroupFull
	}
	a.results, a.turnedAway = make([]client.PublishResult, a.planned), maps.Clone(a.before)
	if err := a.checkWhole(); err != nil {
		return err
	}
	for i := range a.results {
		published, err := a.decide(&a.drafts[i])
		a.results[i] = client.PublishResult{Published: published, Error: refuse.As(err)}
		if err != nil && a.results[i].Error == nil {
			return err
		}
		a.turnedAway.note(&a.drafts[i], err)
	}
	return nil
}

// decide looks for the id before it routes, so that a repeat gets the first
// answer even if the queues have changed since.
func (a *accept) decide(d *draft) (*client.Published, error) {
	if d.refusal != nil {
		return nil, d.refusal
	}
	id, earlier := d.ID, a.set.Event(d.ID)
	if earlier != nil && d.own == nil {
		return a.repeat(d, earlier)
	} else if earlier != nil { // a publisher that has taken the id of a tick must not keep that from going out
		id += "@" + client.NewID()
	}
	if err := d.timing().CheckAt(a.set.Now); err != nil {
		return nil, err
	}
	queues, err := a.subscribers(d)
	if err != nil {
		return nil, err
	} else if first := a.firstWithKey(d); first != nil {
		return first, nil
	} else if err := a.checkBacklogs(d, queues); err != nil {
		return nil, err
	}
	return a.fanOut(d, id, queues)
}

func (a *accept) subscribers(d *draft) (names []string, err error) {
	if len(d.Queues) > 0 {
		for i := 0; i < len(d.Queues) && err == nil; i++ {
			err = a.queues.Accepts(d.Queues[i])
		}
		return d.Queues, err
	}
	names = a.queues.Subscribers(d.Topic)
	if len(names) == 0 && !d.AllowUnrouted {
		err = refuse.With(client.CodeNoSubscribers,
			"no queue subscribes to topic %s; add it to a queue's topics, or publish with allow_unrouted", d.Topic)
	}
	return names, cmp.Or(err, a.who.NeedsRoute(&d.Event, names))
}

func (a *accept) fanOut(d *draft, id string, queues []string) (*client.Published, error) {
	now := a.set.Now
	e := &store.NewEvent{
		Event:    store.Event{ID: id, Topic: d.Topic, Entity: d.Entity, Tenant: d.Tenant, Named: len(d.Queues) > 0, PublishedAt: now, RunAt: d.timing().Due(now), Checksum: d.checksum},
		Payload:  d.Payload,
		Trace:    d.trace,
		Metadata: d.metadata,
	}
	if id == d.ID {
		e.Digest = d.digest
	}
	deliveries := make([]*store.Delivery, len(queues))
	for i, queue := range queues {
		deliveries[i] = &store.Delivery{Delivery: delivery.Delivery{
			Queue: queue, EventID: id, Entity: d.Entity, Tenant: d.Tenant, Priority: d.Priority, Own: d.own != nil,
			Order: delivery.Order{OrderKey: d.OrderKey}, Series: delivery.Series{ReplaceKey: d.ReplaceKey}, Deadline: d.Deadline.Std().Truncate(time.Millisecond),
		}}
		if err := a.start(&deliveries[i].Delivery, d, e.RunAt); err != nil {
			return nil, err
		}
	}
	a.set.AddEvent(e, deliveries)
	a.holdKey(d, &e.Event)
	return published(&e.Event), nil
}

func (a *accept) start(w *delivery.Delivery, d *draft, due time.Time) error {
	q, err := a.queues.Queue(w.Queue)
	if err != nil {
		return err
	}
	w.Start(due, a.set.Now)
	overflows := q.Overflows() && a.lacksRoom(d, q)
	a.replace(w)
	switch {
	case overflows:
		w.Overflow(q.Policy(), a.set.Now)
	case d.Debounce != nil:
		a.debounce(w, d.Debounce)
	case d.own != nil && d.own.Restored:
		w.Restore(q.Policy(), a.set.Now)
	}
	return nil
}

func published(e *store.Event) *client.Published {
	p := &client.Published{ID: e.ID}
	for _, branch := range e.FanOut {
		p.Deliveries = append(p.Deliveries, client.DeliveryRef{ID: branch.ID.String(), Queue: branch.Queue})
	}
	return p
}
