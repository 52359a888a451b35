package publish

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/auth"
	"github.com/reknock/reknock/internal/catalog"
	"github.com/reknock/reknock/internal/delivery"
	"github.com/reknock/reknock/internal/refuse"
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
	deliveries int
}

// accept decides on at least one of drafts, from the front, and stores those that are new.
func accept(tx *store.Tx, who auth.Caller, drafts []draft, full whenFull) ([]verdict, error) {
	stored, err := tx.Events(givenIDs(drafts))
	if err != nil {
		return nil, err
	}
	in := intake{
		tx: tx, who: who, stored: stored, queues: catalog.In(&tx.View), byID: make(map[string]*store.NewEvent, len(drafts)),
		whenFull: full, backlogs: map[string]int{},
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
		verdicts = append(verdicts, v)
	}
	if err := in.debouncing.save(tx); err != nil {
		return nil, err
	}
	return verdicts, tx.AddEvents(in.events)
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
	earlier, err := in.earlier(d)
	if err != nil {
		return verdict{}, err
	}
	if earlier != nil {
		return verdict{event: &earlier.Event, duplicate: true}, cmp.Or(in.checkReach(earlier), checkRepeat(d, earlier))
	}
	e, err := in.fanOut(d)
	if err != nil {
		return verdict{}, err
	}
	in.events, in.byID[e.ID] = append(in.events, e), e
	in.deliveries += len(e.FanOut)
	return verdict{event: &e.Event}, nil
}

// earlier returns the event that has d's id, in this batch or in the store, or nil.
func (in *intake) earlier(d *draft) (*store.NewEvent, error) {
	e := in.stored[d.ID]
	if e == nil {
		return in.byID[d.ID], nil
	}
	payload, err := in.tx.Payload(e)
	return &store.NewEvent{Event: *e, Payload: payload}, err
}

// checkReach tells a caller nothing of an event that it could not have published, not even whether a guess at it is right.
func (in *intake) checkReach(earlier *store.NewEvent) error {
	route := client.Event{Topic: earlier.Topic}
	if earlier.Named {
		route.Queues = earlier.Queues()
	}
	if in.who.NeedsRoute(&route, earlier.Queues()) != nil {
		return refuse.With(client.CodeForbidden, "the id is that of an event beyond the reach of token %s; give this one its own", in.who.Name)
	}
	return nil
}

func checkRepeat(d *draft, earlier *store.NewEvent) error {
	sameQueues := earlier.Named == (len(d.Queues) > 0) && (!earlier.Named || slices.Equal(earlier.Queues(), d.Queues))
	var differs string
	switch {
	// Nothing is left of an erased payload to compare with, and a repeat must not bring it back.
	case len(earlier.Payload) > 0 && !bytes.Equal(earlier.Payload, d.Payload):
		differs = "another payload"
	case earlier.Topic != d.Topic:
		differs = "another topic"
	case !sameQueues:
		differs = "other queues"
	default:
		return nil
	}
	return refuse.With(client.CodeEventConflict,
		"event %q was published before with %s; an event never changes, so give this one a new id", d.ID, differs)
}

func (in *intake) fanOut(d *draft) (*store.NewEvent, error) {
	now := in.tx.Now
	due, err := d.due(now)
	if err != nil {
		return nil, err
	}
	queues, err := in.subscribers(d)
	if err == nil {
		err = in.makeRoom(queues)
	}
	if err != nil {
		return nil, err
	}
	e := &store.NewEvent{
		Event:      store.Event{ID: d.ID, Topic: d.Topic, Entity: d.Entity, Named: len(d.Queues) > 0, PublishedAt: now},
		Payload:    d.Payload,
		Trace:      d.trace,
		Deliveries: make([]delivery.Delivery, len(queues)),
	}
	for i, queue := range queues {
		e.FanOut = append(e.FanOut, store.Branch{Queue: queue})
		e.Deliveries[i] = delivery.Delivery{
			Queue: queue, EventID: d.ID, Entity: d.Entity, Order: delivery.Order{OrderKey: d.OrderKey},
			Deadline: d.Deadline.Std().Truncate(time.Millisecond),
		}
		if e.Deliveries[i].Start(due, now); d.Debounce != nil {
			in.debouncing.add(&e.Deliveries[i], d.Debounce, now)
		}
	}
	return e, nil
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
