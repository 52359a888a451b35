package alert

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/catalog"
	"github.com/reknock/reknock/internal/store"
)

// look is what is known of some queues at one moment. It reads for all of them at once: when
// a fleet of workers is down, ten thousand queues are in trouble together.
type look struct {
	*store.View
	exams   []*exam
	stored  map[key]store.Alert
	updates []update
	// next is the first moment at which time alone could change what has been found, or zero.
	next time.Time

	inFlight map[string]store.Counts // by provider
}

type key struct{ subject, rule string }

// exam is one queue's part of a look.
type exam struct {
	*look
	queue    *catalog.Queue
	provider *catalog.Provider
	own      *catalog.Paced
	tenants  store.HeldTenants // if its provider has any in trouble
	vitals   store.Vitals
	counts   store.Counts
	backlog  store.Backlog // if it is overdue
	risk     store.Risk    // if a deadline is near
}

// newLook reads the alerts first. In a write that keeps other nodes out, so nothing after it is older than they are.
func newLook(v *store.View, subjects []string) (*look, error) {
	l := &look{View: v, stored: map[key]store.Alert{}}
	rows, alertsErr := v.Alerts(subjects)
	names := slices.DeleteFunc(slices.Clone(subjects), func(s string) bool { return about(s).Queue == "" })
	vitals, vitalsErr := v.Vitals(names)
	counts, countsErr := v.Counts(names...)
	queues, queuesErr := catalog.In(v).QueuesOrDefaults(names)
	if err := cmp.Or(alertsErr, vitalsErr, countsErr, queuesErr); err != nil {
		return nil, err
	}
	for _, a := range rows {
		l.stored[key{a.Subject, a.Rule}] = a
	}
	for _, q := range queues {
		p, own, err := q.PaceAt(v.Now)
		if err != nil {
			return nil, err
		}
		l.exams = append(l.exams, &exam{look: l, queue: q, provider: p, own: own, vitals: vitals[q.Name], counts: counts[q.Name]})
	}
	return l, cmp.Or(l.readTenants(), l.readBacklogs(), l.readRisks())
}

// readTenants leaves the work of those that are paused or down out of what is overdue. Somebody meant the one, and the other has its own alert.
func (l *look) readTenants() error {
	troubles, err := l.Troubles()
	for i := 0; i < len(l.exams) && err == nil; i++ {
		if e := l.exams[i]; troubles[e.provider.Name].Paused+troubles[e.provider.Name].Down > 0 {
			e.tenants, err = l.HeldTenants(e.queue.Name, e.provider.Name)
			e.vitals.FirstDue = e.tenants.FirstDueOfOthers
		}
	}
	return err
}

func (l *look) readBacklogs() error {
	var overdue, limited []string
	for _, e := range l.exams {
		if a := e.queue.Alerts; !e.queue.Paused && e.passed(e.vitals.FirstDue, min(a.NoWorker, a.OldestDue-lead(a.OldestDue))) {
			overdue = append(overdue, e.queue.Name)
			if !e.provider.Pacer.Free(e.provider.Limits()) {
				limited = append(limited, e.provider.Name)
			}
		}
	}
	backlogs, err := l.Backlogs(overdue)
	for _, e := range l.exams {
		e.backlog = backlogs[e.queue.Name]
		l.lookBy(e.backlog.NextDue)
	}
	if len(limited) > 0 && err == nil {
		l.inFlight, err = l.ProviderCounts(limited, nil)
	}
	return err
}

func (l *look) readRisks() error {
	var near []*catalog.Queue
	for _, e := range l.exams {
		if e.passed(e.vitals.FirstDeadline, -e.queue.Alerts.DeadlineWithin) {
			near = append(near, e.queue)
			l.lookBy(l.Now)
		}
	}
	risks, err := AtRisk(l.View, near)
	for _, e := range l.exams {
		e.risk = risks[e.queue.Name]
	}
	return err
}

// AtRisk returns the risk of each of the queues, within its own deadline_within.
func AtRisk(v *store.View, queues []*catalog.Queue) (map[string]store.Risk, error) {
	alike := map[client.Duration][]string{}
	for _, q := range queues {
		alike[q.Alerts.DeadlineWithin] = append(alike[q.Alerts.DeadlineWithin], q.Name)
	}
	all := map[string]store.Risk{}
	for within, names := range alike {
		risks, err := v.Risks(names, v.Now.Add(within.Std()))
		if err != nil {
			return nil, err
		}
		maps.Copy(all, risks)
	}
	return all, nil
}

func (l *look) lookBy(t time.Time) {
	if !t.IsZero() && (l.next.IsZero() || t.Before(l.next)) {
		l.next = t
	}
}

// passed reports whether d has passed since start. If it has yet to, there will be another look then.
func (l *look) passed(start time.Time, d client.Duration) bool {
	if start.IsZero() {
		return false
	}
	end := start.Add(d.Std())
	if end.After(l.Now) {
		l.lookBy(end)
	}
	return !end.After(l.Now)
}
