package store

import (
	"bytes"
	"cmp"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/store/dialect"
)

// Event is the row of an event.
type Event struct {
	ID          string
	Topic       string
	Entity      string
	Tenant      string
	Named       bool // the publisher named the queues
	FanOut      []Branch
	PublishedAt time.Time
	RunAt       time.Time // when its publisher asked for it to be due, by run_at or delay. It is zero if version 1 of the schema stored the event
	Checksum    int64     // of the payload. It is 0 once that is erased
	Size        int       // of the payload and the headers, if the event was read from the store

	seq int64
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

const eventColumns = "seq, id, topic, entity, tenant, named, fan_out, published_at, run_at, checksum"

func (e *Event) fields(fanOut *string) []any {
	const room = 17 // these, and what only an insert or only a select has
	return append(make([]any, 0, room), &e.seq, &e.ID, &e.Topic, &e.Entity, &e.Tenant, &e.Named, fanOut, &e.PublishedAt, &e.RunAt, &e.Checksum)
}

// Event returns the event with that id, or nil.
func (v *View) Event(id string) (*Event, error) {
	found, err := v.Events([]string{id})
	return found[id], err
}

// Events returns those of ids that exist.
func (v *View) Events(ids []string) (map[string]*Event, error) {
	return v.eventsWithDigests(dialect.Mapped(ids, delivery.EventDigest))
}

// EventsOfKeys returns, under their ids, the events that deliveries with these keys would belong to.
func (v *View) EventsOfKeys(keys []string) (map[string]*Event, error) {
	return v.eventsWithDigests(dialect.Mapped(keys, delivery.EventDigestIn))
}

// eventsWithDigests returns events under their ids.
func (v *View) eventsWithDigests(digests []string) (map[string]*Event, error) {
	found := map[string]*Event{}
	return found, cmp.Or(v.queryEvents(digests, found), v.conn.Send())
}

func (v *View) queryEvents(digests []string, found map[string]*Event) error {
	if len(digests) == 0 {
		return nil
	}
	condition, args, err := v.conn.WithDigests(digests)
	if err != nil || condition == "" {
		return err
	}
	sql := `SELECT ` + eventColumns + `, octet_length(payload) + octet_length(headers) FROM events WHERE ` + condition + v.conn.Locking(dialect.ForRepeat)
	return v.conn.Query(sql, args, func(scan dialect.Scanner) error {
		var fanOut string
		e := &Event{}
		scan(append(e.fields(&fanOut), &e.Size)...)
		found[e.ID] = e
		return json.Unmarshal([]byte(fanOut), &e.FanOut)
	})
}

// NewEvent is an event on its way in. Its Checksum must be that of its payload.
type NewEvent struct {
	Event
	Digest  string // of its id, if that has been worked out
	Payload []byte
	Trace   delivery.Trace
	Metadata

	lastID int64
	fanOut string
}

func (e *NewEvent) body() Body {
	return Body{Topic: e.Topic, Trace: e.Trace, Payload: e.Payload, Metadata: e.Metadata}
}

var intoEvents = dialect.Into("events", eventColumns+", digest, last_id, trace, headers, attributes, metadata_checksum, payload").RacingOn("digest")

func (e *NewEvent) row() []any {
	e.fanOut = fanOutText(e.FanOut)
	if e.Digest == "" {
		e.Digest = delivery.EventDigest(e.ID)
	}
	return append(e.fields(&e.fanOut), &e.Digest, &e.lastID, (*string)(&e.Trace), (*string)(&e.Headers), &e.Attributes, e.checksum(), &e.Payload)
}

// fanOutText is JSON. The name of a queue has nothing to escape.
func fanOutText(branches []Branch) string {
	text := append(make([]byte, 0, 128), '[')
	for _, b := range branches {
		text = strconv.AppendInt(append(text, `{"id":`...), int64(b.ID), 10)
		text = append(append(append(text, `,"queue":"`...), b.Queue...), `"},`...)
	}
	return string(append(bytes.TrimSuffix(text, []byte(",")), ']'))
}

// TryWrite adds an event and removes it again, so that the commit fails if the database would take none.
// Its number is below those of all real events, and random so that nodes do not wait for each other.
func (tx *Tx) TryWrite() error {
	if err := tx.CheckDisk(); err != nil {
		return err
	}
	seq := -1 - rand.Int64N(1<<62)
	e := &NewEvent{Event: Event{ID: "\t" + strconv.FormatInt(seq, 10), PublishedAt: tx.Now, seq: seq}, Payload: []byte("null")} // no real id has a tab
	return cmp.Or(tx.insert(intoEvents, e.row()), tx.deleteAll("events", "seq", []int64{seq}))
}

// Topics has those of the events of some deliveries.
type Topics map[int64]string

// Of returns that of one of the deliveries.
func (t Topics) Of(d *Delivery) string { return t[d.eventRow] }

// Topics looks them up.
func (v *View) Topics(deliveries ...*Delivery) (Topics, error) {
	return v.topics(dialect.Mapped(deliveries, func(d *Delivery) int64 { return d.eventRow }))
}

// TopicsOf returns the topic of the event of each delivery that has changed.
func (v *View) TopicsOf(changes []Change) ([]string, error) {
	seqs := dialect.Mapped(changes, func(c Change) int64 { return c.eventRow })
	topics, err := v.topics(seqs)
	return dialect.Mapped(seqs, func(seq int64) string { return topics[seq] }), err
}

func (v *View) topics(seqs []int64) (Topics, error) {
	topics := Topics{}
	return topics, v.each(`SELECT seq, topic FROM events WHERE seq `+v.conn.OneOf("$1"), []any{seqs}, func(scan dialect.Scanner) error {
		var seq int64
		var topic string
		scan(&seq, &topic)
		topics[seq] = topic
		return nil
	})
}
