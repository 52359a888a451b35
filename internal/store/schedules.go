package store

import (
	"time"

	"github.com/reknock/reknock/internal/store/dialect"
)

// Schedule is the row of a schedule, without its payload. The store does not look inside its settings.
type Schedule struct {
	Name     string
	Settings string
	Paused   bool
	Managed  bool

	NextAt        time.Time // the first tick that has been neither published nor skipped
	LastAt        time.Time
	Skipped       int
	LastSkippedAt time.Time
	Problem       string
	RestoredAt    time.Time // the ticks up to then may have been published after a backup

	payload []byte // if it was read along, being small
}

const scheduleColumns = "name, settings, paused, managed, next_at, last_at, skipped, last_skipped_at, problem, restored_at"

func scheduleFields(s *Schedule) []any {
	return []any{&s.Name, &s.Settings, &s.Paused, &s.Managed, &s.NextAt, &s.LastAt, &s.Skipped, &s.LastSkippedAt, &s.Problem, &s.RestoredAt}
}

var (
	selectSchedules = selectFrom("schedules", scheduleColumns)
	schedulesByName = byName("schedules", func(s *Schedule) string { return s.Name })
	// saveSchedule leaves the payload of a row that is there.
	saveSchedule = dialect.Into("schedules", scheduleColumns+", payload").OnConflict("name", replacing(scheduleColumns))
)

// Schedule returns the schedule of that name, or nil. In a write it is locked, even if it is not there.
func (v *View) Schedule(name string) (*Schedule, error) {
	if err := v.conn.Lock("schedule " + name); err != nil {
		return nil, err
	}
	return first(v, selectSchedules+` WHERE name = $1`+v.conn.Locking(dialect.ForUpdate), []any{name}, scheduleFields)
}

// Schedules returns a page of the schedules whose names have a text, by name.
func (v *View) Schedules(nameHas string, p Page) (Listing[Schedule], error) {
	var w where
	w.andHas("name", nameHas)
	return schedulesByName.page(v, p, w, selectSchedules, scheduleFields)
}

// ManagedSchedules returns the names of those that the config file has declared.
func (v *View) ManagedSchedules() ([]string, error) {
	return collect(v, `SELECT name FROM schedules WHERE managed`, nil, dialect.Only[string])
}

// DueSchedules returns up to n whose next ticks have come. It passes over those that another writer holds.
func (tx *Tx) DueSchedules(n int) ([]Schedule, error) {
	return collect(&tx.View, selectFrom("schedules d", scheduleColumns+", "+smallPayload)+
		` WHERE NOT paused AND next_at <= $1 ORDER BY next_at LIMIT $2`+tx.conn.Locking(dialect.SkipLocked),
		[]any{tx.Now, n}, func(s *Schedule) []any { return append(scheduleFields(s), &s.payload) })
}

// NextTick returns how soon a schedule has one, or nil.
func (v *View) NextTick() (*time.Duration, error) {
	return v.until(`SELECT next_at FROM schedules WHERE NOT paused AND next_at IS NOT NULL ORDER BY next_at LIMIT 1`)
}

// SchedulePayload returns what a schedule's events carry.
func (v *View) SchedulePayload(s *Schedule) (payload []byte, err error) {
	if len(s.payload) > 0 {
		return s.payload, nil
	}
	_, err = v.one(`SELECT payload FROM schedules WHERE name = $1`, []any{s.Name}, &payload)
	return payload, err
}

// SaveSchedules creates or replaces schedules. A new one needs SaveSchedulePayload next.
func (tx *Tx) SaveSchedules(schedules ...Schedule) error {
	for _, s := range schedules {
		if !s.Paused {
			tx.news.Tick = sooner(tx.news.Tick, s.NextAt, tx.Now)
		}
	}
	return insertAll(tx, saveSchedule, schedules, func(s *Schedule) []any { return append(scheduleFields(s), []byte("null")) })
}

// SaveSchedulePayload replaces what a schedule's events carry.
func (tx *Tx) SaveSchedulePayload(name string, payload []byte) error {
	return tx.exec(`UPDATE schedules SET payload = $2 WHERE name = $1`, name, payload)
}

// MarkSchedulesRestored sets the RestoredAt of all to now.
func (tx *Tx) MarkSchedulesRestored() error {
	return tx.exec(`UPDATE schedules SET restored_at = $1`, tx.Now)
}

// DeleteSchedule removes a schedule, and leaves its events.
func (tx *Tx) DeleteSchedule(name string) error {
	return tx.exec(`DELETE FROM schedules WHERE name = $1`, name)
}
