package alert

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/catalog"
	"github.com/reknock/reknock/internal/app/schedule"
	"github.com/reknock/reknock/internal/base/wake"
	"github.com/reknock/reknock/internal/store"
)

// This file has the subjects that are no queue: schedules and sources.

const ofSchedule, ofSource = "schedule:", "source:"

// about returns an alert that has only its subject.
func about(subject string) client.Alert {
	if name, is := strings.CutPrefix(subject, ofSchedule); is {
		return client.Alert{Schedule: name}
	} else if name, is := strings.CutPrefix(subject, ofSource); is {
		return client.Alert{Source: name}
	}
	return client.Alert{Queue: subject}
}

// title begins the text of an alert.
func title(a client.Alert) string {
	noun, name := a.Subject()
	return strings.ToUpper(noun[:1]) + noun[1:] + " " + name + ": "
}

// otherSubjects returns those that have an alert or may be about to, but for sources, which only a node can tell of.
func otherSubjects(v *store.View) ([]string, error) {
	subjects, subjectsErr := v.OtherSubjects()
	failing, err := schedule.Failing(v)
	for _, name := range failing {
		subjects = append(subjects, ofSchedule+name)
	}
	slices.Sort(subjects)
	return slices.Compact(subjects), cmp.Or(subjectsErr, err)
}

func (l *look) reviewOthers(subjects []string, seen []Trouble) error {
	t := terms{resolveAfter: catalog.DefaultResolveAfter}
	failing, err := schedule.Failing(l.View)
	for _, subject := range subjects {
		switch a := about(subject); {
		case a.Schedule != "":
			l.note(key{subject, client.RuleScheduleFailing}, t, scheduleFailing(a, failing))
		case a.Source != "":
			for _, rule := range []string{client.RuleSourceDown, client.RuleSourceStuck} {
				l.note(key{subject, rule}, t, l.sourceTrouble(Trouble{a.Source, rule}, seen))
			}
		}
	}
	return err
}

// scheduleFailing leaves a deploy a minute to make the queue that a schedule of its own is waiting for.
func scheduleFailing(a client.Alert, failing []string) *finding {
	if _, fails := slices.BinarySearch(failing, a.Schedule); !fails {
		return nil
	}
	text := title(a) + "it cannot publish to all that its ticks are meant for. See: reknock schedule get " + a.Schedule
	return &finding{count: 1, text: text, confirm: client.Duration(time.Minute)}
}

// How long a source may be down, and how long it may take nothing in while messages wait.
const (
	SourceDownFor  = time.Minute
	SourceStuckFor = 5 * time.Minute
)

// Trouble is a rule that holds for a source, as this node sees it.
type Trouble struct{ Source, Rule string }

var troubleTexts = map[string]string{
	client.RuleSourceDown:  "it has been down for over " + client.Duration(SourceDownFor).String(),
	client.RuleSourceStuck: "messages are waiting, and it has taken none in for over " + client.Duration(SourceStuckFor).String(),
}

// seenFor is how long the word of another node holds. One that sees no trouble may have no such source, and so cannot end the alert.
const seenFor = client.Duration(3 * rest)

func (l *look) sourceTrouble(t Trouble, seen []Trouble) *finding {
	at := l.stored[key{ofSource + t.Source, t.Rule}].SeenAt
	if slices.Contains(seen, t) {
		at = l.Now
	} else if at.IsZero() || l.passed(at, seenFor) {
		return nil
	}
	return &finding{count: 1, text: title(client.Alert{Source: t.Source}) + troubleTexts[t.Rule] + ". See: reknock source list", seenAt: at}
}

// WatchSources keeps the store told of this node's troubles until ctx ends. It costs the store nothing while there are none.
func (m *Monitor) WatchSources(ctx context.Context, troubles func() []Trouble) {
	for ; ctx.Err() == nil; wake.Rest(ctx, rest) {
		seen := troubles()
		var subjects []string
		for _, t := range seen {
			subjects = append(subjects, ofSource+t.Source)
		}
		if err := m.write(ctx, subjects, seen); err != nil {
			m.log.DebugContext(ctx, "the trouble of a source was not recorded", "error", err) // the store says what is wrong with it
		}
	}
}
