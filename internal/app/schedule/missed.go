package schedule

import (
	"fmt"
	"log/slog"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/base/phrase"
	"github.com/reknock/reknock/internal/rules/cron"
	"github.com/reknock/reknock/internal/store"
)

var missedKept = map[string]int{client.MissedSkip: 0, client.MissedLatest: 1, client.MissedAll: limit.Missed}

// skipMissed does as the schedule's settings say with the ticks that had been missed by a time.
func (s *schedule) skipMissed(tx *store.Tx, by time.Time) error {
	return s.skip(tx, by.Add(-cron.Late), missedKept[s.settings.Missed], "they were missed, and the schedule has missed: "+s.settings.Missed)
}

// skip passes over the ticks through until, but for the newest keep of them.
func (s *schedule) skip(tx *store.Tx, until time.Time, keep int, reason string) error {
	if s.broken != nil {
		return nil
	}
	var skipped cron.Skipped
	s.NextAt, skipped = s.rule.Skip(s.NextAt, until, keep)
	if skipped.Count == 0 {
		return nil
	}
	s.Skipped, s.LastSkippedAt = s.Skipped+skipped.Count, skipped.Last
	ticks := phrase.UpTo(skipped.Count, limit.Counted)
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
