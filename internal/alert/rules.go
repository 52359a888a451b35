package alert

import (
	"fmt"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/catalog"
	"github.com/reknock/reknock/internal/chart"
	"github.com/reknock/reknock/internal/delivery"
	"github.com/reknock/reknock/internal/limit"
	"github.com/reknock/reknock/internal/pace"
	"github.com/reknock/reknock/internal/store"
)

// rule is one way for a queue to need a person. None holds on account of a single retry.
type rule struct {
	name  string
	check func(*exam) (*finding, error) // nil if it does not hold
	// confirm is how long it must be seen to hold before it fires.
	confirm time.Duration
}

var rules = []rule{
	{name: client.RuleDeadlineNear, check: deadlineNear},
	{name: client.RuleOldestDue, check: oldestDue},
	{name: client.RuleDLQDepth, check: dlqDepth},
	{name: client.RuleDLQAge, check: dlqAge},
	{name: client.RuleProviderDown, check: providerDown},
	// Workers need a moment after a restart or a resume, and so does the record of their attempts.
	{name: client.RuleNoWorker, check: noWorker, confirm: 2 * chart.Lag},
	{name: client.RuleAutoRedrivesSpent, check: autoRedrivesSpent},
	{name: client.RuleEndpointGone, check: endpointGone},
}

// finding is what a rule says while it holds. Its text has nothing in it that a publisher, a worker
// or a provider wrote: a chat would take that for markup, and it could quote a payload.
type finding struct {
	count int
	text  string
}

// exam is one look at one queue.
type exam struct {
	*store.View
	queue  *catalog.Queue
	vitals store.Vitals
	counts store.Counts
	next   *horizon
}

// horizon is the first moment at which time alone could change what a look has found, or zero.
type horizon struct{ time.Time }

func (h *horizon) by(t time.Time) {
	if !t.IsZero() && (h.IsZero() || t.Before(h.Time)) {
		h.Time = t
	}
}

// passed reports whether d has passed since start. If it has yet to, there will be another look then.
func (e *exam) passed(start time.Time, d client.Duration) bool {
	if start.IsZero() {
		return false
	}
	end := start.Add(d.Std())
	if end.After(e.Now) {
		e.next.by(end)
	}
	return !end.After(e.Now)
}

func (e *exam) found(count int, format string, args ...any) *finding {
	return &finding{count, "Queue " + e.queue.Name + ": " + fmt.Sprintf(format, args...)}
}

func (e *exam) waiting() int { return e.counts[delivery.Pending] + e.counts[delivery.Retrying] }

// upTo words a count that may have stopped short.
func upTo(n, most int) string {
	if n == most {
		return fmt.Sprint(n, " or more")
	}
	return fmt.Sprint(n)
}

func deadlineNear(e *exam) (*finding, error) {
	within := e.queue.Alerts.DeadlineWithin
	if !e.passed(e.vitals.FirstDeadline, -within) {
		return nil, nil
	}
	e.next.by(e.Now)
	n, err := e.CountAtRisk(e.queue.Name, e.Now.Add(within.Std()))
	if n == 0 {
		return nil, err
	}
	return e.found(n, "%s undelivered with under %s to the deadline. See: reknock delivery list --queue %s", upTo(n, limit.Counted), within, e.queue.Name), err
}

// oldestDue is quiet about a paused queue, as is noWorker: somebody meant that.
func oldestDue(e *exam) (*finding, error) {
	if e.queue.Paused || !e.passed(e.vitals.FirstDue, e.queue.Alerts.OldestDue) {
		return nil, nil
	}
	n, next, err := e.CountDue(e.queue.Name)
	e.next.by(next)
	return e.found(n, "%s due, the oldest for over %s. See: reknock status", upTo(n, limit.Counted), e.queue.Alerts.OldestDue), err
}

func dlqDepth(e *exam) (*finding, error) {
	if n := e.counts[delivery.Dead]; n >= e.queue.Alerts.DLQDepth {
		return e.found(n, "%d dead. See: reknock dlq groups %s", n, e.queue.Name), nil
	}
	return nil, nil
}

func dlqAge(e *exam) (*finding, error) {
	if n := e.counts[delivery.Dead]; e.passed(e.vitals.FirstDeath, e.queue.Alerts.DLQAge) {
		return e.found(n, "%d dead, the oldest for over %s. See: reknock dlq groups %s", n, e.queue.Alerts.DLQAge, e.queue.Name), nil
	}
	return nil, nil
}

// providerDown needs work that is held. Without any there is no probe, and the provider would seem down for ever.
func providerDown(e *exam) (*finding, error) {
	p, err := e.queue.ProviderAt(e.Now)
	if err != nil || p.Pacer.Health() != pace.Down || e.queue.Paused {
		return nil, err
	}
	if n := e.waiting() + e.counts[delivery.Leased]; n > 0 && e.passed(p.Pacer.Breaker.DownSince, e.queue.Alerts.ProviderDown) {
		return e.found(n, "provider %s has been down for over %s, with %d held. See: reknock provider list", p.Name, e.queue.Alerts.ProviderDown, n), nil
	}
	return nil, nil
}

// noWorker goes by what is stored, so it holds for all nodes: a worker on any of them would have taken the work.
func noWorker(e *exam) (*finding, error) {
	patience := e.queue.Alerts.NoWorker
	if e.queue.Push != nil || e.queue.Paused || e.counts[delivery.Leased] > 0 || !e.passed(e.vitals.FirstDue, patience) {
		return nil, nil
	}
	worked, err := e.LastWorked(e.queue.Name)
	if err != nil || !e.passed(worked, patience) {
		return nil, err
	}
	if held, err := e.heldByProvider(); held || err != nil {
		return nil, err
	}
	n, next, err := e.CountDue(e.queue.Name)
	e.next.by(next)
	return e.found(n, "%s due, and no worker has taken any for over %s.", upTo(n, limit.Counted), patience), err
}

// heldByProvider reports whether a worker that asked now would get nothing.
func (e *exam) heldByProvider() (bool, error) {
	p, err := e.queue.ProviderAt(e.Now)
	if err != nil || p.Pacer.Free(p.Limits()) {
		return false, err
	}
	counts, err := e.ProviderCounts([]string{p.Name}, nil)
	inFlight := counts[p.Name][delivery.Leased]
	if err != nil || p.Pacer.Allow(p.Limits(), inFlight, e.Now) > 0 {
		return false, err
	}
	e.next.by(p.Pacer.Hold(p.Limits(), inFlight, e.Now))
	return true, nil
}

func autoRedrivesSpent(e *exam) (*finding, error) {
	if e.queue.AutoRedrive == nil || e.vitals.FirstDeath.IsZero() {
		return nil, nil
	}
	policy, n := e.queue.Policy(), 0
	dead, err := e.AutoRedriven(e.queue.Name, policy.Auto.Max)
	for i := range dead {
		if dead[i].AutoRedrivesSpent(policy) {
			n++
		}
	}
	if n == 0 {
		return nil, err
	}
	return e.found(n, "%s dead again after the last automatic redrive. See: reknock dlq groups %s", upTo(n, limit.Batch), e.queue.Name), err
}

func endpointGone(e *exam) (*finding, error) {
	if !e.queue.Gone {
		return nil, nil
	}
	return e.found(e.waiting(), "its endpoint answered that it is gone, so it is paused, with %d waiting. Mend its URL, then resume it.", e.waiting()), nil
}
