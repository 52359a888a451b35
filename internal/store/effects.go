package store

import (
	"cmp"

	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/store/dialect"
)

// Effect is a delivery.Effect and its place in the store.
type Effect struct {
	delivery.Effect
	name   string
	stored bool
}

const effectColumns = "holder, inherited, applied, result"

var (
	intoEffects = dialect.Into("effects", "name, "+effectColumns)
	intoUses    = dialect.Into("effect_uses", "delivery_id, name, receipt").OnConflict("delivery_id, name, receipt", replacing("receipt"))
)

// Effect returns the record of a key in a queue, which is blank if there is none yet.
func (tx *Tx) Effect(queue, key string) (e *Effect, err error) {
	var holder string
	e = &Effect{name: queue + " " + key} // a queue's name has no space
	e.stored, err = tx.one(`SELECT `+effectColumns+` FROM effects WHERE name = $1`+tx.conn.Locking(dialect.ForUpdate),
		[]any{e.name}, &holder, &e.Inherited, &e.Applied, &e.Result)
	e.Holder, _ = delivery.ParseReceipt(holder) // none is the zero Receipt
	return e, err
}

// SaveEffect inserts a new effect outright, so that of two writers who found none, one loses and is run again.
func (tx *Tx) SaveEffect(e *Effect) error {
	row := []any{e.name, "", e.Inherited, e.Applied, append([]byte{}, e.Result...)}
	if e.Holder != (delivery.Receipt{}) {
		row[1] = e.Holder.String()
	}
	if !e.stored {
		return tx.insert(intoEffects, row)
	}
	return tx.exec(`UPDATE effects SET holder = $2, inherited = $3, applied = $4, result = $5 WHERE name = $1`, row...)
}

// SaveUse keeps an effect for as long as the delivery of r. If r holds the effect, it also records that r began it.
func (tx *Tx) SaveUse(e *Effect, r delivery.Receipt) error {
	var began string
	if e.Holder == r {
		began = r.String()
	}
	return tx.insert(intoUses, []any{int64(r.Delivery), e.name, began})
}

// Began reports whether r has ever held an effect.
func (v *View) Began(e *Effect, r delivery.Receipt) (bool, error) {
	return v.one(`SELECT delivery_id FROM effect_uses WHERE delivery_id = $1 AND name = $2 AND receipt = $3`,
		[]any{int64(r.Delivery), e.name, r.String()}, new(int64))
}

// Runs reports whether r is the receipt of a running attempt. It locks nothing: an effect's
// holder may have locked its own delivery, and be waiting for the effect.
func (v *View) Runs(r delivery.Receipt) (bool, error) {
	if r == (delivery.Receipt{}) {
		return false, nil
	}
	found, err := v.load(live, `WHERE id = $1`, int64(r.Delivery))
	return len(found) > 0 && found[0].RunsUnder(r), err
}

// lockEffectsOf returns the names of the effects that some deliveries have used.
func (tx *Tx) lockEffectsOf(deliveries []int64) ([]string, error) {
	names, err := collect(&tx.View, `SELECT DISTINCT name FROM effect_uses WHERE delivery_id `+tx.conn.OneOf("$1"), []any{deliveries}, dialect.Only[string])
	if len(names) == 0 || err != nil {
		return nil, err
	}
	return collect(&tx.View, `SELECT name FROM effects WHERE name `+tx.conn.OneOf("$1")+` ORDER BY name`+tx.conn.Locking(dialect.ForUpdate), []any{names}, dialect.Only[string])
}

// removeUses forgets what some deliveries have used, and each effect that no other has.
func (tx *Tx) removeUses(deliveries []int64) error {
	names, err := tx.lockEffectsOf(deliveries)
	if len(names) == 0 {
		return err
	}
	return cmp.Or(tx.deleteAll("effect_uses", "delivery_id", deliveries), tx.exec(`DELETE FROM effects WHERE name `+tx.conn.OneOf("$1")+
		` AND (SELECT delivery_id FROM effect_uses WHERE name = effects.name LIMIT 1) IS NULL`, names))
}

// eraseResults empties the results that some deliveries have left or seen, since those may quote their payloads.
func (tx *Tx) eraseResults(deliveries []int64) error {
	names, err := tx.lockEffectsOf(deliveries)
	if len(names) == 0 {
		return err
	}
	return tx.exec(`UPDATE effects SET result = $2 WHERE name `+tx.conn.OneOf("$1"), names, []byte{})
}
