package redrive

import (
	"strings"

	"github.com/reknock/reknock/internal/rules/delivery"
)

// Standing is how a delivery has fared since a redrive released it. It is empty until there is
// something to say. Standings are stored, so their texts must stay as they are.
type Standing string

const (
	retrying  = "retrying"
	delivered = "delivered"
	duplicate = "duplicate"
	obsolete  = "obsolete"
	cancelled = "cancelled"
	expired   = "expired"
	failed    = "failed"

	// stumbled follows one of those if an attempt spent budget, whatever came of the next.
	stumbled = ",stumbled"
)

// StandingOf returns the standing of a delivery that was released, with its history.
func StandingOf(d *delivery.Delivery) Standing {
	fate := fateOf(d)
	switch {
	case d.Budget.Spent > 0 || fate == failed || fate == expired:
		return Standing(fate + stumbled)
	case fate == retrying:
		return ""
	}
	return Standing(fate)
}

// Stumbled reports whether the delivery counts as a failure of the redrive's cause.
func (s Standing) Stumbled() bool { return strings.HasSuffix(string(s), stumbled) }

func fateOf(d *delivery.Delivery) string {
	switch {
	case d.State.Live():
		return retrying
	case d.Reason == delivery.DeliveredDuplicate:
		return duplicate
	case d.State == delivery.Delivered:
		return delivered
	case d.State == delivery.Obsolete:
		return obsolete
	case d.State == delivery.Cancelled:
		return cancelled
	case d.State == delivery.Expired:
		return expired
	}
	return failed
}

// Tally sums up the standings of all that a redrive has released.
type Tally struct {
	Retrying int // have spent an attempt, and are still live
	Ended    int

	Delivered, Obsolete, Expired, Cancelled int // among those that have ended
	Duplicate                               int // among the delivered

	Judged   int // have had an outcome that says something of the cause
	Stumbled int // among the judged

	// Proven has the queues in which one was delivered, while a canary depends on that.
	Proven map[string]bool
}

// Add counts n deliveries of one standing.
func (t *Tally) Add(s Standing, n int) {
	fate, hasStumbled := strings.CutSuffix(string(s), stumbled)
	if hasStumbled {
		t.Stumbled += n
	}
	if hasStumbled || fate != cancelled {
		t.Judged += n
	}
	switch fate {
	case retrying:
		t.Retrying += n
		return
	case duplicate:
		t.Duplicate += n
		t.Delivered += n
	case delivered:
		t.Delivered += n
	case obsolete:
		t.Obsolete += n
	case expired:
		t.Expired += n
	case cancelled:
		t.Cancelled += n
	}
	t.Ended += n
}
