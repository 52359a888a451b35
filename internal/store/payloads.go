package store

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"errors"

	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/store/dialect"
)

// Checksum returns that of a payload: the first 53 bits of its SHA-256, which any reader of JSON keeps exact. That of none is 0.
func Checksum(payload []byte) int64 {
	if len(payload) == 0 {
		return 0
	}
	sum := sha256.Sum256(payload)
	return int64(binary.BigEndian.Uint64(sum[:]) >> 11)
}

func intact(payload []byte, checksum int64) bool {
	return len(payload) > 0 && Checksum(payload) == checksum
}

// ErrBadChecksum says that a stored payload, or its metadata, is not what was published. The rest of the store may be whole.
var ErrBadChecksum = errors.New("what is stored does not match its checksum")

// PayloadOf returns what a delivery carries: its correction, or else its event's payload.
func (v *View) PayloadOf(d *Delivery) ([]byte, error) {
	if d.Corrected {
		return v.payload("corrections", "delivery_id", int64(d.ID))
	}
	return v.payload("events", "seq", d.eventRow)
}

func (v *View) payload(table, column string, key any) (payload []byte, _ error) {
	var checksum int64
	if _, err := v.one(`SELECT checksum, payload FROM `+table+` WHERE `+column+` = $1`, []any{key}, &checksum, &payload); err != nil {
		return nil, err
	} else if !intact(payload, checksum) {
		return nil, ErrBadChecksum
	}
	return payload, nil
}

var intoCorrections = dialect.Into("corrections", "delivery_id, checksum, payload").OnConflict("delivery_id", replacing("checksum, payload"))

// SaveCorrection stores the payload of a corrected delivery.
func (tx *Tx) SaveCorrection(d *Delivery, payload []byte) error {
	return tx.insert(intoCorrections, []any{int64(d.ID), Checksum(payload), payload})
}

// attachments are the tables with rows that belong to one delivery, and that go when it is erased or removed.
var attachments = []string{"corrections", "details", "results"}

func (tx *Tx) deleteAttachments(deliveries []int64) (err error) {
	for _, table := range attachments {
		err = cmp.Or(err, tx.deleteAll(table, "delivery_id", deliveries))
	}
	return err
}

// ErasePayloads empties the payloads and metadata of events, and drops the attachments of their deliveries and the results of their effects.
func (tx *Tx) ErasePayloads(events []*Event) error {
	var deliveries []delivery.ID
	for _, e := range events {
		deliveries = append(deliveries, e.DeliveryIDs()...)
	}
	ids := numbers(deliveries)
	if err := cmp.Or(tx.deleteAttachments(ids), tx.eraseResults(ids)); err != nil {
		return err
	}
	return tx.exec(`UPDATE events SET payload = substr(payload, 1, 0), checksum = 0, headers = '', attributes = '', metadata_checksum = 0 WHERE seq `+tx.conn.OneOf("$1"),
		dialect.Mapped(events, func(e *Event) int64 { return e.seq }))
}
