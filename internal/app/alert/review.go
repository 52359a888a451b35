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

// review holds some subjects against all rules. It also returns when time alone calls for another review, or zero.
func review(v *store.View, subjects []string, seen []Trouble) (_ []update, next time.Time, _ error) {
	l, err := newLook(v, subjects)
	if err != nil {
		return nil, next, err
	}
	for _, e := range l.exams {
		if err := e.review(); err != nil {
			return nil, next, err
		}
	}
	err = l.reviewOthers(subjects, seen)
	return l.updates, l.next, err
}

func (e *exam) review() (err error) {
	t := terms{resolveAfter: e.queue.Alerts.ResolveAfter, quiet: hearsAlerts(e.queue.Topics)}
	for _, r := range rules {
		var f *finding
		if !slices.Contains(e.queue.Alerts.Off, r.name) {
			if f, err = r.check(e); err != nil {
				return err
			}
		}
		e.note(key{e.queue.Name, r.name}, t, f)
	}
	return nil
}

// terms are what a subject asks of its alerts.
type terms struct {
	resolveAfter client.Duration
	quiet        bool // they are not published
}

func (l *look) note(k key, t terms, f *finding) {
	if u := l.advance(k, t, f); u.ends || u.Alert != l.stored[k] {
		l.updates = append(l.updates, u)
	}
}

// advance is the life of an alert, which is zero while there is none. It fires once, and resolves only
// when its rule has not held for a while. If that holds again sooner, it is the same alert still.
func (l *look) advance(k key, t terms, f *finding) update {
	a := l.stored[k]
	u := update{Alert: a}
	switch {
	case !a.Fired && f == nil:
		u.ends = !a.Since.IsZero()
	case !a.Fired:
		if a.Since.IsZero() {
			u.Alert = store.Alert{Subject: k.subject, Rule: k.rule, Since: l.Now}
		}
		if l.passed(u.Since, f.confirm) && !f.early {
			u.Fired, u.Published, u.state = true, !t.quiet, client.AlertFiring
			u.Since, u.Count, u.Text, u.SeenAt = l.Now, f.count, f.text, f.seenAt
		}
	case f != nil && !f.early:
		u.Count, u.Text, u.SeenAt, u.CalmSince = f.count, f.text, f.seenAt, time.Time{}
	default:
		if a.CalmSince.IsZero() {
			u.CalmSince = l.Now
		}
		if l.passed(u.CalmSince, t.resolveAfter) {
			u.ends, u.state = true, client.AlertResolved
		}
	}
	return u
}

// hearsAlerts picks the queues whose own alerts are listed and never published. A broken
// target would otherwise be sent the news of its failure, or two of them each other's.
func hearsAlerts(patterns []string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		return slices.ContainsFunc(rules, func(r rule) bool { return topic.Covers(pattern, client.AlertTopics+r.name) })
	})
}
