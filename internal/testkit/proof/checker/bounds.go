package checker

import (
	"reflect"
	"slices"
	"time"

	"github.com/reknock/reknock/client"
)

// budget wants no attempt after one that should have been the last, and no death for attempts that were not spent.
func (c *check) budget(r *record) {
	surely, atMost, policy := 0, 0, r.queue.Retry // a failure as unavailable may have been spared
	for _, a := range r.History {
		spends := surelySpends(a)
		if spends {
			surely++
		}
		if spends || a.Outcome == client.Outcome(client.Unavailable) {
			atMost++
		}
		last := spends && surely >= policy.MaxAttempts || a.Outcome == client.Outcome(client.Permanent) ||
			r.queue.OnUnknown == "hold" && (a.MaybeSent || a.Outcome == leaseExpired) || a.FinishedAt.Std().After(r.givesUpAt(a.Attempt))
		if r.changedAfter(a.Attempt, revives) {
			surely, atMost = 0, 0
		} else if last && a.Attempt < r.Attempts {
			c.fault(Bound, "attempt %d of %s should have been its last", a.Attempt, r)
		}
	}
	if r.DeadReason == "attempts_spent" && len(r.History) == r.Attempts && atMost < policy.MaxAttempts {
		c.fault(Loss, "%s is dead with %d of %d attempts spent", r, atMost, policy.MaxAttempts)
	}
}

// round returns the attempts since the delivery was last revived, up to one of them.
func (r *record) round(attempt int) (attempts []client.Attempt) {
	for _, a := range r.History {
		if a.Attempt > attempt {
			break
		} else if r.changedAfter(a.Attempt-1, revives) {
			attempts = nil
		}
		attempts = append(attempts, a)
	}
	return attempts
}

func (r *record) givesUpAt(attempt int) time.Time {
	return item(r.round(attempt), 0).StartedAt.Std().Add(r.queue.Retry.GiveUpAfter.Std())
}

func surelySpends(a client.Attempt) bool {
	return a.Outcome == client.Outcome(client.Transient) || a.Outcome == leaseExpired
}

func (c *check) revivals(r *record) {
	if forced := count(r.trail, isForced); r.Redrives-forced > *r.queue.MaxRedrives {
		c.fault(Bound, "%s was redriven %d times", r, r.Redrives)
	}
	if auto := r.queue.AutoRedrive; r.AutoRedrives > 0 && (auto == nil || r.AutoRedrives > auto.MaxPerDelivery) {
		c.fault(Bound, "%s was redriven automatically %d times", r, r.AutoRedrives)
	}
}

// timing wants no attempt before its time or after the deadline, unless an operator has asked for it.
func (c *check) timing(r *record) {
	e, _ := c.published(r.EventID)
	for _, a := range r.History {
		start, replayed := a.StartedAt.Std(), r.changedAfter(a.Attempt-1, does("replay")) || r.changedAfter(a.Attempt-1, revives)
		if floor := r.floorOf(a.Attempt, e); start.Before(floor) && !replayed {
			c.fault(Bound, "attempt %d of %s began at %s, before %s", a.Attempt, r, a.StartedAt, client.Time(floor))
		}
		if !e.Deadline.IsZero() && !start.Before(e.Deadline.Std()) && !slices.ContainsFunc(r.trail, isForced) {
			c.fault(Bound, "attempt %d of %s began after its deadline", a.Attempt, r)
		}
	}
}

func (r *record) floorOf(attempt int, e client.Event) time.Time {
	if attempt == 1 {
		return r.FirstSeenAt.Std().Add(e.Delay.Std())
	}
	before, _ := r.attempt(attempt - 1)
	var wait time.Duration
	// A deadline brings retries forward while it lasts. It is the event's that tells, since a forced replay clears the delivery's.
	if policy := r.queue.Retry; surelySpends(before) && !before.FinishedAt.Std().Before(e.Deadline.Std()) {
		wait = min(policy.Base.Std()<<(count(r.round(before.Attempt), surelySpends)-1), policy.Max.Std()) / 2
	}
	if l := r.leases[attempt-1]; l != nil && !isAck(before.Outcome) {
		nack, _ := find(l.reports, func(said report) bool { return said.accepted && said.Op == "nack" })
		wait = max(wait, nack.RetryAfter.Std())
	}
	if wait == 0 {
		return time.Time{}
	}
	return before.FinishedAt.Std().Add(wait)
}

// pauses wants no attempt to begin while its queue is paused.
func (c *check) pauses() {
	since := map[string]time.Time{}
	for _, entry := range c.Audit {
		switch {
		case entry.DeliveryID != "" || entry.Queue == "":
		case entry.Action == "pause":
			since[entry.Queue] = entry.At.Std()
		case entry.Action == "resume":
			records := slices.DeleteFunc(slices.Clone(c.records), func(r *record) bool { return r.Queue != entry.Queue })
			c.idle("the queue", records, since[entry.Queue], entry.At.Std())
		}
	}
}

func (c *check) idle(paused string, records []*record, from, until time.Time) {
	for _, r := range records {
		for _, a := range r.History {
			if start := a.StartedAt.Std(); start.After(from) && start.Before(until) {
				c.fault(Bound, "attempt %d of %s began while %s was paused", a.Attempt, r, paused)
			}
		}
	}
}

func (c *check) redrives() {
	for _, r := range c.Redrives {
		if r.Released > r.Selected || r.Limit > 0 && r.Selected > r.Limit {
			c.fault(Bound, "redrive %s has a limit of %d, selected %d and released %d", r.ID, r.Limit, r.Selected, r.Released)
		}
		releases := slices.DeleteFunc(slices.Clone(c.Audit), func(e client.AuditEntry) bool { return e.RedriveID != r.ID || e.DeliveryID == "" })
		if len(releases) != r.Released {
			c.fault(Unaudited, "redrive %s released %d, and has %d rows", r.ID, r.Released, len(releases))
		}
		if r.StopIfFailing != nil {
			c.caution(releases)
		}
		if r.State == client.RedriveRunning {
			c.fault(Unfinished, "redrive %s is still running", r.ID)
		} else if r.Delivered+r.Obsolete+r.Cancelled+r.Failed != r.Released {
			c.fault(Counts, "redrive %s released %d, of which %d are delivered, %d obsolete, %d cancelled and %d failed",
				r.ID, r.Released, r.Delivered, r.Obsolete, r.Cancelled, r.Failed)
		}
	}
}

// caution wants a redrive with stop_if_failing to have no more out than ten, and one for each that has been tried.
func (c *check) caution(releases []client.AuditEntry) {
	for i, release := range releases {
		untried := count(releases[:i], func(earlier client.AuditEntry) bool {
			r := c.byID[earlier.DeliveryID]
			next, made := r.attempt(*earlier.Attempts + 1)
			meddled := count(r.trail, func(e client.AuditEntry) bool { return *e.Attempts == *earlier.Attempts && revives(e) }) > 1
			return made && !meddled && !next.StartedAt.Std().Before(release.At.Std())
		})
		if tried := i - untried; untried >= 10+tried {
			c.fault(Bound, "redrive %s had more than %d out when %d had been tried", release.RedriveID, untried, tried)
			return
		}
	}
}

// cancels wants nothing of a cancelled event to be attempted or left in a DLQ, unless an operator has forced it.
func (c *check) cancels() {
	for _, a := range c.actions {
		if a.noun != "event" || a.verb != "cancel" || !a.accepted {
			continue
		}
		for _, r := range c.byEvent[a.ID] {
			last, _ := r.attempt(r.Attempts)
			if goesOn := r.State == client.StateDead || last.StartedAt.Std().After(a.answered); goesOn && !slices.ContainsFunc(r.trail, isForced) {
				c.fault(Bound, "%s is %s after attempt %d, though its event was cancelled at %s", r, r.State, r.Attempts, client.Time(a.answered))
			}
		}
	}
}

// keptSettings wants each set to have left a queue as it is in the end, since none but the first gave anything new.
func (c *check) keptSettings() {
	for _, set := range c.settings {
		q, _ := find(c.Queues, func(q client.Queue) bool { return q.Name == set.Name })
		if set.Push != nil {
			set.Push.Webhook.Secrets = nil // which are shown once
		}
		if !reflect.DeepEqual(set, q.QueueSettings) {
			c.fault(Loss, "a set has changed settings of %s that it left out", set.Name)
		}
	}
}

func (c *check) counts() {
	for _, q := range c.Queues {
		in := func(state client.State) int {
			return count(c.records, func(r *record) bool { return r.Queue == q.Name && r.State == state })
		}
		listed := client.Counts{
			Pending: in("pending"), Retrying: in("retrying"), Leased: in("leased"), Paused: in("paused"), Dead: in("dead"),
			Delivered: in("delivered"), Obsolete: in("obsolete"), Expired: in("expired"), Cancelled: in("cancelled"), Dismissed: in("dismissed"),
		}
		if q.Counts != listed {
			c.fault(Counts, "%s counts %+v, and has %+v", q.Name, q.Counts, listed)
		}
	}
}
