package store

import (
	"cmp"

	"github.com/reknock/reknock/internal/store/dialect"
)

// ResultOf returns the result of a delivery that has one.
func (v *View) ResultOf(d *Delivery) ([]byte, error) {
	return v.payload("results", "delivery_id", int64(d.ID))
}

// SaveResult stores the result of a delivery that has just come to have one.
func (s *WorkingSet) SaveResult(d *Delivery, result []byte) {
	s.results = append(s.results, []any{int64(d.ID), Checksum(result), result})
}

var intoResults = dialect.Into("results", "delivery_id, checksum, payload")

// writeResults also removes those of deliveries that are sent again.
func (tx *Tx) writeResults(s *WorkingSet) error {
	var gone []int64
	for _, d := range s.dirty {
		if d.stored.result && !d.HasResult {
			gone = append(gone, int64(d.ID))
		}
	}
	return cmp.Or(tx.deleteAll("results", "delivery_id", gone), tx.insert(intoResults, s.results...))
}
