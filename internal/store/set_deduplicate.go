package store

import (
	"cmp"
	"time"

	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/store/dialect"
)

// First is what a message with a deduplication key was published as.
type First struct {
	EventID    string
	DeliveryID delivery.ID
	EndsAt     time.Time // from when the key is free again

	unwritten bool
}

// deduplicationName has a digest of the key, which may be the hash of a payload.
func deduplicationName(queue, key string) string { return queue + "/" + delivery.EventDigest(key) }

// PlanFirst must come before First and SaveFirst.
func (s *WorkingSet) PlanFirst(queue, key string) { s.firsts[deduplicationName(queue, key)] = First{} }

// First returns the message that holds a key in a queue, if one does.
func (s *WorkingSet) First(queue, key string) (_ First, held bool) {
	first := s.firsts[deduplicationName(queue, key)]
	return first, first.EndsAt.After(s.Now)
}

// SaveFirst has a message hold a key.
func (s *WorkingSet) SaveFirst(queue, key string, first First) {
	first.unwritten = true
	s.firsts[deduplicationName(queue, key)] = first
}

// deduplicationLocks are apart from the names of lines, as debounceLocks are.
func (s *WorkingSet) deduplicationLocks() []string { return prefixed("//", sortedKeys(s.firsts)) }

func (l *loader) loadFirsts() {
	if len(l.set.firsts) == 0 {
		return
	}
	sql := `SELECT name, event_id, delivery_id, ends_at FROM deduplication WHERE name ` + l.conn.OneOf("$1") + l.conn.Locking(dialect.ForRepeat)
	l.query(sql, []any{sortedKeys(l.set.firsts)}, func(scan dialect.Scanner) error {
		var name string
		var first First
		scan(&name, &first.EventID, (*int64)(&first.DeliveryID), &first.EndsAt)
		l.set.firsts[name] = first
		return nil
	})
}

var intoDeduplication = dialect.Into("deduplication", "name, event_id, delivery_id, ends_at").OnConflict("name", replacing("event_id, delivery_id, ends_at"))

// writeFirsts removes more keys that have ended than it adds, so the table holds little more than one window's.
func (tx *Tx) writeFirsts(s *WorkingSet) error {
	var rows [][]any
	for _, name := range sortedKeys(s.firsts) {
		if first := s.firsts[name]; first.unwritten {
			rows = append(rows, []any{name, first.EventID, int64(first.DeliveryID), first.EndsAt})
		}
	}
	if len(rows) == 0 {
		return nil
	}
	return cmp.Or(tx.insert(intoDeduplication, rows...), tx.exec(`DELETE FROM deduplication WHERE name `+tx.conn.AmongRows(tx.selectEndedKeys()), s.Now, 2*len(rows)))
}

func (v *View) selectEndedKeys() string {
	return `SELECT name FROM deduplication d WHERE ends_at <= $1 ORDER BY ends_at LIMIT $2` + v.conn.Locking(dialect.SkipLocked)
}

// PruneDeduplication is the Prune of the keys that are left when no more messages come.
func PruneDeduplication(tx *Tx, t time.Time, n int, from int64) (next int64, err error) {
	names, err := collect(&tx.View, tx.selectEndedKeys(), []any{t, n}, dialect.Only[string])
	if len(names) == 0 || err != nil {
		return 0, err
	}
	return from + 1, tx.exec(`DELETE FROM deduplication WHERE name `+tx.conn.OneOf("$1"), names)
}

// ForgetKeys keeps a queue that is purged, or made again, from dropping its next messages as repeats of those that are gone.
func (tx *Tx) ForgetKeys(queue string) error {
	var w where
	w.andBegins("name", queue+"/")
	return tx.exec(`DELETE FROM deduplication`+w.String(), w.args...)
}
