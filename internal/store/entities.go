package store

import "github.com/reknock/reknock/internal/store/dialect"

const about = ` WHERE entity = $1 AND entity <> ''`

// EventsAbout returns the ids of all events of an entity.
func (v *View) EventsAbout(entity string) ([]string, error) {
	return collect(v, `SELECT event_id FROM live`+about+` UNION SELECT event_id FROM finished`+about+
		` UNION SELECT id FROM events`+about+` AND fan_out = '[]'`, []any{entity}, dialect.Only[string])
}

// LatestUnrouted returns the id of an entity's latest event that nobody subscribed to, or "".
func (v *View) LatestUnrouted(entity string) (id string, _ error) {
	_, err := v.one(`SELECT id FROM events`+about+` AND fan_out = '[]' ORDER BY seq DESC LIMIT 1`, []any{entity}, &id)
	return id, err
}

// UnsettledAbout returns the ids of those that have a live or a dead delivery.
func (v *View) UnsettledAbout(entity string) ([]string, error) {
	return collect(v, `SELECT event_id FROM live`+about+` UNION SELECT event_id FROM finished`+v.conn.Via("finished_by_entity", false)+about+` AND `+isDead,
		[]any{entity}, dialect.Only[string])
}

// AnyLiveAbout reports whether a live delivery of an entity is as asked. It locks none.
func (v *View) AnyLiveAbout(entity string, is func(*Summary) bool) (found bool, _ error) {
	err := v.eachLive(about, entity, func(d *Summary) bool {
		found = is(d)
		return !found
	})
	return found, err
}
