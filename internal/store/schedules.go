package store

import (
	"time"

	"github.com/reknock/reknock/internal/base/limit"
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

	PlannedAt time.Time // when NextAt was worked out

	payload  []byte // if it was read along, being small
	checksum int64
}

const scheduleColumns = "name, settings, paused, managed, next_at, last_at, skipped, last_skipped_at, problem, restored_at, planned_at"

func scheduleFields(s *Schedule) []any {
	return []any{&s.Name, &s.Settings, &s.Paused, &s.Managed, &s.NextAt, &s.LastAt, &s.Skipped, &s.LastSkippedAt, &s.Problem, &s.RestoredAt, &s.PlannedAt}
}

var (
	selectSchedules = selectFrom("schedules", scheduleColumns)
	schedulesByName = byName("schedules", func(s *Schedule) string { return s.Name })
	// saveSchedule leaves the payload of a row that is there.
	saveSchedule = dialect.Into("schedules", scheduleColumns+", checksum, payload").OnConflict("name", replacing(scheduleColumns))
)

// Schedule returns the schedule of that name, or nil. In a write it is locked, even if it is not there.
func (v *View) Schedule(name string) (*Schedule, error) {
	if err := v.lock("schedule/" + name); err != nil {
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

// SchedulesInTrouble returns those that have a problem.
func (v *View) SchedulesInTrouble() ([]Schedule, error) {
	return collect(v, selectSchedules+` WHERE problem <> '' ORDER BY name`, nil, scheduleFields)
}

// ManagedSchedules returns the names of those that the config file has declared.
func (v *View) ManagedSchedules() ([]string, error) {
	return collect(v, `SELECT name FROM schedules WHERE managed`, nil, dialect.Only[string])
}

// DueSchedules returns up to n whose next ticks have come, or were planned before the clock was set back.
// It passes over those that another writer holds.
func (tx *Tx) DueSchedules(n int) ([]Schedule, error) {
	// A database may send all rows before the first is read, so a large payload is fetched by itself.
	const smallPayload = "checksum, CASE WHEN octet_length(payload) <= 16384 THEN payload END"
	where := func(condition string, t time.Time) ([]Schedule, error) {
		return collect(&tx.View, selectFrom("schedules d", scheduleColumns+", "+smallPayload)+` WHERE NOT paused AND `+condition+` LIMIT $2`+
			tx.conn.Locking(dialect.SkipLocked), []any{t, n}, func(s *Schedule) []any { return append(scheduleFields(s), &s.checksum, &s.payload) })
	}
	if due, err := where(`next_at <= $1 ORDER BY next_at`, tx.Now); len(due) > 0 || err != nil {
		return due, err
	}
	return where(`planned_at > $1 ORDER BY planned_at`, tx.Now.Add(limit.ClockStep))
}

// NextTick returns how soon DueSchedules has one, or nil.
func (v *View) NextTick() (*time.Duration, error) {
	var next, planned time.Time
	_, err := v.one(`SELECT (SELECT next_at FROM schedules WHERE NOT paused AND next_at IS NOT NULL ORDER BY next_at LIMIT 1),
		(SELECT planned_at FROM schedules WHERE NOT paused AND planned_at > $1 ORDER BY planned_at LIMIT 1)`, []any{v.Now.Add(limit.ClockStep)}, &next, &planned)
	if !planned.IsZero() {
		next = v.Now
	}
	return v.untilFirst(next), err
}

// SchedulePayload returns what a schedule's events carry.
func (v *View) SchedulePayload(s *Schedule) ([]byte, error) {
	if intact(s.payload, s.checksum) {
		return s.payload, nil
	}
	return v.payload("schedules", "name", s.Name)
}

// SaveSchedules creates or replaces schedules. A new one needs SaveSchedulePayload next.
func (tx *Tx) SaveSchedules(schedules ...Schedule) error {
	for _, s := range schedules {
		if !s.Paused {
			tx.news.Tick = sooner(tx.news.Tick, s.NextAt, tx.Now)
		}
	}
	tx.news.Schedules = true
	null := []byte("null")
	return insertAll(tx, saveSchedule, schedules, func(s *Schedule) []any { return append(scheduleFields(s), Checksum(null), null) })
}

// SaveSchedulePayload replaces what a schedule's events carry.
func (tx *Tx) SaveSchedulePayload(name string, payload []byte) error {
	return tx.exec(`UPDATE schedules SET checksum = $2, payload = $3 WHERE name = $1`, name, Checksum(payload), payload)
}

// MarkSchedulesRestored sets the RestoredAt of all to now.
func (tx *Tx) MarkSchedulesRestored() error {
	return tx.exec(`UPDATE schedules SET restored_at = $1`, tx.Now)
}

// DeleteSchedule removes a schedule, and leaves its events.
func (tx *Tx) DeleteSchedule(name string) error {
	tx.news.Schedules = true
	return tx.exec(`DELETE FROM schedules WHERE name = $1`, name)
}
