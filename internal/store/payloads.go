package store

import (
	"cmp"

	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/store/dialect"
)

// smallPayload is NULL for a payload that must be fetched by itself. A database may
// send all rows before the first is read, and a batch of large ones is a gigabyte.
const smallPayload = "CASE WHEN octet_length(payload) <= 16384 THEN payload END"

// Payload returns the bytes of an event that was read from the store. Those of an erased one are empty.
func (v *View) Payload(e *Event) ([]byte, error) {
	return v.payload(e.seq, e.payload)
}

// PayloadOf returns what a delivery carries: its correction, or else its event's payload.
func (v *View) PayloadOf(d *Delivery) ([]byte, error) { return v.payloadOf(d, nil) }

func (v *View) payloadOf(d *Delivery, small []byte) (payload []byte, err error) {
	if !d.Corrected {
		return v.payload(d.eventSeq, small)
	}
	_, err = v.one(`SELECT payload FROM corrections WHERE delivery_id = $1`, []any{int64(d.ID)}, &payload)
	return payload, err
}

func (v *View) payload(seq int64, small []byte) (payload []byte, err error) {
	if len(small) > 0 {
		return small, nil
	}
	_, err = v.one(`SELECT payload FROM events WHERE seq = $1`, []any{seq}, &payload)
	return payload, err
}

var intoCorrections = dialect.Into("corrections", "delivery_id, payload").OnConflict("delivery_id", replacing("payload"))

// SaveCorrection stores the payload of a corrected delivery.
func (tx *Tx) SaveCorrection(d *Delivery, payload []byte) error {
	return tx.insert(intoCorrections, []any{int64(d.ID), payload})
}

// EventsAbout returns the ids of all events of an entity.
func (v *View) EventsAbout(entity string) ([]string, error) {
	const about = ` WHERE entity = $1 AND entity <> ''`
	return collect(v, `SELECT event_id FROM live`+about+` UNION SELECT event_id FROM finished`+about+
		` UNION SELECT id FROM events`+about+` AND fan_out = '[]'`, []any{entity}, dialect.Only[string])
}

// ErasePayloads empties the payloads and metadata of events, and drops their corrections and the results of their effects.
func (tx *Tx) ErasePayloads(events []*Event) error {
	var deliveries []delivery.ID
	for _, e := range events {
		deliveries = append(deliveries, e.DeliveryIDs()...)
	}
	ids := numbers(deliveries)
	if err := cmp.Or(tx.deleteAll("corrections", "delivery_id", ids), tx.eraseResults(ids)); err != nil {
		return err
	}
	return tx.exec(`UPDATE events SET payload = substr(payload, 1, 0), headers = '', attributes = '' WHERE seq `+tx.conn.OneOf("$1"),
		dialect.Mapped(events, func(e *Event) int64 { return e.seq }))
}
