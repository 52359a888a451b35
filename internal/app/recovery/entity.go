package recovery

import (
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/store"
)

// This file has what cancelling and erasing share, since both take an event or all events about an entity.

func checkIDOrEntity(id, entity string) error {
	if (id == "") == (entity == "") {
		return refuse.Invalid("id", "or entity is required, and not both")
	}
	return refuse.UnlessID("entity", entity)
}

// A commit ends at any of these, since other writes wait for it, and all that an erase removes
// is overwritten. One event is never split, however wide it is.
const (
	eventsPerCommit     = 100
	deliveriesPerCommit = limit.Batch
	bytesPerCommit      = 2 * limit.Payload
)

// nextEvents takes a commit's worth off the front of ids, and returns those that are wanted and still there.
func nextEvents(tx *store.Tx, ids []string, wanted func(*store.Event) bool) (events []*store.Event, left []string, _ error) {
	found, err := tx.Events(ids[:min(len(ids), eventsPerCommit)])
	n := 0
	for deliveries, bytes := 0, 0; n < min(len(ids), eventsPerCommit) && deliveries < deliveriesPerCommit && bytes < bytesPerCommit; n++ {
		if e := found[ids[n]]; e != nil && wanted(e) {
			events, deliveries, bytes = append(events, e), deliveries+len(e.FanOut), bytes+e.Size
		}
	}
	return events, ids[n:], err
}
