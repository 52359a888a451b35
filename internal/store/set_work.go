package store

import (
	"slices"

	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/store/dialect"
)

// Work is a live delivery with the parts of its event that a worker needs.
type Work struct {
	*Delivery
	Body
	Size int // of the payload and the metadata
}

// Body is what a delivery carries.
type Body struct {
	Topic   string
	Trace   delivery.Trace
	Payload []byte
	Metadata
	damagedPayload, damagedMetadata bool
}

// Damage names the part that does not match its checksum, or is "".
func (b *Body) Damage() delivery.Damage {
	switch {
	case b.damagedMetadata:
		return delivery.DamagedHeaders
	case b.damagedPayload:
		return delivery.DamagedPayload
	}
	return ""
}

// checksums are those of an event's row.
type checksums struct{ payload, metadata int64 }

func (b *Body) verify(sums checksums) {
	b.damagedPayload, b.damagedMetadata = !intact(b.Payload, sums.payload), b.checksum() != sums.metadata
}

// A large or corrected body is left out of its row, and loaded once it is known to fit. A database may
// send all rows before the first is read, and a batch of large ones is a gigabyte.
const (
	metadataSize = " + octet_length(headers) + octet_length(attributes)"
	bodySize     = "CASE WHEN corrected THEN (SELECT octet_length(c.payload) FROM corrections c WHERE delivery_id = d.id) ELSE octet_length(payload) END" + metadataSize
	isSmall      = "NOT corrected AND octet_length(payload)" + metadataSize + " <= 16384"
)

var workColumns = forEach(deliveryColumns, "d.@") + ", topic, trace, checksum, metadata_checksum, " + bodySize + ", " + isSmall + ", " +
	forEach("headers, attributes", "CASE WHEN "+isSmall+" THEN @ ELSE '' END") + ", CASE WHEN " + isSmall + " THEN payload END"

func (v *View) selectWork(clauses string) string {
	return "SELECT " + workColumns + " FROM live d" + v.conn.JoinByKey("events", "seq = d.event_row") + " " + clauses
}

// eachWork returns what hands each row of selectWork to fn, while that asks for more. fn must keep those that it uses.
func (l *loader) eachWork(fn func(*Work) (more bool)) func(dialect.Scanner) error {
	var read Work
	var sums checksums
	var small bool
	reader := newDeliveryReader(&read.Topic, (*string)(&read.Trace), &sums.payload, &sums.metadata, &read.Size, &small, (*string)(&read.Headers), &read.Attributes, &read.Payload)
	return func(scan dialect.Scanner) (err error) {
		if read.Delivery, err = reader.read(scan); err != nil {
			return err
		}
		w := new(read)
		if small {
			w.verify(sums)
		}
		if !fn(w) {
			return dialect.ErrEnough
		}
		return nil
	}
}

// keep counts work against the group's bytes, and reports whether it fits.
func (s *WorkingSet) keep(w *Work) bool {
	if w.Size > s.bytesLeft {
		return false
	}
	s.bytesLeft -= w.Size
	if w.Payload == nil && !w.damagedPayload {
		s.bodies = append(s.bodies, w)
	}
	return true
}

// PlanWork returns a delivery of the Keys as work, whose body will be there for Decide.
func (s *WorkingSet) PlanWork(d *Delivery) *Work {
	w := &Work{Delivery: d}
	s.bodies = append(s.bodies, w)
	return w
}

// loadBodies reads each event once, however many of its deliveries the group has.
func (l *loader) loadBodies() {
	byEvent, corrected := map[int64][]*Work{}, map[int64][]*Work{}
	for _, w := range l.set.bodies {
		w.damagedPayload = true // unless its row is found
		byEvent[w.eventRow] = append(byEvent[w.eventRow], w)
		if w.Corrected {
			corrected[int64(w.ID)] = append(corrected[int64(w.ID)], w)
		}
	}
	l.set.bodies = nil
	if len(byEvent) > 0 {
		l.loadEventBodies(byEvent)
	}
	if len(corrected) > 0 {
		l.loadCorrections(corrected)
	}
}

func (l *loader) loadEventBodies(byEvent map[int64][]*Work) {
	seqs := sortedKeys(byEvent)
	uncorrected := slices.DeleteFunc(slices.Clone(seqs), func(seq int64) bool {
		return !slices.ContainsFunc(byEvent[seq], func(w *Work) bool { return !w.Corrected })
	})
	sql := `SELECT seq, topic, trace, headers, attributes, checksum, metadata_checksum, CASE WHEN seq ` + l.conn.OneOf("$2") + ` THEN payload END
		FROM events WHERE seq ` + l.conn.OneOf("$1")
	l.query(sql, []any{seqs, uncorrected}, func(scan dialect.Scanner) error {
		var seq int64
		var sums checksums
		var b Body
		scan(&seq, &b.Topic, (*string)(&b.Trace), (*string)(&b.Headers), &b.Attributes, &sums.payload, &sums.metadata, &b.Payload)
		b.verify(sums)
		for _, w := range byEvent[seq] {
			w.Body = b
			if w.Corrected {
				w.Payload, w.damagedPayload = nil, true
			}
		}
		return nil
	})
}

func (l *loader) loadCorrections(byID map[int64][]*Work) {
	sql := `SELECT delivery_id, checksum, payload FROM corrections WHERE delivery_id ` + l.conn.OneOf("$1")
	l.query(sql, []any{sortedKeys(byID)}, func(scan dialect.Scanner) error {
		var id, checksum int64
		var payload []byte
		scan(&id, &checksum, &payload)
		for _, w := range byID[id] {
			w.Payload, w.damagedPayload = payload, !intact(payload, checksum)
		}
		return nil
	})
}
