package schedule

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/app/catalog"
	"github.com/reknock/reknock/internal/app/publish"
	"github.com/reknock/reknock/internal/base/patch"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/store"
)

// Set creates a schedule, or changes its settings and its payload.
func (r *Scheduler) Set(ctx context.Context, who auth.Caller, given client.SetScheduleRequest, change client.Change) (none client.Schedule, _ error) {
	if err := cmp.Or(who.NeedsEverything(), refuse.UnlessName("name", given.Name)); err != nil {
		return none, err
	}
	return store.Write(ctx, r.store, func(tx *store.Tx) (client.Schedule, error) {
		request, err := amend(&tx.View, given, change)
		if err != nil {
			return none, err
		}
		return set(tx, who, request, false)
	})
}

// amend returns the whole of what a set call leaves a schedule with.
func amend(v *store.View, given client.SetScheduleRequest, change client.Change) (none client.SetScheduleRequest, _ error) {
	// As plain bytes the payload is one value, and is kept exactly.
	type settings struct {
		client.ScheduleSettings
		Payload []byte `json:"payload,omitzero"`
	}
	var stored settings
	s, err := find(v, given.Name)
	if s != nil && err == nil {
		stored.ScheduleSettings = s.settings
		if given.Payload == nil && !slices.Contains(change.Unset, "payload") {
			stored.Payload, err = s.payload(v)
		}
	}
	if err != nil {
		return none, err
	}
	if given.Every != 0 { // each of the two takes the other's place
		stored.Cron, stored.Timezone = "", ""
	} else if given.Cron != "" {
		stored.Every = 0
	}
	whole, err := patch.Apply(stored, settings{given.ScheduleSettings, given.Payload}, change)
	if err != nil {
		return none, err
	}
	return Resolve(client.SetScheduleRequest{ScheduleSettings: whole.ScheduleSettings, Payload: whole.Payload})
}

// set leaves no trace if it changes nothing, since services set their schedules at every start.
func set(tx *store.Tx, who auth.Caller, request client.SetScheduleRequest, managed bool) (none client.Schedule, err error) {
	s, err := find(&tx.View, request.Name)
	entry := store.AuditEntry{Actor: who.Name, Action: "set", Result: "changed"}
	if s == nil {
		s, entry.Result = &schedule{Schedule: &store.Schedule{Name: request.Name}}, "created"
		s.settings.Name = s.Name
	} else if !managed {
		err = s.checkUnmanaged()
	}
	if err := cmp.Or(err, s.checkQueues(tx, request.Queues)); err != nil {
		return none, err
	}
	if entry.Detail, err = s.difference(tx, request); err != nil || entry.Detail == "" && s.Managed == managed {
		return s.show(), err
	}
	// A pause that was the server's own ends with its cause.
	if managed && s.Problem == undeclared || strings.HasPrefix(s.Problem, unreadable) {
		s.Paused = false
	}
	if err := s.take(tx, request.ScheduleSettings); err != nil {
		return none, err
	}
	s.Managed = managed
	return s.show(), cmp.Or(s.saveAudited(tx, entry), tx.SaveSchedulePayload(s.Name, request.Payload))
}

// checkQueues lets the schedule keep a queue that has been deleted since, or a server could not start with its old config.
func (s *schedule) checkQueues(tx *store.Tx, names []string) (err error) {
	for i := 0; i < len(names) && err == nil; i++ {
		if !slices.Contains(s.settings.Queues, names[i]) {
			_, err = catalog.In(&tx.View).Queue(names[i])
		}
	}
	return err
}

// difference says that the payload has changed, and never how.
func (s *schedule) difference(tx *store.Tx, request client.SetScheduleRequest) (string, error) {
	detail, err := catalog.Difference(s.settings, request.ScheduleSettings)
	if err != nil {
		return "", err
	}
	payload, err := tx.SchedulePayload(s.Schedule)
	if errors.Is(err, store.ErrBadChecksum) { // or it is new, and has none
		err = nil
	}
	if s.Settings != "" && !bytes.Equal(payload, request.Payload) {
		detail = strings.TrimPrefix(detail+"; payload", "; ")
	}
	return detail, err
}

// take gives the schedule new settings. A new rule begins now, and makes up for nothing of the old one's.
func (s *schedule) take(tx *store.Tx, settings client.ScheduleSettings) (err error) {
	if settings.Cron != s.settings.Cron || settings.Every != s.settings.Every || settings.Timezone != s.settings.Timezone {
		if err := s.skip(tx, tx.Now, 0, "its cron, every or timezone was changed"); err != nil {
			return err
		}
		s.rule, s.broken = ruleOf(settings)
		if s.broken != nil {
			return s.broken
		}
		s.NextAt, s.PlannedAt = s.rule.Next(tx.Now), tx.Now
		if s.NextAt.Equal(s.LastAt) { // another node has published it since this write began
			s.NextAt = s.rule.Next(s.LastAt)
		}
	}
	encoded, err := json.Marshal(settings)
	s.settings, s.Settings, s.Problem = settings, string(encoded), ""
	return err
}

func (s *schedule) saveAudited(tx *store.Tx, entry store.AuditEntry) error {
	return cmp.Or(tx.SaveSchedules(*s.Schedule), s.audit(tx, entry))
}

func (s *schedule) audit(tx *store.Tx, entry store.AuditEntry) error {
	entry.Schedule = s.Name
	return tx.Audit(entry)
}

func (s *schedule) checkUnmanaged() error {
	if s.Managed {
		return refuse.Declared("schedule", s.Name)
	}
	return nil
}

// Declare sets the schedules of the config file, which must have passed Resolve. It returns those that
// the file no longer declares, and pauses them: left alone they would go on, and deleted they could not be had back.
func (r *Scheduler) Declare(ctx context.Context, declared []client.SetScheduleRequest) (dropped []string, err error) {
	return store.Write(ctx, r.store, func(tx *store.Tx) ([]string, error) {
		dropped, err := tx.ManagedSchedules()
		for i := 0; i < len(declared) && err == nil; i++ {
			dropped = slices.DeleteFunc(dropped, func(name string) bool { return name == declared[i].Name })
			if _, err = set(tx, auth.Config, declared[i], true); err != nil {
				err = fmt.Errorf("schedule %s of the config file: %w", declared[i].Name, err)
			}
		}
		for i := 0; i < len(dropped) && err == nil; i++ {
			err = drop(tx, dropped[i])
		}
		return dropped, err
	})
}

// undeclared is the problem of a schedule that the config has paused, and so resumes if it is declared again.
const undeclared = "no longer in the config file"

func drop(tx *store.Tx, name string) error {
	s, err := load(&tx.View, name)
	if err != nil {
		return err
	}
	if !s.Paused {
		s.Problem = undeclared
	}
	s.Managed, s.Paused = false, true
	return s.saveAudited(tx, store.AuditEntry{Actor: auth.Config.Name, Action: "pause", Reason: undeclared, Result: "paused"})
}

// act loads a schedule for an operator's action, and begins the audit entry.
func act[T any](
	ctx context.Context, r *Scheduler, who auth.Caller, name, verb, reason string, do func(*store.Tx, *schedule, store.AuditEntry) (T, error),
) (none T, _ error) {
	reason, err := refuse.UnlessReason(reason)
	if err := cmp.Or(who.NeedsEverything(), err); err != nil {
		return none, err
	}
	return store.Write(ctx, r.store, func(tx *store.Tx) (T, error) {
		s, err := load(&tx.View, name)
		if err != nil {
			return none, err
		}
		return do(tx, s, store.AuditEntry{Actor: who.Name, Action: verb, Reason: reason})
	})
}

// Pause stops a schedule's ticks. They count as missed.
func (r *Scheduler) Pause(ctx context.Context, who auth.Caller, name, reason string) (client.Schedule, error) {
	return act(ctx, r, who, name, "pause", reason, func(tx *store.Tx, s *schedule, entry store.AuditEntry) (_ client.Schedule, err error) {
		if !s.Paused {
			s.Paused, entry.Result = true, "paused"
			err = s.saveAudited(tx, entry)
		}
		return s.show(), err
	})
}

// Resume undoes Pause. Its answer says what was skipped, and Run publishes the rest.
func (r *Scheduler) Resume(ctx context.Context, who auth.Caller, name, reason string) (client.Schedule, error) {
	return act(ctx, r, who, name, "resume", reason, func(tx *store.Tx, s *schedule, entry store.AuditEntry) (client.Schedule, error) {
		if !s.Paused || s.broken != nil {
			return s.show(), s.broken
		}
		catchUp, err := s.catchUp(&tx.View)
		s.Paused, s.Problem, entry.Result = false, "", "resumed"
		err = cmp.Or(err, s.skipMissed(tx, tx.Now), s.saveAudited(tx, entry))
		shown := s.show()
		shown.CatchUp = catchUp
		return shown, err
	})
}

// RunNow publishes a schedule's event besides its ticks, even while it is paused.
func (r *Scheduler) RunNow(ctx context.Context, who auth.Caller, name, reason string) (client.Published, error) {
	return act(ctx, r, who, name, "run", reason, func(tx *store.Tx, s *schedule, entry store.AuditEntry) (none client.Published, _ error) {
		event, err := s.event(tx, catalog.In(&tx.View))
		if err != nil {
			return none, err
		}
		event.ID = s.idPrefix() + client.NewID()
		results, err := publish.Within(tx, publish.Own{Event: event})
		if err != nil {
			return none, err
		} else if results[0].Error != nil {
			return none, results[0].Error
		}
		entry.EventID, entry.Result = event.ID, "published"
		return *results[0].Published, s.audit(tx, entry)
	})
}

// Delete deletes a schedule, and returns it as it was.
func (r *Scheduler) Delete(ctx context.Context, who auth.Caller, name, reason string) (client.Schedule, error) {
	return act(ctx, r, who, name, "delete", reason, func(tx *store.Tx, s *schedule, entry store.AuditEntry) (client.Schedule, error) {
		if err := s.checkUnmanaged(); err != nil {
			return client.Schedule{}, err
		}
		entry.Result = "deleted"
		return s.show(), cmp.Or(tx.DeleteSchedule(name), s.audit(tx, entry))
	})
}
