package store

import (
	"context"
	"time"

	"github.com/reknock/reknock/internal/wake"
)

const surveyRest = time.Second

// surveyor is the slow poll. It reads from the tables all that the other nodes could
// have told, so that work goes on when a notice is lost or the node that had it dies.
type surveyor struct {
	link    *link
	bell    wake.Bell
	rest    time.Duration
	version int64 // of the last change to a queue that it announced
}

// skipHistory passes over past changes to queues. Whoever cares for queues starts by reading them all.
func (s *surveyor) skipHistory(ctx context.Context) error {
	_, err := read(ctx, s.link.db, func(v *View) (bool, error) { return v.one(selectQueueVersion, nil, &s.version) })
	return err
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
		if news, err := read(ctx, s.link.db, s.survey); err == nil {
			s.link.announce(news)
		}
	}
}

func (s *surveyor) survey(v *View) (news News, err error) {
	if err = addFirstDue(v, &news); err != nil {
		return news, err
	}
	if news.LeaseEnds, err = v.NextLeaseEnd(); err != nil {
		return news, err
	}
	redrive, err := v.OldestUnreleased()
	if err != nil {
		return news, err
	}
	news.Unreleased = redrive != nil
	changes, err := v.queueChanges(s.version)
	if err != nil {
		return news, err
	}
	for _, change := range changes {
		news.Queues, s.version = append(news.Queues, change.name), change.version
	}
	return news, nil
}

// selectFirstDue hops through the index from each queue's first waiting delivery to the
// next queue's. It costs nothing for an idle queue, and no more for a long one than a short one.
const selectFirstDue = `
	WITH RECURSIVE heads AS (
		(SELECT queue, due_at FROM live WHERE ` + isWaiting + ` ORDER BY queue, due_at LIMIT 1)
		UNION ALL
		SELECT next.* FROM heads, LATERAL (
			SELECT queue, due_at FROM live WHERE ` + isWaiting + ` AND queue > heads.queue ORDER BY queue, due_at LIMIT 1
		) next
	)
	SELECT queue, due_at FROM heads WHERE NOT (SELECT paused FROM queues WHERE name = queue)`

func addFirstDue(v *View, news *News) error {
	return v.each(selectFirstDue, nil, func(scan scanner) error {
		var queue string
		var due time.Time
		scan(&queue, &due)
		news.addDue(queue, due.Sub(v.Now))
		return nil
	})
}
