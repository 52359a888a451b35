package metrics

import (
	"time"

	"github.com/reknock/reknock/internal/rules/delivery"
	"github.com/reknock/reknock/internal/store"
)

// hear holds up the writer, and to look a series up takes longer than to count in it. So it counts changes in runs of like ones.
func (n *node) hear(news store.News) {
	if news.Commit == nil {
		return
	}
	n.commits.Observe(news.Commit.Took.Seconds())
	for changes := news.Commit.Changes; len(changes) > 0; {
		length := 1
		for length < len(changes) && alike(changes[0], changes[length]) {
			length++
		}
		queue := n.label(changes[0].Queue, true)
		n.countStates(queue, changes[:length], news.Commit.At)
		n.countAttempts(queue, changes[0].EndedAttempt(), float64(length))
		changes = changes[length:]
	}
	for queue, removed := range news.Commit.Removed {
		n.removed.WithLabelValues(n.label(queue, true)).Add(float64(removed))
	}
}

// alike reports whether two changes count in the same series.
func alike(a, b store.Change) bool {
	if a.State != b.State || a.Was != b.Was || a.Queue != b.Queue || a.Reason != b.Reason || isFirstAttempt(a) != isFirstAttempt(b) {
		return false
	}
	x, y := a.EndedAttempt(), b.EndedAttempt()
	return x == nil || x.Outcome == y.Outcome && x.Class == y.Class && x.MaybeSent == y.MaybeSent
}

func isFirstAttempt(c store.Change) bool { return c.State == delivery.Leased && c.Attempts == 1 }

func (n *node) countStates(queue string, run []store.Change, now time.Time) {
	first, state, count := run[0], string(run[0].State), float64(len(run))
	if first.Was == "" {
		n.published.WithLabelValues(queue).Add(count)
	}
	if isFirstAttempt(first) {
		waits := n.firstAttempt.WithLabelValues(queue)
		for _, c := range run {
			waits.Observe(c.FirstAttemptAt.Sub(c.FirstSeenAt).Seconds())
		}
	}
	for _, c := range run {
		if died := c.Decided(); !died.IsZero() {
			n.decision.WithLabelValues(queue, state).Observe(now.Sub(died).Seconds())
		}
	}
	if first.State.Live() {
		return
	}
	n.finished.WithLabelValues(queue, state, string(first.Reason)).Add(count)
	ends := n.end.WithLabelValues(queue, state)
	for _, c := range run {
		ends.Observe(c.FinishedAt.Sub(c.FirstSeenAt).Seconds())
	}
	if first.State == delivery.Dead {
		n.deaths.WithLabelValues(queue).Add(count)
	} else if first.Reason == delivery.DeliveredDuplicate {
		n.duplicates.WithLabelValues(queue).Add(count)
	}
}

// countAttempts counts so many that have ended like a, which may be nil.
func (n *node) countAttempts(queue string, a *delivery.Attempt, count float64) {
	if a == nil {
		return
	} else if !a.Outcome.Failed() {
		n.attempts.WithLabelValues(queue, string(a.Outcome), "", "").Add(count)
		return
	}
	kind := delivery.Kind(a.Outcome)
	if a.Outcome == delivery.OutcomeLeaseExpired {
		kind = delivery.Transient
		n.leaseExpiries.WithLabelValues(queue).Add(count)
	}
	n.attempts.WithLabelValues(queue, "failed", string(kind), n.labels.class(queue, a.Class)).Add(count)
	if a.MaybeSent {
		n.unknown.WithLabelValues(queue).Add(count)
	}
}
