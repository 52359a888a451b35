package alert

import (
	"fmt"
	"strings"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/chart"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/base/phrase"
	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/rules/pace"
)

// rule is one way for a queue to need a person. None holds on account of a single retry.
type rule struct {
	name  string
	check func(*exam) (*finding, error) // nil if it does not hold
}

var rules = []rule{
	{client.RuleDeadlineNear, deadlineNear},
	{client.RuleOldestDue, oldestDue},
	{client.RuleDLQDepth, dlqDepth},
	{client.RuleDLQAge, dlqAge},
	{client.RuleProviderDown, providerDown},
	{client.RuleNoWorker, noWorker},
	{client.RuleAutoRedrivesSpent, autoRedrivesSpent},
	{client.RuleEndpointGone, endpointGone},
}

// finding is what a rule says while it holds. Its text has nothing in it that a publisher, a worker
// or a provider wrote: a chat would take that for markup, and it could quote a payload.
type finding struct {
	count int
	text  string
	// confirm is how long the rule must be seen to hold before it fires.
	confirm client.Duration
	// early says that it does not hold yet, and that the time to confirm it runs all the same.
	early bool
}

func (e *exam) found(count int, format string, args ...any) *finding {
	return &finding{count: count, text: "Queue " + e.queue.Name + ": " + fmt.Sprintf(format, args...)}
}

// Gist is an alert's text without its queue and its command, for where both are links.
func Gist(a client.Alert) string {
	text, _, _ := strings.Cut(strings.TrimPrefix(a.Text, "Queue "+a.Queue+": "), " See: ")
	return text
}

func deadlineNear(e *exam) (*finding, error) {
	if e.risk.Count == 0 {
		return nil, nil
	}
	return e.found(e.risk.Count, "%s undelivered with under %s to the deadline. See: reknock why %s",
		phrase.UpTo(e.risk.Count, limit.Counted), e.queue.Alerts.DeadlineWithin, e.risk.First), nil
}

// lead is how long workers get for work that is old when it first comes within their reach, as after a pause or behind an order key.
func lead(threshold client.Duration) client.Duration {
	return min(threshold/2, client.Duration(time.Minute))
}

// oldestDue is quiet about a paused queue, as are noWorker and providerDown: somebody meant that.
func oldestDue(e *exam) (*finding, error) {
	threshold := e.queue.Alerts.OldestDue
	if e.queue.Paused || !e.passed(e.vitals.FirstDue(), threshold-lead(threshold)) {
		return nil, nil
	}
	f := e.found(e.backlog.Due, "%s due, the oldest for over %s. See: reknock status", phrase.UpTo(e.backlog.Due, limit.Counted), threshold)
	f.confirm, f.early = lead(threshold), !e.passed(e.vitals.FirstDue(), threshold)
	return f, nil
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

// providerDown counts only the time in which work is held. Without any there is no probe, and a provider that is back still seems down.
func providerDown(e *exam) (*finding, error) {
	held := e.counts.Waiting() + e.counts[delivery.Leased]
	if e.queue.Paused || held == 0 || e.provider.Pacer.Health() != pace.Down {
		return nil, nil
	}
	if e.counts[delivery.Leased] == 0 && !e.passed(e.vitals.FirstDue(), 0) && e.counts[delivery.Retrying] == 0 {
		return nil, nil // all of it is delayed by its publisher
	}
	f := e.found(held, "provider %s has been down for over %s, with %d held. See: reknock provider list", e.provider.Name, e.queue.Alerts.ProviderDown, held)
	f.confirm = e.queue.Alerts.ProviderDown
	return f, nil
}

// noWorker goes by what is stored, so it holds for all nodes: a worker on any of them would have taken the work.
func noWorker(e *exam) (*finding, error) {
	patience := e.queue.Alerts.NoWorker
	if e.queue.Push != nil || e.queue.Paused || e.counts[delivery.Leased] > 0 ||
		!e.passed(e.vitals.FirstDue(), patience) || !e.passed(time.UnixMilli(e.backlog.WorkedAtMS), patience) || e.heldByProvider() {
		return nil, nil
	}
	f := e.found(e.backlog.Due, "%s due, and no worker has taken any for over %s.", phrase.UpTo(e.backlog.Due, limit.Counted), patience)
	// Workers need a moment after a restart or a resume, and so does the record of their attempts.
	f.confirm = client.Duration(2 * chart.Lag)
	return f, nil
}

// heldByProvider reports whether a worker that asked now would get nothing.
func (e *exam) heldByProvider() bool {
	p, inFlight := e.provider, e.inFlight[e.provider.Name][delivery.Leased]
	if p.Pacer.Allow(p.Limits(), inFlight, e.Now) > 0 {
		return false
	}
	e.lookBy(p.Pacer.Hold(p.Limits(), inFlight, e.Now))
	return true
}

func autoRedrivesSpent(e *exam) (*finding, error) {
	if a := e.queue.AutoRedrive; a == nil || e.vitals.MostAutoRedrives < a.MaxPerDelivery {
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
	return e.found(n, "%s dead again after the last automatic redrive. See: reknock dlq groups %s", phrase.UpTo(n, limit.Batch), e.queue.Name), err
}

func endpointGone(e *exam) (*finding, error) {
	if !e.queue.Gone {
		return nil, nil
	}
	return e.found(e.counts.Waiting(), "its endpoint answered that it is gone, so it is paused, with %d waiting. Mend its URL, then resume it.", e.counts.Waiting()), nil
}
