// Package alert is the use case of telling a person in time: it holds queues against a few rules,
// lists those that hold, and publishes an event when an alert fires and when it resolves.
package alert

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/auth"
	"github.com/reknock/reknock/internal/publish"
	"github.com/reknock/reknock/internal/store"
	"github.com/reknock/reknock/internal/topic"
	"github.com/reknock/reknock/internal/wake"
)

const (
	// rest is the time from a change to the look at it, and the least between two looks.
	rest            = 3 * time.Second
	queuesPerCommit = 50
)

// Monitor answers for alerts. They change only while Run is running.
type Monitor struct {
	store *store.Store
	log   *slog.Logger
	bell  wake.Bell
	alarm *wake.Alarm
}

// New returns the monitor of s.
func New(s *store.Store, log *slog.Logger) *Monitor {
	m := &Monitor{store: s, log: log, bell: wake.NewBell()}
	m.alarm = wake.NewAlarm(m.bell.Ring)
	s.Watch(func(news store.News) {
		if len(news.Changes())+len(news.Due)+len(news.Queues)+len(news.Providers) > 0 || news.Surveyed {
			m.alarm.Set(rest)
		}
	})
	return m
}

// List returns a page of the caller's alerts that are firing, by queue and rule.
func (m *Monitor) List(ctx context.Context, who auth.Caller, page client.Page) (list client.List[client.Alert], err error) {
	found, err := store.Read(ctx, m.store, func(v *store.View) (store.Listing[store.Alert], error) {
		return v.Firing(who.Queues(), store.Page(page))
	})
	for _, a := range found.Rows {
		list.Items = append(list.Items, show(a))
	}
	list.NextCursor = found.Next
	return list, err
}

func show(a store.Alert) client.Alert {
	return client.Alert{Text: a.Text, Rule: a.Rule, Queue: a.Queue, Since: client.Time(a.Since), Count: a.Count}
}

// Run keeps the alerts up to date until ctx ends. It looks after a change, and when time alone
// could make a difference. All that it knows is in the store, so every node may run it at once.
func (m *Monitor) Run(ctx context.Context) {
	defer m.alarm.Stop()
	wake.Loop(ctx, m.bell, m.log, func(ctx context.Context) error {
		// Most looks find nothing to do, and so are reads. A write looks again, since another node may have been first.
		stale, err := store.Read(ctx, m.store, m.look)
		for queues := range slices.Chunk(stale, queuesPerCommit) {
			updates, err := store.Write(ctx, m.store, func(tx *store.Tx) ([]update, error) { return apply(tx, queues) })
			if err != nil {
				return err
			}
			m.report(ctx, updates)
			m.alarm.Set(rest)
		}
		return err
	})
}

// look returns the queues whose alerts are out of date.
func (m *Monitor) look(v *store.View) (stale []string, _ error) {
	busy, err := v.Busy()
	if len(busy) == 0 || err != nil {
		return nil, err
	}
	var next horizon
	updates, err := review(v, busy, &next)
	for _, u := range updates {
		stale = append(stale, u.Queue)
	}
	if !next.IsZero() {
		m.alarm.Set(max(next.Sub(v.Now), rest))
	}
	return slices.Compact(stale), err
}

func apply(tx *store.Tx, queues []string) ([]update, error) {
	updates, err := review(&tx.View, queues, &horizon{})
	for i := 0; i < len(updates) && err == nil; i++ {
		u := updates[i]
		if u.ends {
			err = tx.DeleteAlert(u.Alert)
		} else {
			err = tx.SaveAlert(u.Alert)
		}
		if err == nil && u.announce != "" && !hearsAlerts(u.queue.Topics) {
			err = announce(tx, u)
		}
	}
	return updates, err
}

// hearsAlerts picks the queues whose own alerts are listed and never published. A broken
// target would otherwise be sent the news of its failure, or two of them each other's.
func hearsAlerts(patterns []string) bool {
	return slices.ContainsFunc(rules, func(r rule) bool {
		return slices.ContainsFunc(patterns, func(pattern string) bool { return topic.Covers(pattern, client.AlertTopics+r.name) })
	})
}

func announce(tx *store.Tx, u update) error {
	event := client.AlertEvent{Alert: show(u.Alert), State: u.announce}
	if u.ends {
		lasted := client.Duration(max(u.CalmSince.Sub(u.Since).Round(time.Second), time.Second))
		event.Count, event.Text = 0, fmt.Sprintf("Queue %s: %s is resolved. It lasted %s.", u.Queue, u.Rule, lasted)
	}
	payload, err := json.Marshal(event)
	if err == nil {
		// The order key keeps "resolved" from overtaking a "firing" that is being retried.
		_, err = publish.Within(tx, client.Event{ID: publish.NewID(), Topic: client.AlertTopics + u.Rule, OrderKey: u.Queue + "/" + u.Rule, Payload: payload})
	}
	return err
}

func (m *Monitor) report(ctx context.Context, updates []update) {
	for _, u := range updates {
		if u.announce != "" {
			m.log.WarnContext(ctx, "alert "+u.announce, "queue", u.Queue, "rule", u.Rule, "count", u.Count)
		}
	}
}
