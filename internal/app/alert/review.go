package alert

import (
	"slices"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/rules/topic"
	"github.com/reknock/reknock/internal/store"
)

// update is what has to change about one alert.
type update struct {
	store.Alert
	ends  bool
	state string // that it has entered, if any
}

// review holds some queues against all rules. It also returns when time alone calls for another review, or zero.
func review(v *store.View, names []string) (updates []update, next time.Time, err error) {
	l, err := newLook(v, names)
	if err != nil {
		return nil, next, err
	}
	for _, e := range l.exams {
		for _, r := range rules {
			var f *finding
			if !slices.Contains(e.queue.Alerts.Off, r.name) {
				if f, err = r.check(e); err != nil {
					return nil, next, err
				}
			}
			was := l.stored[key{e.queue.Name, r.name}]
			if u := e.advance(r.name, was, f); u.ends || u.Alert != was {
				updates = append(updates, u)
			}
		}
	}
	return updates, l.next, nil
}

// advance is the life of an alert, which is zero while there is none. It fires once, and resolves only
// when its rule has not held for a while. If that holds again sooner, it is the same alert still.
func (e *exam) advance(rule string, a store.Alert, f *finding) update {
	u := update{Alert: a}
	switch {
	case !a.Fired && f == nil:
		u.ends = !a.Since.IsZero()
	case !a.Fired:
		if a.Since.IsZero() {
			u.Alert = store.Alert{Queue: e.queue.Name, Rule: rule, Since: e.Now}
		}
		if e.passed(u.Since, f.confirm) && !f.early {
			u.Fired, u.Published, u.state = true, !hearsAlerts(e.queue.Topics), client.AlertFiring
			u.Since, u.Count, u.Text = e.Now, f.count, f.text
		}
	case f != nil && !f.early:
		u.Count, u.Text, u.CalmSince = f.count, f.text, time.Time{}
	default:
		if a.CalmSince.IsZero() {
			u.CalmSince = e.Now
		}
		if e.passed(u.CalmSince, e.queue.Alerts.ResolveAfter) {
			u.ends, u.state = true, client.AlertResolved
		}
	}
	return u
}

// hearsAlerts picks the queues whose own alerts are listed and never published. A broken
// target would otherwise be sent the news of its failure, or two of them each other's.
func hearsAlerts(patterns []string) bool {
	return slices.ContainsFunc(rules, func(r rule) bool {
		return slices.ContainsFunc(patterns, func(pattern string) bool { return topic.Covers(pattern, client.AlertTopics+r.name) })
	})
}
