package checker

import (
	"slices"
	"strings"

	"github.com/reknock/reknock/client"
)

func does(verb string) func(client.AuditEntry) bool {
	return func(e client.AuditEntry) bool { return e.Action == verb }
}

func endedBefore(e client.AuditEntry) bool {
	return !slices.Contains([]client.State{client.StatePending, client.StateRetrying, client.StateLeased, client.StatePaused}, e.Was)
}

func revives(e client.AuditEntry) bool {
	return e.Action == "redrive" || e.Action == "replay" && endedBefore(e)
}

func isForced(e client.AuditEntry) bool { return revives(e) && strings.Contains(e.Detail, "forced") }

func changesState(e client.AuditEntry) bool {
	return revives(e) || e.Was != client.StateLeased && slices.Contains([]string{"pause", "resume", "cancel", "resolve", "dismiss"}, e.Action)
}

// changedAfter reports whether an operator did something between the start of an attempt and that of the next.
func (r *record) changedAfter(attempt int, is func(client.AuditEntry) bool) bool {
	return slices.ContainsFunc(r.trail, func(e client.AuditEntry) bool { return is(e) && *e.Attempts == attempt })
}

func (r *record) forcedAfter(attempt int) bool { return r.changedAfter(attempt, isForced) }

// changesAudited wants a row for each thing about a delivery that only an operator can have done.
func (c *check) changesAudited(r *record) {
	for verb, done := range map[string]bool{
		"cancel": r.State == client.StateCancelled, "dismiss": r.State == client.StateDismissed,
		"resolve": r.EndReason == "resolved", "correct": r.Corrected,
	} {
		if done && !slices.ContainsFunc(r.trail, does(verb)) {
			c.fault(Unaudited, "nobody is on record for the %s of %s", verb, r)
		}
	}
	if rows := count(r.trail, revives); rows != r.Redrives+r.AutoRedrives {
		c.fault(Unaudited, "%s was revived %d times, and has %d rows for that", r, r.Redrives+r.AutoRedrives, rows)
	}
	for i, entry := range r.trail {
		if entry.Result == "paused" && r.Attempts > *entry.Attempts && !slices.ContainsFunc(r.trail[i:], func(e client.AuditEntry) bool { return does("resume")(e) || revives(e) }) {
			c.fault(Unaudited, "%s was paused, and went on without a resume", r)
		}
	}
}

// actionsAudited wants a row for each action that was accepted, and an action for each row.
func (c *check) actionsAudited() {
	asked := map[string]bool{}
	for _, a := range c.actions {
		asked[a.Reason] = asked[a.Reason] || !a.refused
		// One that changed nothing leaves no row. For these verbs, an earlier one must then have left one.
		mustShow := a.accepted && a.target != "" && slices.Contains([]string{"set", "pause", "cancel", "correct"}, a.verb)
		if mustShow && !slices.ContainsFunc(c.Audit, a.shownBy) {
			c.fault(Unaudited, "the %s of %s %s was accepted", a.verb, a.noun, a.target)
		}
	}
	for _, entry := range c.Audit {
		if entry.Actor != "reknock" && entry.Reason != "" && !asked[entry.Reason] {
			c.fault(Phantom, "nobody asked for the %s whose reason is %q", entry.Action, entry.Reason)
		}
	}
}

func (a action) shownBy(e client.AuditEntry) bool {
	about := map[string]bool{
		"delivery": e.DeliveryID == a.target, "queue": e.Queue == a.target && e.DeliveryID == "",
		"schedule": e.Schedule == a.target, "provider": e.Provider == a.target,
	}
	outranked := a.verb == "pause" && e.Action == "cancel" && e.Result == "noted"
	return (e.Action == a.verb || outranked) && about[a.noun] && !e.At.Std().After(a.answered)
}

// queuesAudited wants the rows of a queue to say when it was paused and when not.
func (c *check) queuesAudited() {
	paused := map[string]bool{}
	for _, entry := range c.Audit {
		if pauses := entry.Action == "pause"; entry.DeliveryID == "" && entry.Queue != "" && (pauses || entry.Action == "resume") {
			if paused[entry.Queue] == pauses {
				c.fault(Unaudited, "a row is missing before the %s of %s at %s", entry.Action, entry.Queue, entry.At)
			}
			paused[entry.Queue] = pauses
		}
	}
	for _, q := range c.Queues {
		if q.Paused != paused[q.Name] {
			c.fault(Unaudited, "the last pause or resume of %s has no row", q.Name)
		}
	}
}

func (c *check) redrivesAudited() {
	for _, r := range c.Redrives {
		planned := slices.ContainsFunc(c.actions, func(a action) bool { return a.verb == "redrive" && a.ID == r.ID && a.DryRun })
		for verb, done := range map[string]bool{"apply": planned && r.Released > 0, "stop": r.StopCause == "operator"} {
			if done && !slices.ContainsFunc(c.Audit, func(e client.AuditEntry) bool { return e.RedriveID == r.ID && e.Action == verb }) {
				c.fault(Unaudited, "nobody is on record for the %s of redrive %s", verb, r.ID)
			}
		}
	}
}
