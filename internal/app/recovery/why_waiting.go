package recovery

import (
	"fmt"
	"slices"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/app/catalog"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/store"
)

// scope is a provider, a queue or a tenant, as far as it may keep a delivery waiting.
type scope struct {
	kind, name string
	*catalog.Paced
	limited bool // by its settings
}

// scopesOf returns those of a delivery, widest first, and whether its tenant is paused.
func scopesOf(v *store.View, d *store.Delivery, q *catalog.Queue) (scopes []scope, paused bool, _ error) {
	p, own, err := q.PaceAt(v.Now)
	if err != nil {
		return nil, false, err
	}
	scopes = []scope{{"provider", p.Name, &p.Paced, !p.Pacer.Free(p.Limits())}, {"queue", q.Name, own, false}}
	if d.Tenant == "" {
		return scopes, false, nil
	}
	t, err := p.TenantAt(v, d.Tenant)
	if err != nil {
		return nil, false, err
	}
	return append(scopes, scope{"tenant", t.Tenant, t.Shown(), t.Told() != client.TenantLimits{}}), t.Paused, nil
}

func whyWaiting(v *store.View, d *store.Delivery, q *catalog.Queue, who auth.Caller) (*client.Why, error) {
	scopes, paused, err := scopesOf(v, d, q)
	if err != nil {
		return nil, err
	} else if paused {
		return because("tenant_paused", time.Time{}, "held until someone resumes tenant %s", d.Tenant), nil
	}
	for _, s := range scopes {
		// An outage matters more than a backoff, and less than a publisher's delay.
		if pace := s.Pace(v.Now); pace.State == client.ProviderDown && (d.Attempts > 0 || !d.DueAt.After(v.Now)) {
			return whyDown(d, s, pace, v.Now), nil
		}
	}
	if d.DueAt.After(v.Now) {
		return whyNotDue(d), nil
	}
	due := because("due", time.Time{}, "due, and waiting for its turn")
	if !who.Customer() { // who is told nothing of how much others have
		var ahead int
		ahead, err = v.Ahead(d, limit.Batch)
		due = whyDue(d, q, ahead)
	}
	return withLimit(due, scopes, v.Now), err
}

// whyDown gives the later of the two waits, since a probe is only ever made with a delivery that is due.
func whyDown(d *store.Delivery, s scope, pace client.Pace, now time.Time) *client.Why {
	until, waits := pace.NextProbeAt.Std(), "waits for a probe"
	if d.DueAt.After(now) && d.DueAt.After(until) {
		until, waits = d.DueAt, "is "+whyNotDue(d).Text
	}
	return because(s.kind+"_down", until, "held because %s %s is down (%s), and %s", s.kind, s.name, pace.Class, waits)
}

// withLimit names the narrowest limit that was learned, or else the narrowest that was set.
func withLimit(due *client.Why, scopes []scope, now time.Time) *client.Why {
	for _, s := range slices.Backward(scopes) {
		if s.Holding() {
			due.Cause, due.Text, due.Until = s.kind+"_throttled", due.Text+"; "+s.learned(now), s.Pace(now).PausedUntil
			return due
		}
	}
	for _, s := range slices.Backward(scopes) {
		if s.limited {
			due.Cause, due.Text = s.kind+"_limit", fmt.Sprintf("%s, within the limits that %s %s is set to", due.Text, s.kind, s.name)
			break
		}
	}
	return due
}

func (s scope) learned(now time.Time) string {
	switch pace := s.Pace(now); {
	case pace.Recovering:
		return fmt.Sprintf("%s %s is back, and is given %s for now", s.kind, s.name, pace.LearnedRate)
	case pace.PausedUntil.IsZero():
		return fmt.Sprintf("%s %s is throttled to %s", s.kind, s.name, pace.LearnedRate)
	default:
		return fmt.Sprintf("%s %s is throttled to %s, and paused", s.kind, s.name, pace.LearnedRate)
	}
}

func whyDue(d *store.Delivery, q *catalog.Queue, ahead int) *client.Why {
	switch {
	case ahead == 0 && q.Push != nil:
		return because("due", time.Time{}, "due, and next to be pushed")
	case ahead == 0:
		return because("due", time.Time{}, "due, and waiting for a worker of queue %s to take it", q.Name)
	}
	others := fmt.Sprintf("%d others", ahead)
	switch ahead {
	case 1:
		others = "one other"
	case limit.Batch:
		others += " or more"
	}
	if d.Yields {
		others += ", since redriven work lets the rest go first"
	}
	return because("behind", time.Time{}, "due, and behind %s", others)
}
