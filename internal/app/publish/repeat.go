package publish

import (
	"bytes"
	"slices"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/store"
)

// This file is about a draft whose id is taken: it is a duplicate, or a conflict.

// earlier returns the event that has d's id, in this batch or in the store, or nil.
func (in *intake) earlier(d *draft) (*store.NewEvent, error) {
	e := in.stored[d.ID]
	if e == nil {
		return in.byID[d.ID], nil
	}
	payload, err := in.tx.Payload(e)
	return &store.NewEvent{Event: *e, Payload: payload}, err
}

func (in *intake) repeat(d *draft, earlier *store.NewEvent) (verdict, error) {
	if err := in.checkReach(earlier); err != nil {
		return verdict{}, err
	}
	sameTime, err := in.sameTime(d, &earlier.Event)
	if err != nil {
		return verdict{}, err
	}
	if differs := difference(d, earlier, sameTime); differs != "" {
		return verdict{}, refuse.With(client.CodeEventConflict,
			"event %q was published before with %s; an event never changes, so give this one a new id", d.ID, differs)
	}
	in.deliveries += len(earlier.FanOut) // whose states are yet to be read
	return verdict{event: &earlier.Event, duplicate: true}, nil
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

// sameTime reports whether d asks for the due time that the earlier event did. If that is not on record, its deliveries have to tell.
func (in *intake) sameTime(d *draft, earlier *store.Event) (bool, error) {
	due := d.due(earlier.PublishedAt)
	if !earlier.RunAt.IsZero() {
		return due.Equal(earlier.RunAt), nil
	}
	found, err := in.tx.Summaries(earlier.DeliveryIDs())
	return len(found) == 0 || slices.ContainsFunc(found, func(s store.Summary) bool { return s.CouldHaveStarted(due) }), err
}

// difference names what the earlier event had and d has not, or returns "".
func difference(d *draft, earlier *store.NewEvent, sameTime bool) string {
	sameQueues := earlier.Named == (len(d.Queues) > 0) && (!earlier.Named || slices.Equal(earlier.Queues(), d.Queues))
	switch {
	// Nothing is left of an erased payload to compare with, and a repeat must not bring it back.
	case len(earlier.Payload) > 0 && !bytes.Equal(earlier.Payload, d.Payload):
		return "another payload"
	case earlier.Topic != d.Topic:
		return "another topic"
	case !sameQueues:
		return "other queues"
	case !sameTime:
		return "another run_at or delay"
	}
	return ""
}

// addStates tells each duplicate what has become of the first deliveries, as far as those are still kept.
func addStates(tx *store.Tx, verdicts []verdict) error {
	var ids []delivery.ID
	states := map[delivery.ID]delivery.State{}
	for i := range verdicts {
		if v := &verdicts[i]; v.duplicate {
			ids, v.states = append(ids, v.event.DeliveryIDs()...), states
		}
	}
	found, err := tx.Summaries(ids)
	for i := range found {
		states[found[i].ID] = found[i].State
	}
	return err
}
