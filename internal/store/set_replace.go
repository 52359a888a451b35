package store

import (
	"slices"

	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/store/dialect"
)

// findReplaceable locks the group's replace keys, so that no other writer adds a delivery with one, and returns the ids of those that
// have one. They are then locked along with those of receipts. None may be skipped for being locked, as it would still be sent.
func (l *loader) findReplaceable(keys Keys) (ids []delivery.ID) {
	if len(keys.ReplaceKeys) == 0 {
		return nil
	}
	replaceKeys := slices.Compact(slices.Sorted(slices.Values(keys.ReplaceKeys)))
	l.lockKeys(l.conn.LockMany, prefixed("*", replaceKeys)) // no line or debounce key has such a name
	l.send()
	withKey := ` WHERE replace_key ` + l.conn.OneOf("$1") + ` AND replace_key <> '' AND queue ` + l.conn.OneOf("$2")
	sql := `SELECT id FROM live` + l.conn.Via("live_replaceable", false) + withKey +
		` UNION ALL SELECT id FROM finished` + l.conn.Via("finished_replaceable", false) + withKey + ` AND ` + isDead
	l.query(sql, []any{replaceKeys, l.queuesInPlay(keys.Queues)}, func(scan dialect.Scanner) error {
		ids = append(ids, 0)
		scan((*int64)(&ids[len(ids)-1]))
		return nil
	})
	l.send()
	return ids
}

func (s *WorkingSet) addReplaceable(d *Delivery) {
	if d.ReplaceKey != "" {
		name := lineName(d.Queue, d.ReplaceKey)
		s.replaceable[name] = append(s.replaceable[name], d)
	}
}

// PlanReplace must come before a change to any of Replaceable.
func (s *WorkingSet) PlanReplace(queue, key string) {
	for _, d := range s.Replaceable(queue, key) {
		s.planLineOf(d)
	}
}

// Replaceable returns the live and dead deliveries of a queue that have one of the ReplaceKeys, the group's new ones included.
func (s *WorkingSet) Replaceable(queue, key string) []*Delivery {
	name := lineName(queue, key)
	s.replaceable[name] = slices.DeleteFunc(s.replaceable[name], func(d *Delivery) bool { return d.State.Settled() })
	return s.replaceable[name]
}
