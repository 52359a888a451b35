package phrase

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/clean"
	"github.com/reknock/reknock/internal/base/limit"
)

// Controls says how a redrive releases, after the words "It releases".
func Controls(c client.Plan) string {
	text, each := "all at once", ""
	if len(c.Queues) > 1 {
		each = ", with at least one for each queue"
	}
	if c.Rate.Interval() > 0 {
		text = "at " + c.Rate.String()
	}
	if c.Canary > 0 {
		text = fmt.Sprintf("a canary of %d%s, and after its delivery the rest %s", c.Canary, each, text)
	}
	if c.StopIfFailing != nil {
		text += fmt.Sprintf(", and stops if over %.4g%% fail", 100**c.StopIfFailing)
	}
	return text
}

var stopCauses = map[string]string{
	client.StoppedByOperator: "an operator asked for that",
	client.StoppedByCanary:   "a canary failed",
	client.StoppedByFailures: "too many failed",
	client.StoppedByRestore:  "the store was restored and it may have released the rest before",
	client.StoppedByAge:      "nobody applied its plan in time",
}

// StopCause says what has stopped a redrive, after the word "since".
func StopCause(cause string) string { return stopCauses[cause] }

// RedriveState is the state of a redrive, with what stopped it.
func RedriveState(r client.Redrive) string {
	switch r.StopCause {
	case "":
		return r.State
	case client.StoppedByOperator:
		return r.State + " by an operator"
	}
	return r.State + ", since " + StopCause(r.StopCause)
}

// Fate is some of a redrive's selection, and what has become of it.
type Fate struct {
	Kind  string // the state of a delivery that it is most like
	Words string
	Count int
}

// Fates accounts for each delivery that a redrive has selected, once.
func Fates(r client.Redrive) []Fate {
	return []Fate{
		{"delivered", "delivered", r.Delivered},
		{"dead", "failed", r.Failed},
		{"obsolete", "obsolete", r.Obsolete},
		{"cancelled", "cancelled", r.Cancelled},
		{"expired", "not sent, being past the deadline", r.Late},
		{"obsolete", "changed by someone else first", r.Skipped - r.Late},
		{"leased", "under way", r.Unfinished - r.Retrying},
		{"rest", "not released", r.Left()},
	}
}

// RedriveProgress says where a redrive that has started stands, after the words "It is".
func RedriveProgress(r client.Redrive) string {
	var others []NameCount
	for _, fate := range Fates(r)[2:] {
		others = append(others, NameCount{fate.Words, fate.Count})
	}
	return fmt.Sprintf("%s: %d selected, %d released, %d delivered, %d failed, %d duplicate%s",
		RedriveState(r), r.Selected, r.Released, r.Delivered, r.Failed, r.Duplicate, UnlessNone(others...))
}

// UnlessNone continues a list with those of the counts that are not zero.
func UnlessNone(counts ...NameCount) string {
	var text strings.Builder
	for _, c := range counts {
		if c.Count > 0 {
			fmt.Fprintf(&text, ", %d %s", c.Count, c.Name)
		}
	}
	return text.String()
}

// RedriveRemarks are the sentences that explain the progress of a redrive, or that it will make none.
func RedriveRemarks(r client.Redrive) (remarks []string) {
	add := func(holds bool, format string, args ...any) {
		if holds {
			remarks = append(remarks, fmt.Sprintf(format, args...))
		}
	}
	if f := r.Failure; f != nil {
		add(true, "%s in queue %s failed%s.", f.DeliveryID, f.Queue, failure(f))
	}
	add(r.Retrying > 0, "Of the failed, %s being retried.", Count(r.Retrying, "is", "are"))
	add(r.Expired > 0, "Of the failed, %d reached the deadline first.", r.Expired)
	add(r.CanaryWaitsIn != nil, "It is waiting for its canary in %s. The rest follow once that is delivered.", Queues(r.CanaryWaitsIn))
	for _, queue := range r.PausedQueues {
		add(true, "Queue %s is paused, so nothing is attempted there until it is resumed.", queue)
	}
	return remarks
}

func failure(f *client.RedriveFailure) string {
	return strings.TrimSuffix(fmt.Sprintf(" (%s): %s", cmp.Or(f.Class, "no class"), strings.TrimSuffix(clean.Line(f.Error, limit.Excerpt), ".")), ": ")
}

// Queues names some queues, with the noun.
func Queues(names []string) string {
	const most = 5
	switch {
	case len(names) == 0:
		return "no queue"
	case len(names) == 1:
		return "queue " + names[0]
	case len(names) > most:
		return fmt.Sprintf("queues %s and %d more", strings.Join(names[:most-1], ", "), len(names)-most+1)
	}
	return "queues " + strings.Join(names[:len(names)-1], ", ") + " and " + names[len(names)-1]
}

// RedriveQueues names those of a redrive.
func RedriveQueues(r client.Redrive) string { return Queues(slices.Sorted(maps.Keys(r.Queues))) }

// NameCount is how many there are of one kind, such as a class.
type NameCount struct {
	Name  string
	Count int
}

// Commonest sorts counts, the largest first.
func Commonest(counts map[string]int) (sorted []NameCount) {
	for name, n := range counts {
		sorted = append(sorted, NameCount{name, n})
	}
	slices.SortFunc(sorted, func(a, b NameCount) int { return cmp.Or(b.Count-a.Count, cmp.Compare(a.Name, b.Name)) })
	return sorted
}

// Classes returns the classes that a plan names, the commonest first, and how many it selected of others.
func Classes(r client.Redrive) (named []NameCount, others int) {
	others = r.Selected
	for _, n := range r.Classes {
		others -= n
	}
	return Commonest(r.Classes), others
}
