// Package alert is the use case of telling a person in time: it holds queues, schedules and sources against a few rules,
// lists those that hold, and publishes an event when an alert fires and when it resolves.
package alert

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/app/publish"
	"github.com/reknock/reknock/internal/base/wake"
	"github.com/reknock/reknock/internal/store"
)

const (
	// rest is the time from a change to the look at it, and the least between two looks.
	rest              = 3 * time.Second
	subjectsPerCommit = 250
	// While nothing happens, a look is followed by a rest that is idleFactor times as long, up to longestRest.
	idleFactor  = 200
	longestRest = 30 * time.Second
)

// Monitor answers for alerts. They change only while Run is running.
type Monitor struct {
	store    *store.Store
	log      *slog.Logger
	bell     wake.Bell
	alarm    *wake.Alarm
	idleRest atomic.Int64 // a time.Duration
}

// New returns the monitor of s.
func New(s *store.Store, log *slog.Logger) *Monitor {
	m := &Monitor{store: s, log: log, bell: wake.NewBell()}
	m.alarm = wake.NewAlarm(m.bell.Ring)
	s.Watch(func(news store.News) {
		if news.Surveyed && len(news.Queues) == 0 {
			m.alarm.Set(max(time.Duration(m.idleRest.Load()), rest))
		} else if len(news.Changes())+len(news.Due)+len(news.Queues)+len(news.Providers) > 0 || news.Minutes || news.Schedules {
			m.alarm.Set(rest)
		}
	})
	return m
}

// List returns a page of the caller's alerts that are firing, by queue and rule. A queue narrows it to that one's.
func (m *Monitor) List(ctx context.Context, who auth.Caller, queue string, page client.Page) (list client.List[client.Alert], err error) {
	queues, err := who.Narrow(queue)
	if err != nil {
		return list, err
	}
	found, err := store.Read(ctx, m.store, func(v *store.View) (store.Listing[store.Alert], error) {
		return v.Firing(queues, store.Page(page))
	})
	for _, a := range found.Rows {
		list.Items = append(list.Items, show(a))
	}
	list.NextCursor = found.Next
	return list, err
}

func show(a store.Alert) client.Alert {
	shown := about(a.Subject)
	shown.Text, shown.Rule, shown.Since, shown.Count = a.Text, a.Rule, client.Time(a.Since), a.Count
	return shown
}

// Run keeps the alerts up to date until ctx ends. It looks after a change, and when time alone
// could make a difference. All that it knows is in the store, so every node may run it at once.
func (m *Monitor) Run(ctx context.Context) {
	defer m.alarm.Stop()
	wake.Loop(ctx, m.bell, m.log, func(ctx context.Context) error {
		err := m.update(ctx)
		select {
		case <-m.bell: // it rang during a long look
			m.alarm.Set(rest)
		default:
		}
		return err
	})
}

// update looks with a read, since most looks find nothing to do. A write looks again: another node may have been first.
func (m *Monitor) update(ctx context.Context) error {
	stale, err := store.Read(ctx, m.store, m.findStale)
	return cmp.Or(err, m.write(ctx, stale, nil))
}

func (m *Monitor) write(ctx context.Context, stale []string, seen []Trouble) error {
	for subjects := range slices.Chunk(stale, subjectsPerCommit) {
		updates, err := store.Write(ctx, m.store, func(tx *store.Tx) ([]update, error) { return apply(tx, subjects, seen) })
		if err != nil {
			return err
		}
		m.report(ctx, updates)
		m.alarm.Set(rest)
	}
	return nil
}

// findStale returns the subjects whose alerts are out of date. Those with one to fire or to resolve come first.
func (m *Monitor) findStale(v *store.View) ([]string, error) {
	began := time.Now()
	busy, busyErr := v.Busy()
	others, err := otherSubjects(v)
	if err := cmp.Or(busyErr, err); len(busy)+len(others) == 0 || err != nil {
		return nil, err
	}
	updates, next, err := review(v, append(busy, others...), nil)
	idleRest := min(idleFactor*time.Since(began), longestRest)
	m.idleRest.Store(int64(idleRest))
	if !next.IsZero() {
		m.alarm.Set(max(next.Sub(v.Now), rest, idleRest))
	}
	slices.SortStableFunc(updates, func(a, b update) int { return cmp.Compare(b.state, a.state) })
	var stale []string
	listed := map[string]bool{}
	for _, u := range updates {
		if !listed[u.Subject] {
			stale, listed[u.Subject] = append(stale, u.Subject), true
		}
	}
	return stale, err
}

func apply(tx *store.Tx, subjects []string, seen []Trouble) ([]update, error) {
	updates, _, err := review(&tx.View, subjects, seen)
	var kept []store.Alert
	var events []publish.Own
	for i := 0; i < len(updates) && err == nil; i++ {
		u := updates[i]
		if u.ends {
			err = tx.DeleteAlert(u.Alert)
		} else {
			kept = append(kept, u.Alert)
		}
		if u.state != "" && u.Published {
			events = append(events, publish.Own{Event: u.event()})
		}
	}
	if err == nil {
		_, err = publish.Within(tx, events...)
	}
	return updates, cmp.Or(err, tx.SaveAlerts(kept))
}

// event has an order key, which keeps "resolved" from overtaking a "firing" that is being retried.
func (u update) event() client.Event {
	shown := client.AlertEvent{Alert: show(u.Alert), State: u.state}
	if u.ends {
		lasted := client.Duration(max(u.CalmSince.Sub(u.Since).Round(time.Second), time.Second))
		shown.Count, shown.Text = 0, fmt.Sprintf("%s%s is resolved. It lasted %s.", title(shown.Alert), u.Rule, lasted)
	}
	payload, _ := json.Marshal(shown) // names, numbers and the rules' own texts always encode
	topic := client.AlertTopics + u.Rule
	return client.Event{Topic: topic, OrderKey: topic + "/" + u.Subject, Payload: payload}
}

func (m *Monitor) report(ctx context.Context, updates []update) {
	for _, u := range updates {
		if u.state != "" {
			noun, name := about(u.Subject).Subject()
			m.log.WarnContext(ctx, "alert "+u.state, noun, name, "rule", u.Rule, "count", u.Count)
		}
	}
}
