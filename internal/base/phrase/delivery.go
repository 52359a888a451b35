package phrase

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/clean"
	"github.com/reknock/reknock/internal/base/limit"
)

// Sentence has a time in it unless At is zero. Each edge writes that in its own way.
type Sentence struct {
	Before string
	At     client.Time
	After  string
}

// Step is something that could be done next.
type Step struct {
	Text    string
	Command string // that does it, if one does
}

// Span is a length of time, no finer than people care for.
func Span(d time.Duration) client.Duration {
	d = d.Abs()
	if d >= time.Hour {
		return client.Duration(d.Round(time.Minute))
	}
	return client.Duration(d.Round(time.Second))
}

// Reason says how a delivery came to its state, unless that was the usual way.
func Reason(d client.Delivery) string {
	if d.EndReason == "acked" {
		return ""
	}
	return cmp.Or(d.DeadReason, d.EndReason)
}

// InDoubt reports whether it matters that an attempt has ended without a known outcome.
func InDoubt(d client.Delivery) bool { return d.MaybeSent && d.State != client.StateDelivered }

// State is that of a delivery, with its Reason and any doubt.
func State(d client.Delivery) string {
	state := string(d.State)
	if reason := Reason(d); reason != "" {
		state += " (" + reason + ")"
	}
	if InDoubt(d) {
		state += ", maybe sent"
	}
	return state
}

// Removed is what there is to say of a delivery that retention has taken.
const Removed = "It has ended, and its record has been removed after the queue's retention."

// Explanation is what a delivery waits for, and what was last done to it.
func Explanation(d client.DeliveryRecord) (lines []Sentence) {
	if why := d.Why; why != nil {
		lines = append(lines, Sentence{Before: "It is " + why.Text + "."})
		if !why.Until.IsZero() {
			lines[0] = Sentence{"It is " + why.Text + waitEnds(d.State), why.Until, "."}
		}
		if !d.Deadline.IsZero() {
			lines = append(lines, Sentence{"Deadline: ", d.Deadline, "."})
		}
	}
	if e := d.LastChange; e != nil {
		lines = append(lines, LastChange(e))
	}
	return lines
}

func waitEnds(state client.State) string {
	if state == client.StateLeased {
		return ". The lease ends "
	}
	return ". The wait ends "
}

// LastChange says who did what, and why.
func LastChange(e *client.AuditEntry) Sentence {
	s := Sentence{Before: fmt.Sprintf("Last change: %s by %s, ", e.Action, e.Actor), At: e.At}
	if e.Was == client.StateDead {
		s.After = fmt.Sprintf(", when it had been dead for %s", Span(e.DeadFor.Std()))
	}
	if e.Reason != "" {
		s.After += ": " + clean.Line(e.Reason, limit.Excerpt)
	}
	return s
}

// NextSteps are what an operator could do about a delivery.
func NextSteps(d client.DeliveryRecord, now time.Time) []Step {
	command := func(verb string) string { return fmt.Sprintf("reknock delivery %s %s --reason '...'", verb, d.ID) }
	switch {
	case d.Erased:
		return []Step{{Text: "Its payload has been erased."}}
	case d.HasResult:
		return []Step{{"To see its result", "reknock delivery result " + d.ID}}
	case d.SupersededBy != "":
		return []Step{{Text: "Event " + d.SupersededBy + " took its place."}}
	case d.Why != nil && d.Why.Cause == "provider_down":
		return []Step{{"To see how the provider stands", "reknock provider list"}}
	case d.State == client.StatePaused:
		return []Step{{"To let it go", command("resume")}}
	case d.Why != nil && d.Why.Cause == "queue_paused":
		return []Step{{"To let it go", "reknock queue resume --reason '...' " + Argument(d.Queue)}}
	case d.State == client.StateExpired, d.State == client.StateDead && !d.Deadline.IsZero() && !d.Deadline.Std().After(now):
		return []Step{{"To send it all the same", command("replay") + " --force"}}
	case d.State == client.StateDead && d.Class == client.ClassNotDeleted: // its consumer was given no key
		return []Step{{Text: "An SQS consumer names no cause, so look in its log."}, {"If the work was done", command("resolve")}, {"If not", command("replay")}}
	case d.State == client.StateDead && d.MaybeSent:
		return []Step{{Text: "It may have been sent, so ask the provider about " + d.Key + "."}, {"If it arrived", command("resolve")}, {"If not", command("replay")}}
	case d.State == client.StateDead:
		return []Step{{"Once the cause is fixed", command("replay")}}
	}
	return nil
}

// Growth says whether a cause is still killing work.
func Growth(g client.ErrorGroup) string {
	if g.Recent == 0 {
		return "no"
	}
	return fmt.Sprintf("%d in %s", g.Recent, client.Duration(limit.Recent))
}

// ThrownAt is the first frame of a stack.
func ThrownAt(stack string) string {
	lines := strings.Split(stack, "\n")
	first := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(strings.TrimSpace(line), "at ") })
	return strings.TrimSpace(lines[max(first, 0)])
}

// NextProbe words the next_probe_at of a scope that is down. It returns that time only if it is still to come.
func NextProbe(at client.Time, now time.Time) (words string, _ client.Time) {
	switch {
	case at.IsZero():
		return "running", at
	case !at.Std().After(now):
		return "once work is due and claimed", client.Time{}
	}
	return "", at
}
