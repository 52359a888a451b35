package schedule

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/app/catalog"
	"github.com/reknock/reknock/internal/app/publish"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/base/wake"
	"github.com/reknock/reknock/internal/store"
)

const (
	// A commit ends at any of these. Ticks that are skipped have to be counted.
	ticksPerCommit   = 250
	bytesPerCommit   = 4 << 20
	skippedPerCommit = 2000
	// ticksPerTurn has one that makes up for a long gap take turns with the others.
	ticksPerTurn = 20

	// longestSleep bounds the harm when the clock is set or the machine was suspended, which a timer does not notice.
	longestSleep = time.Minute
	// longestBacklog is how far the server itself may be behind before ticks count as missed.
	longestBacklog = 5 * time.Minute
	// heldRest is for a tick that is due while another node has it.
	heldRest = 20 * time.Millisecond
)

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
		r.alarm.Set(heldRest)
		return r.tickAll(ctx)
	})
}

func (r *Scheduler) expect(tick *time.Duration) {
	if tick != nil {
		r.alarm.Set(min(*tick, longestSleep))
	}
}

// tickAll goes on while anything is due. What is missed is judged as of when it began, since a
// tick that only waits for those of ten thousand other schedules has not been.
func (r *Scheduler) tickAll(ctx context.Context) error {
	for began := (time.Time{}); ; {
		b, err := store.Write(ctx, r.store, func(tx *store.Tx) (*batch, error) {
			b := &batch{tx: tx, began: began, queues: catalog.In(&tx.View)}
			if tx.Now.Sub(began) > longestBacklog {
				b.began = tx.Now
			}
			return b, b.run()
		})
		if err != nil || len(b.schedules) == 0 {
			return err
		}
		began = b.began
		for _, s := range b.schedules {
			for _, l := range s.lines {
				r.log.Log(ctx, l.level, l.message, l.args...)
			}
		}
	}
}

// batch is the ticks of one commit.
type batch struct {
	tx     *store.Tx
	queues *catalog.Lookup
	began  time.Time

	schedules                  []*schedule
	ticks                      []tick
	events                     []publish.Own // one for each tick
	bytes, skipped, deliveries int
}

type tick struct {
	of *schedule
	at time.Time
}

func (b *batch) run() error {
	due, err := b.tx.DueSchedules(ticksPerCommit)
	for i := 0; i < len(due) && err == nil && !b.full() && b.skipped < skippedPerCommit; i++ {
		err = b.add(&due[i])
	}
	if err != nil {
		return err
	}
	results, err := publish.Within(b.tx, b.events...)
	for i := 0; i < len(results) && err == nil; i++ {
		err = b.ticks[i].record(b.tx, b.events[i].Queues, results[i])
	}
	return cmp.Or(err, b.tx.SaveSchedules(due[:len(b.schedules)]...))
}

func (b *batch) full() bool {
	return len(b.ticks) >= ticksPerCommit || b.bytes >= bytesPerCommit || b.deliveries >= store.GroupDeliveries
}

func (b *batch) add(row *store.Schedule) error {
	s, err := decode(row)
	if err != nil {
		return err
	}
	b.schedules = append(b.schedules, s)
	if s.broken != nil {
		return s.setAside(b.tx)
	}
	event, err := s.event(b.tx, b.queues)
	if refuse.As(err) != nil {
		s.broken = err
		return s.setAside(b.tx)
	} else if err != nil {
		return err
	}
	s.followClock(b.tx.Now)
	b.skipped -= s.Skipped
	err = cmp.Or(s.skipMissed(b.tx, b.began), s.skipOverlapping(b.tx))
	b.skipped += s.Skipped
	return cmp.Or(err, b.addTicks(s, event))
}

func (b *batch) addTicks(s *schedule, event client.Event) (err error) {
	queues := event.Queues
	if len(queues) == 0 {
		queues, err = b.queues.Subscribers(event.Topic)
	}
	for n := 0; n < ticksPerTurn && !b.full() && !s.NextAt.IsZero() && !s.NextAt.After(b.tx.Now); n++ {
		event.ID = s.idPrefix() + stamp(s.NextAt)
		b.events = append(b.events, publish.Own{Event: event, Restored: !s.NextAt.After(s.RestoredAt)})
		b.ticks, b.bytes, b.deliveries = append(b.ticks, tick{s, s.NextAt}), b.bytes+len(event.Payload), b.deliveries+len(queues)
		s.NextAt = s.rule.Next(s.NextAt)
	}
	return err
}

func (s *schedule) entity() string   { return "schedule:" + s.Name }
func (s *schedule) idPrefix() string { return s.Name + "@" }

// followClock plans the next tick anew if the clock has been set back since it was planned.
func (s *schedule) followClock(now time.Time) {
	if s.PlannedAt.After(now.Add(limit.ClockStep)) {
		s.NextAt = s.rule.NextAfterStepBack(now, s.LastAt)
		s.note(slog.LevelWarn, "the clock has been set back, and the schedule follows it", "by", s.PlannedAt.Sub(now).Round(time.Second).String())
	}
	s.PlannedAt = now
}

func (s *schedule) setAside(tx *store.Tx) error {
	s.Paused, s.Problem = true, s.flaw()
	s.note(slog.LevelError, "schedule paused", "reason", s.Problem)
	return s.audit(tx, store.AuditEntry{Actor: auth.Server.Name, Action: "pause", Reason: s.Problem, Result: "paused"})
}

// event returns what the schedule publishes, without an id. A queue that has been deleted does not keep it from the others.
func (s *schedule) event(tx *store.Tx, queues *catalog.Lookup) (e client.Event, err error) {
	e = client.Event{Topic: s.settings.Topic, Entity: s.entity(), Tenant: s.settings.Tenant, Priority: s.settings.Priority}
	for _, name := range s.settings.Queues {
		if err := queues.Accepts(name); err == nil {
			e.Queues = append(e.Queues, name)
		} else if refuse.As(err) == nil {
			return e, err
		}
	}
	if len(e.Queues) == 0 {
		e.Queues = s.settings.Queues // to be refused, where none would leave it to the topic
	}
	e.Payload, err = s.payload(&tx.View)
	return e, err
}

func (s *schedule) payload(v *store.View) ([]byte, error) {
	payload, err := v.SchedulePayload(s.Schedule)
	if errors.Is(err, store.ErrBadChecksum) {
		err = refuse.With(client.CodeWrongState, "the stored payload of schedule %s does not match its checksum; set its payload again", s.Name)
	}
	return payload, err
}

// record notes how a tick fared. A refusal that stays the same is audited once, and its ticks are counted.
func (t tick) record(tx *store.Tx, queues []string, result client.PublishResult) error {
	s, known := t.of, t.of.Problem
	if result.Error != nil {
		s.Problem, _, _ = strings.Cut(result.Error.Detail, ";") // its next step is a publisher's
		s.LastSkippedAt, s.Skipped = t.at, s.Skipped+1
		if s.Problem == known {
			return nil
		}
		return s.recordSkip(tx, s.Problem, "from "+stamp(t.at)+" on")
	}
	s.Problem, s.LastAt = "", t.at
	if i := slices.IndexFunc(s.settings.Queues, func(name string) bool { return !slices.Contains(queues, name) }); i >= 0 {
		s.Problem = "queue " + s.settings.Queues[i] + " was deleted, and only the others get its events"
	}
	s.note(slog.LevelInfo, "published", "event_id", result.ID)
	return nil
}
