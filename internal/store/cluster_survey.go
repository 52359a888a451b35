package store

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/reknock/reknock/internal/base/wake"
	"github.com/reknock/reknock/internal/store/dialect"
	"github.com/reknock/reknock/internal/store/postgres"
)

const surveyRest = time.Second

// vacuumPatience is the number of surveys through which a transaction may stay open without a warning.
const vacuumPatience = 60

// surveyor is the slow poll. It reads from the tables all that the other nodes could
// have told, so that work goes on when a notice is lost or the node that had it dies.
type surveyor struct {
	db       *postgres.DB
	announce func(News)
	after    func() // each survey
	bell     wake.Bell
	rest     time.Duration
	version  int64 // of the last change to a queue that it announced
	afresh   atomic.Bool
}

// startOver has the next survey come now, and name every queue. After a break the database
// may be a standby that was behind, or a restored one, whose changes have other numbers.
func (s *surveyor) startOver() {
	s.afresh.Store(true)
	s.bell.Ring()
}

func (s *surveyor) run(ctx context.Context) {
	for {
		select {
		case <-s.bell:
		case <-time.After(s.rest):
		case <-ctx.Done():
			return
		}
		// After a failure the next survey will do. Those who need the database report its faults.
		if news, err := read(ctx, s.db, dialect.ReadingBriefly, s.survey); err == nil {
			s.announce(news)
			s.after()
		}
		_ = s.db.InspectSessions(ctx, vacuumPatience*s.rest)
	}
}

func (s *surveyor) survey(v *View) (news News, err error) {
	if err = addFirstDue(v, &news); err != nil {
		return news, err
	}
	if news.Sweep, err = v.NextSweep(); err != nil {
		return news, err
	}
	look, err := v.NextLookAfter(time.UnixMilli(0))
	if err != nil {
		return news, err
	}
	news.Redrives = look != nil && *look <= s.rest
	if news.Tick, err = v.NextTick(); err != nil {
		return news, err
	}
	news.Surveyed = true
	news.Queues, err = s.changedQueues(v)
	return news, err
}

func (s *surveyor) changedQueues(v *View) ([]string, error) {
	var latest int64
	if _, err := v.one(selectQueueVersion, nil, &latest); err != nil {
		return nil, err
	}
	if s.afresh.Swap(false) || latest < s.version {
		s.version = 0
	}
	names, err := collect(v, `SELECT name FROM queue_changes WHERE version > $1`, []any{s.version}, dialect.Only[string])
	if err == nil {
		s.version = latest
	}
	return names, err
}

// selectFirstDue hops through the index from the first waiting delivery of each queue to the next.
// It costs nothing for an idle queue, and no more for a long one than a short one.
const selectFirstDue = `
	WITH RECURSIVE heads AS (
		(SELECT queue, due_at FROM live WHERE ` + isClaimable + ` ORDER BY queue, due_at LIMIT 1)
		UNION ALL
		SELECT next.* FROM heads, LATERAL (
			SELECT queue, due_at FROM live WHERE ` + isClaimable + ` AND queue > heads.queue ORDER BY queue, due_at LIMIT 1
		) next
	)
	SELECT queue, due_at FROM heads WHERE NOT (SELECT paused FROM queues WHERE name = queue)`

func addFirstDue(v *View, news *News) error {
	return v.each(selectFirstDue, nil, func(scan dialect.Scanner) error {
		var queue string
		var due time.Time
		scan(&queue, &due)
		news.addDue(queue, due.Sub(v.Now))
		return nil
	})
}
