package schedule

import (
	"cmp"
	"fmt"
	"log/slog"
	"strings"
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
	skipped := s.passOver(until, keep)
	if skipped.Count == 0 {
		return nil
	}
	ticks := phrase.UpTo(skipped.Count, limit.Counted)
	return s.recordSkip(tx, reason, fmt.Sprintf("%s, from %s to %s", ticks, stamp(skipped.First), stamp(skipped.Last)))
}

func (s *schedule) passOver(until time.Time, keep int) (skipped cron.Skipped) {
	if s.broken == nil {
		s.NextAt, skipped = s.rule.Skip(s.NextAt, until, keep)
	}
	if skipped.Count > 0 {
		s.Skipped, s.LastSkippedAt = s.Skipped+skipped.Count, skipped.Last
	}
	return skipped
}

const overlapping = "the work of an earlier tick was still live, and the schedule has overlap: skip"

// skipOverlapping leaves one of the ticks that are due, or none while the schedule has live work. A run of such skips is audited once.
func (s *schedule) skipOverlapping(tx *store.Tx) error {
	if s.settings.Overlap != client.OverlapSkip {
		return nil
	}
	busy, err := s.hasLiveWork(&tx.View)
	if err != nil || !busy {
		return cmp.Or(err, s.skip(tx, tx.Now, 1, "they were due at once, and the schedule has overlap: skip"))
	}
	goesOn := s.LastSkippedAt.After(s.LastAt)
	if skipped := s.passOver(tx.Now, 0); skipped.Count > 0 && !goesOn {
		return s.recordSkip(tx, overlapping, "from "+stamp(skipped.First)+" on")
	}
	return nil
}

// hasLiveWork looks at more than the entity. Publishers may use that too, and the notice of a death has it.
func (s *schedule) hasLiveWork(v *store.View) (bool, error) {
	return v.AnyLiveAbout(s.entity(), func(d *store.Summary) bool { return d.Own && strings.HasPrefix(d.EventID, s.idPrefix()) })
}

// catchUp returns the ticks that are due and would not be skipped, if the schedule were to tick now.
func (s *schedule) catchUp(v *store.View) (ticks []client.Time, _ error) {
	if s.broken != nil {
		return nil, nil
	}
	next, _ := s.rule.Skip(s.NextAt, v.Now.Add(-cron.Late), missedKept[s.settings.Missed])
	for ; !next.IsZero() && !next.After(v.Now); next = s.rule.Next(next) {
		ticks = append(ticks, client.Time(next))
	}
	if s.settings.Overlap != client.OverlapSkip || ticks == nil {
		return ticks, nil
	} else if busy, err := s.hasLiveWork(v); busy || err != nil {
		return nil, err
	}
	return ticks[len(ticks)-1:], nil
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
