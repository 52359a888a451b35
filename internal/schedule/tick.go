package schedule

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/auth"
	"github.com/reknock/reknock/internal/catalog"
	"github.com/reknock/reknock/internal/cron"
	"github.com/reknock/reknock/internal/limit"
	"github.com/reknock/reknock/internal/publish"
	"github.com/reknock/reknock/internal/refuse"
	"github.com/reknock/reknock/internal/store"
	"github.com/reknock/reknock/internal/wake"
)

const (
	// A commit publishes for so many schedules, and for each so many ticks or bytes of payloads.
	schedulesPerCommit = 50
	ticksPerCommit     = 20
	bytesPerCommit     = 64 << 10

	// longestSleep bounds the harm when the clock is set or the machine was suspended, which a timer does not notice.
	longestSleep = time.Minute
	// heldRest is for a tick that is due while another node has it.
	heldRest = 20 * time.Millisecond
)

var missedKept = map[string]int{client.MissedSkip: 0, client.MissedLatest: 1, client.MissedAll: limit.Missed}

// Run publishes ticks until ctx ends. An event and the move to the next tick are one commit,
// so every node may run it at once, and a restart neither loses a tick nor repeats one.
func (r *Scheduler) Run(ctx context.Context) {
	defer r.alarm.Stop()
	wake.Loop(ctx, r.bell, r.log, func(ctx context.Context) error {
		next, err := store.Read(ctx, r.store, (*store.View).NextTick)
		if next == nil || *next > 0 {
			r.expect(next)
			return err
		}
		lines, err := store.Write(ctx, r.store, tickAll)
		for _, l := range lines {
			r.log.Log(ctx, l.level, l.message, l.args...)
		}
		r.alarm.Set(heldRest)
		return err
	})
}

func (r *Scheduler) expect(tick *time.Duration) {
	if tick != nil {
		r.alarm.Set(min(*tick, longestSleep))
	}
}

func tickAll(tx *store.Tx) (lines []line, _ error) {
	due, err := tx.DueSchedules(schedulesPerCommit)
	if err != nil {
		return nil, err
	}
	for i := range due {
		s, err := decode(&due[i])
		if err == nil {
			err = s.tick(tx)
		}
		if err != nil {
			return nil, err
		}
		lines = append(lines, s.lines...)
	}
	return lines, nil
}

func (s *schedule) tick(tx *store.Tx) error {
	known := s.Problem
	event, err := s.event(tx)
	if err := cmp.Or(err, s.skipMissed(tx)); err != nil {
		return err
	}
	for n := 0; !s.NextAt.IsZero() && !s.NextAt.After(tx.Now) && n < ticksPerCommit && n*len(event.Payload) < bytesPerCommit; n++ {
		if err := s.publishNext(tx, event); err != nil {
			return err
		}
		// A problem that stays is recorded once, and its ticks are counted.
		if s.Problem != known && s.Problem != "" {
			if err := s.recordSkip(tx, s.Problem, "from "+stamp(s.NextAt)+" on"); err != nil {
				return err
			}
		}
		known, s.NextAt = s.Problem, s.rule.Next(s.NextAt)
	}
	return tx.SaveSchedule(s.Schedule)
}

// event returns what the schedule publishes, without an id. A queue that has been deleted does not keep it from the others.
func (s *schedule) event(tx *store.Tx) (e client.Event, err error) {
	e = client.Event{Topic: s.settings.Topic, Entity: "schedule:" + s.Name}
	for _, name := range s.settings.Queues {
		if _, err := catalog.In(&tx.View).Queue(name); err == nil {
			e.Queues = append(e.Queues, name)
		} else if refuse.As(err) == nil {
			return e, err
		}
	}
	if len(e.Queues) == 0 {
		e.Queues = s.settings.Queues // to be refused, where none would leave it to the topic
	}
	e.Payload, err = tx.SchedulePayload(s.Name)
	return e, err
}

func (s *schedule) publishNext(tx *store.Tx, event client.Event) error {
	event.ID = s.Name + "@" + stamp(s.NextAt)
	results, err := publish.Within(tx, event)
	if err != nil {
		return err
	}
	if refusal := results[0].Error; refusal != nil {
		cause, _, _ := strings.Cut(refusal.Detail, ";") // its next step is a publisher's
		s.Problem, s.LastSkippedAt, s.Skipped = cause, s.NextAt, s.Skipped+1
		return nil
	}
	s.Problem, s.LastAt = "", s.NextAt
	if i := slices.IndexFunc(s.settings.Queues, func(name string) bool { return !slices.Contains(event.Queues, name) }); i >= 0 {
		s.Problem = "queue " + s.settings.Queues[i] + " was deleted, and only the others get its events"
	}
	s.note(slog.LevelInfo, "published", "event_id", event.ID)
	return nil
}

func (s *schedule) skipMissed(tx *store.Tx) error {
	return s.skip(tx, tx.Now.Add(-cron.Late), missedKept[s.settings.Missed], "they were missed, and the schedule has missed: "+s.settings.Missed)
}

// skip passes over the ticks through until, but for the newest keep of them.
func (s *schedule) skip(tx *store.Tx, until time.Time, keep int, reason string) error {
	var skipped cron.Skipped
	if s.NextAt, skipped = s.rule.Skip(s.NextAt, until, keep); skipped.Count == 0 {
		return nil
	}
	s.Skipped, s.LastSkippedAt = s.Skipped+skipped.Count, skipped.Last
	ticks := fmt.Sprint(skipped.Count)
	if skipped.Count == limit.Counted {
		ticks += " or more"
	}
	return s.recordSkip(tx, reason, fmt.Sprintf("%s, from %s to %s", ticks, stamp(skipped.First), stamp(skipped.Last)))
}

func (s *schedule) recordSkip(tx *store.Tx, reason, which string) error {
	s.note(slog.LevelWarn, "ticks skipped", "reason", reason, "ticks", which)
	return s.audit(tx, store.AuditEntry{Actor: auth.Server.Name, Action: "skip", Reason: reason, Result: "skipped", Detail: "ticks: " + which})
}

// line is for the log, once the commit is through.
type line struct {
	level   slog.Level
	message string
	args    []any
}

func (s *schedule) note(level slog.Level, message string, args ...any) {
	s.lines = append(s.lines, line{level, message, append([]any{"schedule", s.Name}, args...)})
}

func stamp(tick time.Time) string { return tick.UTC().Format(time.RFC3339) }
