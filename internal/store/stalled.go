package store

import "github.com/reknock/reknock/internal/store/dialect"

var intoStalled = dialect.Into("stalled", "name").OnConflict("name", replacing("name"))

// Stalled reports whether a broker's queue has been noted as one that nothing is to be taken from.
func (v *View) Stalled(name string) (bool, error) {
	return v.one(`SELECT name FROM stalled WHERE name = $1`, []any{name}, &name)
}

// SetStalled adds or removes that note.
func (tx *Tx) SetStalled(name string, stalled bool) error {
	if stalled {
		return tx.insert(intoStalled, []any{name})
	}
	return tx.exec(`DELETE FROM stalled WHERE name = $1`, name)
}
