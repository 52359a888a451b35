package alert

import (
	"slices"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/catalog"
	"github.com/reknock/reknock/internal/store"
)

// update is what has to change about one alert.
type update struct {
	store.Alert
	queue    *catalog.Queue
	ends     bool
	announce string // the state to tell of, if any
}

// review holds some queues against all rules.
func review(v *store.View, names []string, next *horizon) (updates []update, err error) {
	exams, stored, err := prepare(v, names, next)
	if err != nil {
		return nil, err
	}
	for _, e := range exams {
		for _, r := range rules {
			var f *finding
			if !slices.Contains(e.queue.Alerts.Off, r.name) {
				if f, err = r.check(e); err != nil {
					return nil, err
				}
			}
			was := stored[key{e.queue.Name, r.name}]
			if u := e.advance(r, was, f); u.ends || u.Alert != was {
				u.queue = e.queue
				updates = append(updates, u)
			}
		}
	}
	return updates, nil
}

type key struct{ queue, rule string }

// prepare reads the alerts first: in a write that keeps other nodes out, so nothing after it is older than they are.
func prepare(v *store.View, names []string, next *horizon) (exams []*exam, stored map[key]store.Alert, err error) {
	rows, err := v.Alerts(names)
	if err != nil {
		return nil, nil, err
	}
	stored = make(map[key]store.Alert, len(rows))
	for _, a := range rows {
		stored[key{a.Queue, a.Rule}] = a
	}
	vitals, err := v.Vitals(names)
	if err != nil {
		return nil, nil, err
	}
	counts, err := v.Counts(names...)
	if err != nil {
		return nil, nil, err
	}
	queues, err := catalog.In(v).QueuesOrDefaults(names)
	for i := 0; i < len(queues) && err == nil; i++ {
		exams = append(exams, &exam{View: v, queue: queues[i], vitals: vitals[names[i]], counts: counts[names[i]], next: next})
	}
	return exams, stored, err
}

// advance is the life of an alert, which is zero while there is none. It fires once, and resolves only
// when its rule has not held for a while. If that holds again sooner, it is the same alert still.
func (e *exam) advance(r rule, a store.Alert, f *finding) update {
	u := update{Alert: a}
	switch {
	case f != nil:
		if a.Since.IsZero() {
			u.Alert = store.Alert{Queue: e.queue.Name, Rule: r.name, Since: e.Now}
		}
		u.Count, u.Text, u.CalmSince = f.count, f.text, time.Time{}
		if !a.Fired && e.passed(u.Since, client.Duration(r.confirm)) {
			u.Fired, u.announce = true, client.AlertFiring
		}
	case !a.Fired:
		u.ends = !a.Since.IsZero()
	default:
		if a.CalmSince.IsZero() {
			u.CalmSince = e.Now
		}
		if e.passed(u.CalmSince, e.queue.Alerts.ResolveAfter) {
			u.ends, u.announce = true, client.AlertResolved
		}
	}
	return u
}
