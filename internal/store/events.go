package store

import (
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/store/dialect"
)

// Event is the row of an event. View.Payload has its payload.
type Event struct {
	ID          string
	Topic       string
	Entity      string
	Named       bool // the publisher named the queues
	FanOut      []Branch
	PublishedAt time.Time
	RunAt       time.Time // when its publisher asked for it to be due, by run_at or delay. It is zero if version 1 of the schema stored the event
	Size        int       // of the payload and the headers, if the event was read from the store

	seq     int64
	payload []byte // unless it is large, and has yet to be fetched
}

// Branch is one delivery that an event was fanned out to.
type Branch struct {
	ID    delivery.ID `json:"id"`
	Queue string      `json:"queue"`
}

// DeliveryIDs returns the ids of the event's deliveries.
func (e *Event) DeliveryIDs() []delivery.ID {
	return dialect.Mapped(e.FanOut, func(b Branch) delivery.ID { return b.ID })
}

// Queues returns the queues of the event's deliveries, sorted.
func (e *Event) Queues() []string {
	return dialect.Mapped(e.FanOut, func(b Branch) string { return b.Queue })
}

const eventColumns = "seq, id, topic, entity, named, fan_out, published_at, run_at"

func (e *Event) fields(fanOut *string) []any {
	const room = 14 // these, and what only an insert or only a select has
	return append(make([]any, 0, room), &e.seq, &e.ID, &e.Topic, &e.Entity, &e.Named, fanOut, &e.PublishedAt, &e.RunAt, &e.payload)
}

// Event returns the event with that id, or nil.
func (v *View) Event(id string) (*Event, error) {
	found, err := v.Events([]string{id})
	return found[id], err
}

// Events returns those of ids that exist.
func (v *View) Events(ids []string) (map[string]*Event, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	return v.eventsWithDigests(dialect.Mapped(ids, delivery.EventDigest))
}

// EventsOfKeys returns, under their ids, the events that deliveries with these keys would belong to.
func (v *View) EventsOfKeys(keys []string) (map[string]*Event, error) {
	if len(keys) == 0 {
		return nil, nil
	}
	return v.eventsWithDigests(dialect.Mapped(keys, delivery.EventDigestIn))
}

// eventsWithDigests returns events under their ids.
func (v *View) eventsWithDigests(digests []string) (map[string]*Event, error) {
	condition, args, err := v.conn.WithDigests(digests)
	if err != nil {
		return nil, err
	}
	found := map[string]*Event{}
	sql := `SELECT ` + eventColumns + `, ` + smallPayload + `, octet_length(payload) + octet_length(headers) FROM events WHERE ` + condition + v.conn.Locking(dialect.ForRepeat)
	return found, v.each(sql, args, func(scan dialect.Scanner) error {
		var fanOut string
		e := &Event{}
		scan(append(e.fields(&fanOut), &e.Size)...)
		found[e.ID] = e
		return json.Unmarshal([]byte(fanOut), &e.FanOut)
	})
}

// NewEvent is an event on its way in, with a delivery for each branch of its FanOut.
type NewEvent struct {
	Event
	Payload []byte
	Trace   delivery.Trace
	Metadata
	Deliveries []delivery.Delivery
}

var intoEvents = dialect.Into("events", eventColumns+", payload, digest, last_id, trace, headers, attributes").RacingOn("digest")

// AddEvents stores events with their deliveries. It gives the deliveries their
// ids, in order, and fills them in on each event's FanOut. The caller must have looked for
// each id in this write, unless it is a fresh random one: PostgreSQL would refuse one that is taken, and SQLite would not.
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
	rows, deliveries := make([][]any, len(events)), make([]*Delivery, 0, needed)
	for i, e := range events {
		deliveries = e.number(ids, deliveries)
		used := max(len(e.Deliveries), 1)
		lastID := ids[used-1]
		ids = ids[used:]
		if rows[i], err = e.row(lastID); err != nil {
			return err
		}
	}
	if err := tx.insert(intoEvents, rows...); err != nil {
		return err
	}
	return tx.Save(deliveries...)
}

func (e *NewEvent) row(lastID int64) ([]any, error) {
	fanOut, err := json.Marshal(e.FanOut)
	e.payload = e.Payload
	return append(e.fields(new(string(fanOut))), delivery.EventDigest(e.ID), lastID, string(e.Trace), string(e.Headers), e.Attributes), err
}

// TryWrite adds an event and removes it again, so that the commit fails if the database would take none.
// Its number is below those of all real events, and random so that nodes do not wait for each other.
func (tx *Tx) TryWrite() error {
	seq := -1 - rand.Int64N(1<<62)
	e := &NewEvent{Event: Event{ID: "\t" + strconv.FormatInt(seq, 10), PublishedAt: tx.Now, seq: seq}, Payload: []byte("null")} // no real id has a tab
	row, err := e.row(e.seq)
	if err == nil {
		err = tx.insert(intoEvents, row)
	}
	if err != nil {
		return err
	}
	return tx.deleteAll("events", "seq", []int64{e.seq})
}

// number takes ids from the front, and appends the event's deliveries to list.
func (e *NewEvent) number(ids []int64, list []*Delivery) []*Delivery {
	e.seq = ids[0]
	e.FanOut = make([]Branch, len(e.Deliveries))
	for i, d := range e.Deliveries {
		d.ID = delivery.ID(ids[i])
		e.FanOut[i] = Branch{d.ID, d.Queue}
		list = append(list, &Delivery{Delivery: d, eventSeq: e.seq, event: e})
	}
	return list
}

// TopicsOf returns the topic of the event of each delivery that has changed.
func (v *View) TopicsOf(changes []Change) ([]string, error) {
	seqs, topics := dialect.Mapped(changes, func(c Change) int64 { return c.eventSeq }), map[int64]string{}
	err := v.each(`SELECT seq, topic FROM events WHERE seq `+v.conn.OneOf("$1"), []any{seqs}, func(scan dialect.Scanner) error {
		var seq int64
		var topic string
		scan(&seq, &topic)
		topics[seq] = topic
		return nil
	})
	return dialect.Mapped(seqs, func(seq int64) string { return topics[seq] }), err
}
