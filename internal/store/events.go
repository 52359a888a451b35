package store

import (
	"time"

	"github.com/go-json-experiment/json"

	"github.com/reknock/reknock/internal/delivery"
)

// Event is the row of an event, without its payload.
type Event struct {
	ID          string
	Topic       string
	Entity      string
	Named       bool // the publisher named the queues
	FanOut      []Branch
	PublishedAt time.Time

	seq int64
}

// Branch is one delivery that an event was fanned out to.
type Branch struct {
	ID    delivery.ID `json:"id"`
	Queue string      `json:"queue"`
}

// DeliveryIDs returns the ids of the event's deliveries.
func (e *Event) DeliveryIDs() []delivery.ID {
	ids := make([]delivery.ID, len(e.FanOut))
	for i, branch := range e.FanOut {
		ids[i] = branch.ID
	}
	return ids
}

const eventColumns = "seq, id, topic, entity, named, fan_out, published_at"

func (e *Event) fields(fanOut *string) []any {
	return []any{&e.seq, &e.ID, &e.Topic, &e.Entity, &e.Named, fanOut, &e.PublishedAt}
}

// Event returns the event with that id, or nil.
func (v *View) Event(id string) (*Event, error) {
	var fanOut string
	e, err := first(v, `SELECT `+eventColumns+` FROM events WHERE id = $1`, []any{id},
		func(e *Event) []any { return e.fields(&fanOut) })
	if e == nil {
		return nil, err
	}
	return e, json.Unmarshal([]byte(fanOut), &e.FanOut)
}

// Payload returns the bytes of an event that was read from the store or added to it.
func (v *View) Payload(e *Event) (payload []byte, err error) {
	_, err = v.one(`SELECT payload FROM events WHERE seq = $1`, []any{e.seq}, &payload)
	return payload, err
}

// NewEvent is an event on its way in, with a delivery for each branch of its FanOut.
type NewEvent struct {
	Event
	Payload    []byte
	Deliveries []delivery.Delivery
}

var insertEvent = insertInto("events", eventColumns+", payload")

// AddEvents stores events with their deliveries. It gives the deliveries their
// ids, in order, and fills them in on each event's FanOut.
func (tx *Tx) AddEvents(events []*NewEvent) error {
	// An event is numbered like its first delivery, and so needs an id only if it has none.
	needed := 0
	for _, e := range events {
		needed += max(len(e.Deliveries), 1)
	}
	ids, err := tx.reserve(needed)
	if err != nil {
		return err
	}
	for _, e := range events {
		if err := tx.addEvent(e, ids); err != nil {
			return err
		}
		ids = ids[max(len(e.Deliveries), 1):]
	}
	return nil
}

func (tx *Tx) addEvent(e *NewEvent, ids []int64) error {
	e.seq = ids[0]
	e.FanOut = make([]Branch, len(e.Deliveries))
	for i, d := range e.Deliveries {
		d.ID = delivery.ID(ids[i])
		e.FanOut[i] = Branch{d.ID, d.Queue}
		if err := tx.Save(&Delivery{Delivery: d, eventSeq: e.seq}); err != nil {
			return err
		}
	}
	fanOut, err := json.Marshal(e.FanOut)
	if err != nil {
		return err
	}
	return tx.exec(insertEvent, append(e.fields(new(string(fanOut))), e.Payload)...)
}
