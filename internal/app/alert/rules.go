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
	{client.RuleTenantsDown, tenantsDown},
	{client.RuleNoWorker, noWorker},
	{client.RuleAutoRedrivesSpent, autoRedrivesSpent},
	{client.RuleEndpointGone, endpointGone},
	{client.RuleOrderHeld, orderHeld},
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
	// seenAt is when a node last saw it hold, if the store cannot tell.
	seenAt time.Time
}

func (e *exam) found(count int, format string, args ...any) *finding {
	return &finding{count: count, text: title(client.Alert{Queue: e.queue.Name}) + fmt.Sprintf(format, args...)}
}

// Gist is an alert's text without its subject and its command, for where both are links.
func Gist(a client.Alert) string {
	text, _, _ := strings.Cut(strings.TrimPrefix(a.Text, title(a)), " See: ")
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
	if e.queue.Paused || !e.passed(e.vitals.FirstDue, threshold-lead(threshold)) {
		return nil, nil
	}
	f := e.found(e.backlog.Due, "%s due, the oldest for over %s. See: reknock status", phrase.UpTo(e.backlog.Due, limit.Counted), threshold)
	f.confirm, f.early = lead(threshold), !e.passed(e.vitals.FirstDue, threshold)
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
	if e.queue.Paused || held == 0 || !e.down() {
		return nil, nil
	}
	if e.counts[delivery.Leased] == 0 && !e.passed(e.vitals.FirstDue, 0) && e.counts[delivery.Retrying] == 0 {
		return nil, nil // all of it is delayed by its publisher
	}
	what := "provider " + e.provider.Name + " has"
	if e.provider.Pacer.Health() != pace.Down {
		what = "apart from the rest of provider " + e.provider.Name + ", it has"
	}
	f := e.found(held, "%s been down for over %s, with %d held. See: reknock provider list", what, e.queue.Alerts.ProviderDown, held)
	f.confirm = e.queue.Alerts.ProviderDown
	return f, nil
}

func (e *exam) down() bool {
	return e.provider.Pacer.Health() == pace.Down || e.own.Pacer.Health() == pace.Down
}

// tenantsDown is one alert however many there are. It names none, since publishers choose those names.
func tenantsDown(e *exam) (*finding, error) {
	if e.queue.Paused || e.tenants.Down == 0 || e.down() {
		return nil, nil
	}
	f := e.found(e.tenants.Down, "%d of its tenants down, and some for over %s. See: reknock tenant list --provider %s --in-trouble", e.tenants.Down, e.queue.Alerts.ProviderDown, e.provider.Name)
	f.confirm = e.queue.Alerts.ProviderDown
	return f, nil
}

// noWorker goes by what is stored, so it holds for all nodes: a worker on any of them would have taken the work.
func noWorker(e *exam) (*finding, error) {
	patience := e.queue.Alerts.NoWorker
	if e.queue.Push != nil || e.queue.Paused || e.counts[delivery.Leased] > 0 ||
		!e.passed(e.vitals.FirstDue, patience) || !e.passed(time.UnixMilli(e.backlog.WorkedAtMS), patience) || e.heldByProvider() {
		return nil, nil
	}
	if turn, err := e.FirstTurn(e.queue.Name); err != nil || !e.passed(turn, patience) {
		return nil, err
	}
	f := e.found(e.backlog.Due, "%s due, and no worker has taken any for over %s.", phrase.UpTo(e.backlog.Due, limit.Counted), patience)
	// Workers need a moment after a restart or a resume, and so does the record of their attempts.
	f.confirm = client.Duration(2 * chart.Lag)
	return f, nil
}

// heldByProvider reports whether a worker that asked now would get nothing.
func (e *exam) heldByProvider() bool {
	p, inFlight := e.provider, e.inFlight[e.provider.Name][delivery.Leased]
	if e.own.Pacer.Allow(p.QueueLimits(), 0, e.Now) == 0 {
		e.lookBy(e.own.Pacer.Hold(p.QueueLimits(), 0, e.Now))
		return true
	} else if p.Pacer.Allow(p.Limits(), inFlight, e.Now) > 0 {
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

// orderHeld covers the work that oldestDue cannot see, since no worker could take it.
func orderHeld(e *exam) (*finding, error) {
	deadHold := e.queue.Policy().HoldOrder && e.counts[delivery.Dead] > 0
	if e.queue.Paused || e.counts.Waiting() == 0 || e.counts[delivery.Paused] == 0 && !deadHold {
		return nil, nil
	}
	held, err := e.HeldInLines(e.queue.Name, deadHold)
	if !e.passed(held.FirstDue, 0) {
		return nil, err
	}
	f := e.found(held.Count, "%s behind a paused or dead delivery with the same order key, for over %s. See: reknock why %s",
		phrase.UpTo(held.Count, limit.Counted), e.queue.Alerts.OldestDue, held.Head)
	f.confirm = e.queue.Alerts.OldestDue
	return f, err
}
