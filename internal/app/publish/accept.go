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

// deliveriesPerCommit keeps a batch of widely fanned-out events from holding up
// all other writes. One event is never split, however wide it is.
const deliveriesPerCommit = 10_000

// verdict is what became of one draft: a refusal, or else the event that has its id.
type verdict struct {
	refusal   error
	event     *store.Event
	duplicate bool
	states    map[delivery.ID]delivery.State // of a duplicate's deliveries, among others
}

// intake gathers the new events of one call of store.Write.
type intake struct {
	tx         *store.Tx
	who        auth.Caller
	queues     *catalog.Lookup
	events     []*store.NewEvent
	stored     map[string]*store.Event
	byID       map[string]*store.NewEvent
	debouncing debouncing
	whenFull   whenFull
	backlogs   map[string]int // of the queues that have a max_backlog
	turnedAway turnedAway
	deliveries int
}

// accept decides on at least one of drafts, from the front, and stores those that are new.
func accept(tx *store.Tx, who auth.Caller, drafts []draft, full whenFull, before turnedAway) ([]verdict, error) {
	stored, err := tx.Events(givenIDs(drafts))
	if err != nil {
		return nil, err
	}
	in := intake{
		tx: tx, who: who, stored: stored, queues: catalog.In(&tx.View), byID: make(map[string]*store.NewEvent, len(drafts)),
		whenFull: full, backlogs: map[string]int{}, turnedAway: maps.Clone(before),
	}
	if in.debouncing, err = loadDebouncing(tx, drafts); err != nil {
		return nil, err
	}
	verdicts := make([]verdict, 0, len(drafts))
	for i := 0; i < len(drafts) && in.deliveries < deliveriesPerCommit; i++ {
		v, err := in.decide(&drafts[i])
		if err != nil && refuse.As(err) == nil || full == refuseAll && client.CodeOf(err) == client.CodeOverloaded {
			return nil, err
		}
		v.refusal = err
		in.turnedAway.note(&drafts[i], err)
		verdicts = append(verdicts, v)
	}
	if err := in.debouncing.save(tx); err != nil {
		return nil, err
	}
	if err := tx.AddEvents(in.events); err != nil {
		return nil, err
	}
	return verdicts, addStates(tx, verdicts)
}

func givenIDs(drafts []draft) (ids []string) {
	for i := range drafts {
		if d := &drafts[i]; !d.generatedID && d.refusal == nil {
			ids = append(ids, d.ID)
		}
	}
	return ids
}

// decide looks for the id before it routes, so that a repeat gets the first
// answer even if the queues have changed since.
func (in *intake) decide(d *draft) (verdict, error) {
	if d.refusal != nil {
		return verdict{}, d.refusal
	}
	// A publisher that has taken the id of a tick must not keep that from going out.
	if d.own != nil && in.stored[d.ID] != nil {
		d.ID += "@" + client.NewID()
	}
	earlier, err := in.earlier(d)
	if err != nil {
		return verdict{}, err
	}
	if earlier != nil {
		return in.repeat(d, earlier)
	}
	e, err := in.fanOut(d)
	if err != nil {
		return verdict{}, err
	}
	in.events, in.byID[e.ID] = append(in.events, e), e
	in.deliveries += len(e.FanOut)
	return verdict{event: &e.Event}, nil
}

func (in *intake) fanOut(d *draft) (*store.NewEvent, error) {
	now := in.tx.Now
	if err := d.checkRunAt(now); err != nil {
		return nil, err
	}
	queues, err := in.subscribers(d)
	if err == nil {
		err = in.makeRoom(d, queues)
	}
	if err != nil {
		return nil, err
	}
	e := &store.NewEvent{
		Event:      store.Event{ID: d.ID, Topic: d.Topic, Entity: d.Entity, Named: len(d.Queues) > 0, PublishedAt: now, RunAt: d.due(now)},
		Payload:    d.Payload,
		Trace:      d.trace,
		Metadata:   d.metadata,
		Deliveries: make([]delivery.Delivery, len(queues)),
	}
	for i, queue := range queues {
		e.FanOut = append(e.FanOut, store.Branch{Queue: queue})
		e.Deliveries[i] = delivery.Delivery{
			Queue: queue, EventID: d.ID, Entity: d.Entity, Order: delivery.Order{OrderKey: d.OrderKey},
			Deadline: d.Deadline.Std().Truncate(time.Millisecond),
		}
		if err := in.start(&e.Deliveries[i], d, e.RunAt); err != nil {
			return nil, err
		}
	}
	return e, nil
}

func (in *intake) start(w *delivery.Delivery, d *draft, due time.Time) error {
	w.Start(due, in.tx.Now)
	if d.Debounce != nil {
		in.debouncing.add(w, d.Debounce, in.tx.Now)
	}
	if d.own == nil || !d.own.Restored {
		return nil
	}
	q, err := in.queues.Queue(w.Queue)
	if err == nil {
		w.Restore(q.Policy(), in.tx.Now)
	}
	return err
}

func (in *intake) subscribers(d *draft) ([]string, error) {
	for _, name := range d.Queues {
		if _, err := in.queues.Queue(name); err != nil {
			return nil, err
		}
	}
	if len(d.Queues) > 0 {
		return d.Queues, nil
	}
	names, err := in.queues.Subscribers(d.Topic)
	if err == nil && len(names) == 0 && !d.AllowUnrouted {
		err = refuse.With(client.CodeNoSubscribers,
			"no queue subscribes to topic %s; add it to a queue's topics, or publish with allow_unrouted", d.Topic)
	}
	return names, cmp.Or(err, in.who.NeedsRoute(&d.Event, names))
}
