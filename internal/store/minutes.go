package store

import (
	"time"

	"github.com/reknock/reknock/internal/store/dialect"
)

// Minute is what happened in a queue in one minute, or the sum of several.
type Minute struct {
	Minute int64 // since 1970
	Queue  string

	Published, Attempts, Failed, Throttled        int
	Delivered, Recovered, Obsolete, Expired, Dead int

	LongestWaitMS int64
	WorkedAtMS    int64 // when an attempt last began or ended
}

// MinuteOf numbers the minute that t is in.
func MinuteOf(t time.Time) int64 { return t.Unix() / 60 }

const (
	minuteSums   = "published, attempts, failed, throttled, delivered, recovered, obsolete, expired, dead"
	minuteMaxima = "longest_wait, worked_at"
)

func minuteFields(m *Minute) []any {
	return []any{
		&m.Minute, &m.Queue, &m.Published, &m.Attempts, &m.Failed, &m.Throttled,
		&m.Delivered, &m.Recovered, &m.Obsolete, &m.Expired, &m.Dead, &m.LongestWaitMS, &m.WorkedAtMS,
	}
}

var addToMinutes = dialect.Into("minutes", "minute, queue, "+minuteSums+", "+minuteMaxima).RacingOn("minute, queue").OnConflict("minute, queue",
	forEach(minuteSums, "@ = minutes.@ + excluded.@")+", "+
		forEach(minuteMaxima, "@ = CASE WHEN excluded.@ > minutes.@ THEN excluded.@ ELSE minutes.@ END"))

// AddMinutes adds to what is stored. Each queue and minute may be given only once.
func (tx *Tx) AddMinutes(minutes []Minute) error {
	tx.news.Minutes = true
	return insertAll(tx, addToMinutes, minutes, minuteFields)
}

// Minutes sums up the minutes of some queues, from one until before another. It returns
// a row for each step in which something happened, under the first minute of that. Steps count from 1970.
func (v *View) Minutes(queues []string, from, until, step int64) ([]Minute, error) {
	var w where
	w.and("minute >= ? AND minute < ?", from, until)
	w.andAmong(v, "queue", queues)
	sql := `SELECT minute - minute % ` + w.param(step) + `, '', ` + forEach(minuteSums, "CAST(sum(@) AS bigint)") + ", " +
		forEach(minuteMaxima, "max(@)") + ` FROM minutes` + w.String() + ` GROUP BY 1`
	return collect(v, sql, w.args, minuteFields)
}

// PruneMinutes is the Prune of minutes. It takes each for all queues at once, and so may go beyond n.
func PruneMinutes(tx *Tx, t time.Time, n int, _ int64) (int64, error) {
	return tx.pruneBy("minutes", "minute", `SELECT minute FROM minutes WHERE minute < $1 ORDER BY minute LIMIT $2`, MinuteOf(t), n)
}
